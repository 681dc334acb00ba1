-- Read only. Returns for each listed worker {its id, its description or nil, milliseconds since its heartbeat, its leases}.

local beats, workers = call('ZRANGE', HEARTBEATS, 0, -1, 'WITHSCORES'), {}
for i = 1, #beats, 2 do
  local id = beats[i]
  workers[#workers + 1] = { id, call('HGET', WORKERS, id), math.max(0, now - beats[i + 1]), call('HLEN', leases_key(id)) }
end
return workers
