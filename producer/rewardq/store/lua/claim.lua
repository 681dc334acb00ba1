-- Lease the task of a Celery message. Returns why not (see for_worker.NotClaimed), or what lease_task gives.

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

call('ZREM', sent_key(task.queue), task.id)
task.follows_fault = fault and true or nil
local claim = lease_task(task, request.lease)
release(task.queue)
commit()
return claim or 'gone'
