-- Lease a task. Returns why not (see for_worker.NotClaimed); or the task as JSON with only the entries that still need a
-- result, their texts, and for each slice its check: the body if that is small, else its length.

write_even_when_full()

local task = load_task(request.task)
if not task then return 'gone' end
if task.format ~= FORMAT then return 'format' end
if task.lease and task.lease ~= request.lease then return 'taken' end

local fault = fault_of(request.worker, task)
local instead = is_paused(fault) and not task.lease and task.target ~= request.worker and other_worker(task, request.worker)
if instead then
  send(task, instead)
  commit()
  return 'passed'
end

local slices, texts, checks = {}, {}, {}
for _, slice in ipairs(task.slices) do
  slice.indexes = unscored_indexes(task, slice)
  if #slice.indexes > 0 then
    local n, length = #slices + 1, check_length(slice.check) or 0
    slices[n], texts[n] = slice, on_entries('HMGET', group_key(task.namespace, slice.group), 't', slice.indexes)
    checks[n] = length > request.small_check and length or call('HGET', check_key(slice.check), 'body')
  end
end

call('ZREM', sent_key(task.queue), task.id)
if #slices == 0 then
  call('HDEL', TASKS, task.id)
  call('HDEL', leases_key(request.worker), task.id)
else
  task.slices, task.worker, task.pid, task.lease, task.started = slices, request.worker, request.pid, request.lease, now
  task.target, task.follows_fault = nil, fault and true or nil
  save_task(task)
  call('HSET', shared(leases_key(request.worker)), task.id, request.lease)
  -- A worker that was given up for dead must be listed again, or nobody would rescue this lease.
  call('ZADD', shared(HEARTBEATS), 'NX', now, request.worker)
end
release(task.queue)
commit()
return #slices == 0 and 'gone' or { cjson.encode(task), texts, checks }
