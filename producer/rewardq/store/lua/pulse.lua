-- Returns whether Redis still remembers this client, and the queues that no live worker serves.

local slots, unserved = live_slots(request.silence), {}
for _, queue in ipairs(QUEUES) do
  if slots[queue] == 0 then unserved[#unserved + 1] = queue end
end
return { call('EXISTS', client_key(request.client)), unserved }
