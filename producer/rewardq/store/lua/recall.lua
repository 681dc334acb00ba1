-- A task's check was not sent because the workers had it, and this worker has not. Delete the task and its groups, and
-- have their clients submit them again with the check, as they would if Redis had lost them.
-- Returns nil, having deleted nothing, if a group has no client that would.

write_even_when_full()
call('DEL', holders_key(request.check))

local task = load_task(request.task)
if not task or task.lease ~= request.lease then return 1 end

local owners = {}
for _, slice in ipairs(task.slices) do
  local key = group_key(task.namespace, slice.group)
  local generation, owner, size, done = unpack(call('HMGET', key, 'generation', 'owner', 'size', 'done'))
  if generation == slice.generation and size ~= done then
    if not owner then return false end
    owners[key] = owner
  end
end
for key, owner in pairs(owners) do
  delete_group(key)
  call('DEL', client_key(owner))
end
end_lease(task)
call('HDEL', TASKS, task.id)
release(task.queue)
commit()
return 1
