-- Returns whether Redis remembers this client's last heartbeat, and the queues that no live worker serves.

write_even_when_full()
local remembered = call('EXISTS', client_key(request.client))
call('SET', client_key(request.client), 1, 'PX', request.retention)
call('SET', alive_key(request.client), 1, 'PX', request.dead_after)

local slots, unserved = live_slots(SERVING_SILENCE), {}
for _, queue in ipairs(QUEUES) do
  if slots[queue] == 0 then unserved[#unserved + 1] = queue end
end
return { remembered, unserved }
