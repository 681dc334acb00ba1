-- Write a task's results, and make tasks of the entries that it deferred.
-- request.slices[i].results[j] is the place in ARGV of the marked result for indexes[j].

write_even_when_full()

local task = load_task(request.task)
local leased = task and task.lease == request.lease

for _, slice in ipairs(request.slices) do
  write_results(group_key(request.namespace, slice.group), slice.generation, slice.indexes, function(j)
    local result = ARGV[slice.results[j]]
    -- A verdict is true whoever found it, but only the holder of the lease may give up.
    return (leased or string.sub(result, 1, 1) ~= UNSCORED) and result or nil
  end)
end

if leased then
  if request.fault then
    record_fault(task.worker, task, request.fault)
  elseif task.follows_fault or task.waits then
    call('HDEL', faults_key(task.worker), workload_of(task))
  end
  record_history(task, not task.waits and task.started, request.counts) -- a wait is no time in a slot
  end_lease(task)
  call('HDEL', TASKS, task.id)
  for _, deferred in ipairs(request.tasks) do new_task(deferred, task.namespace) end
  for sample, amount in pairs(request.counts) do count(sample, amount) end
  for _, incident in ipairs(request.incidents) do record_incident(incident) end
  if not task.waits then release(task.queue) end
end
trim_kept(budget(request.keep, SCORED_SHARE))
commit()
