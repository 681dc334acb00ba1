-- Deal with a task that did not finish: queue it again or, if request.final or its attempts are used up, give its
-- entries the marked result in ARGV[2]. Without request.lease, the task must not have started.
-- Returns the task as JSON and 1 if it was given up; or nil if that lease has ended.

write_even_when_full()

local task = load_task(request.task)
if not task or task.lease ~= request.lease then
  if request.worker and call('HGET', leases_key(request.worker), request.task) == request.lease then
    call('HDEL', leases_key(request.worker), request.task)
  end
  return false
end

local worker = task.worker
if task.lease then end_lease(task) end
call('ZREM', sent_key(task.queue), task.id)
if request.attempt then task.attempts = task.attempts + 1 end
if request.longer then task.patience = math.min(task.patience * 2, 64) end

local final = request.final or task.attempts > request.retries
if final then
  call('HDEL', TASKS, task.id)
  local written = 0
  for _, slice in ipairs(task.slices) do
    local key = group_key(task.namespace, slice.group)
    written = written + write_results(key, slice.generation, slice.indexes, function() return ARGV[2] end)
  end
  count('verdicts:' .. task.kind .. ':' .. request.verdict, written)
else
  enqueue(task, true)
end

count('interruptions:' .. request.cause, 1)
if request.detail then
  record_incident({
    namespace = task.namespace, group = task.slices[1].group, index = task.slices[1].indexes[1], kind = task.kind,
    worker = worker, outcome = final and request.verdict or 'retried', detail = request.detail,
  })
end
release(task.queue)
deliver()
keep_written_keys()
return { cjson.encode(task), final and 1 or 0 }
