-- Lease a task. Returns why not ('gone', 'taken' or 'format'); or the task as JSON with only the entries that still
-- need a result, their texts, and for each slice its check: the body if that is small, else its length.

write_even_when_full()

local task = load_task(request.task)
if not task then return 'gone' end
if task.format ~= FORMAT then return 'format' end
if task.lease and task.lease ~= request.lease then return 'taken' end

local slices, texts, checks = {}, {}, {}
for _, slice in ipairs(task.slices) do
  slice.indexes = unscored_indexes(task, slice)
  if #slice.indexes > 0 then
    local n, check = #slices + 1, check_key(slice.check)
    local length = call('HSTRLEN', check, 'body')
    slices[n], texts[n] = slice, on_entries('HMGET', group_key(task.namespace, slice.group), 't', slice.indexes)
    checks[n] = length > request.small_check and length or call('HGET', check, 'body')
  end
end

call('ZREM', sent_key(task.queue), task.id)
if #slices == 0 then
  call('HDEL', TASKS, task.id)
  call('HDEL', leases_key(request.worker), task.id)
else
  task.slices, task.worker, task.pid, task.lease, task.started = slices, request.worker, request.pid, request.lease, now
  save_task(task)
  call('HSET', shared(leases_key(request.worker)), task.id, request.lease)
  -- A worker that was given up for dead must be listed again, or nobody would rescue this lease.
  call('ZADD', shared(HEARTBEATS), 'NX', now, request.worker)
end
release(task.queue)
keep_written_keys()
return #slices == 0 and 'gone' or { cjson.encode(task), texts, checks }
