-- For each lease of request.worker that starts with request.prefix, returns {task, lease, 1 if it is still wanted}.

write_even_when_full()

local flat, leases = call('HGETALL', leases_key(request.worker)), {}
for i = 1, #flat, 2 do
  local id, lease = flat[i], flat[i + 1]
  if string.sub(lease, 1, #request.prefix) == request.prefix then
    local task = load_task(id)
    leases[#leases + 1] = { id, lease, task and task.lease == lease and is_wanted(task) and 1 or 0 }
  end
end
commit()
return leases
