-- Returns whether Redis remembers this client's last pulse, and the queues that no live worker serves.

write_even_when_full()
local remembered = call('EXISTS', client_key(request.client))
call('SET', client_key(request.client), 1, 'PX', request.retention)

local slots, unserved = live_slots(request.silence), {}
for _, queue in ipairs(QUEUES) do
  if slots[queue] == 0 then unserved[#unserved + 1] = queue end
end
return { remembered, unserved }
