-- For each of request.runs, write a task's results, and make tasks of the entries that it deferred or did not start.
-- run.slices[i].results[j] is the place in ARGV of the marked result for indexes[j].
-- With run.kept the lease goes on for those slices alone. Such runs are numbered by run.step, so a repeat does nothing.

write_even_when_full()

-- Namespace -> one of its tasks, and the metric samples of all of them. Several runs come only from a waiter.
local sums = {}

local function finish(run)
  local task = load_task(run.task)
  local leased = task and task.lease == run.lease
  for _, slice in ipairs(run.slices) do
    write_results(group_key(run.namespace, slice.group), slice.generation, slice.indexes, function(j)
      local result = ARGV[slice.results[j]]
      -- A verdict is true whoever found it, but only the holder of the lease may give up.
      return (leased or string.sub(result, 1, 1) ~= UNSCORED_MARK) and result or nil
    end)
  end
  if not leased or run.kept and run.step <= (task.step or 0) then return end

  if run.fault then
    record_fault(task.worker, task, run.fault)
  elseif not run.kept and (task.follows_fault or task.waits) then
    call('HDEL', faults_key(task.worker), task.workload)
  end
  -- A wait is no time in a slot.
  local sum = sums[task.namespace] or { task = task, started = not (task.waits or run.kept) and task.started, counts = {} }
  sums[task.namespace] = sum
  for sample, amount in pairs(run.counts) do sum.counts[sample] = (sum.counts[sample] or 0) + amount end
  if run.kept then
    task.slices, task.step = run.kept, run.step
    save_task(task)
  else
    end_lease(task)
    call('HDEL', TASKS, task.id)
  end
  for i = #run.handed_back, 1, -1 do new_task(run.handed_back[i], task.namespace, true) end
  for _, deferred in ipairs(run.tasks) do new_task(deferred, task.namespace) end
  for _, incident in ipairs(run.incidents) do record_incident(incident) end
  if not task.waits then release(task.queue) end
end

for _, run in ipairs(request.runs) do finish(run) end
for _, sum in pairs(sums) do
  record_busy(sum.task, sum.started)
  for sample, amount in pairs(sum.counts) do count(sample, amount) end
end
trim_kept(budget(request.keep, SCORED_SHARE))
commit()
