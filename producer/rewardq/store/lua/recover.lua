-- Deal with a task that did not finish: queue it again or, if request.final or its attempts are used up, give its
-- entries the marked result in ARGV[2]. Without request.lease, the task must not have started.
-- With request.worker_fault it goes to another worker if one can take it, even if request.final.
-- Returns the task as JSON and 1 if it was given up; or nil if that lease has ended.

local LONGEST_FACTOR = 64

write_even_when_full()

local task = load_task(request.task)
if not task or task.lease ~= request.lease then
  if request.worker and call('HGET', leases_key(request.worker), request.task) == request.lease then
    call('HDEL', leases_key(request.worker), request.task)
  end
  return false
end

local worker, started = task.worker, not task.waits and task.started
if task.lease then end_lease(task) end
leave_window(task)
if request.attempt or (request.longer and task.wall_factor == LONGEST_FACTOR) then task.attempts = task.attempts + 1 end
if request.longer then task.wall_factor = math.min(task.wall_factor * 2, LONGEST_FACTOR) end
if request.isolate and task.attempts == request.retries then task.waits = nil end

local target
if request.worker_fault and worker then
  record_fault(worker, task, request.detail)
  if request.final then task.refused_by, task.refusals = with_word(task.refused_by, worker), (task.refusals or 0) + 1 end
  target = task.attempts <= request.retries and other_worker(task, worker, request.final)
end

local final = not target and (request.final or task.attempts > request.retries)
for _, slice in ipairs(request.detail and task.slices or {}) do
  local indexes = unscored_indexes(task, slice)
  if #indexes > 0 then
    record_incident({
      namespace = task.namespace, group = slice.group, index = indexes[1], completions = #indexes, kind = task.kind,
      worker = worker, outcome = final and request.verdict or 'retried', detail = request.detail,
    })
  end
end

if final then
  call('HDEL', TASKS, task.id)
  for _, slice in ipairs(task.slices) do
    write_results(group_key(task.namespace, slice.group), slice.generation, slice.indexes, function() return ARGV[2] end)
  end
elseif target then
  send(task, target)
else
  enqueue(task, true)
end

count('interruptions:' .. request.cause, 1)
record_busy(task, started)
release(task.queue)
commit()
return { cjson.encode(task), final and 1 or 0 }
