-- Which workers are alive, and which of them should get a task that another has failed at.

-- A worker that has failed this often in a row at a workload passes it on, and tries it again after a pause.
local FAILING_AFTER, FAILING_PAUSE = 3, 30000
-- Heartbeats come twice a second. A longer silence of all workers means that Redis was away.
local OUTAGE_SILENCE, SERVING_SILENCE = 2500, 5000

-- Whether workers and clients may still be reconnecting, so that their silence means nothing.
local function after_outage() return now < total('grace_until') or now - total('last_beat') > OUTAGE_SILENCE end

-- The descriptions of the workers that have sent a heartbeat within `silence`.
local function live_workers(silence)
  local workers = {}
  for _, id in ipairs(call('ZRANGEBYSCORE', HEARTBEATS, now - silence, '+inf')) do
    local description = call('HGET', WORKERS, id)
    if description then workers[#workers + 1] = cjson.decode(description) end
  end
  return workers
end

-- How many slots serve each queue.
local function live_slots(silence)
  local slots = {}
  for _, queue in ipairs(QUEUES) do slots[queue] = 0 end
  for _, worker in ipairs(live_workers(silence)) do
    for _, queue in ipairs(worker.queues) do slots[queue] = (slots[queue] or 0) + worker.slots end
  end
  return slots
end

local function workload_of(task) return task.workload or task.kind .. ' checks' end

-- The name that a task's lanes and backlogs go by.
local function line_of(task) return task.waits and 'wait:' .. task.workload or task.queue end

local waited_for = {}

-- Whether a live worker has a waiter for this workload.
local function is_waited_for(workload)
  if waited_for[workload] == nil then
    waited_for[workload] = now - (call('HGET', WAITS, workload) or 0) < SERVING_SILENCE
  end
  return waited_for[workload]
end

local function ring(line)
  local bell = shared(P .. 'bell:' .. line)
  if call('LLEN', bell) == 0 then call('LPUSH', bell, 1) end
end

-- A waiting task has started a backlog. Its workload is listed, so that the sweep finds it if no waiter does.
local function wake_waiter(task)
  call('HSETNX', shared(WAITS), task.workload, now)
  ring(line_of(task))
end

-- {count, time, detail} if the worker's latest run of this task's workload failed. A success deletes it.
local function fault_of(worker, task)
  local json = call('HGET', faults_key(worker), workload_of(task))
  return json and cjson.decode(json)
end

local function record_fault(worker, task, detail)
  local before = fault_of(worker, task)
  local fault = { count = before and before.count + 1 or 1, time = now, detail = detail }
  call('HSET', shared(faults_key(worker)), workload_of(task), cjson.encode(fault))
end

local function is_paused(fault) return fault and fault.count >= FAILING_AFTER and now - fault.time < FAILING_PAUSE end

-- The least busy live worker, other than `current`, that has not refused the task and is not failing at its workload;
-- and its tasks for each slot. With `last_resort`, a few of the failing ones are tried too, as they may have recovered.
local function other_worker(task, current, last_resort)
  local FAILING = 1e6
  local best, least = nil, last_resort and (task.refusals or 0) <= FAILING_AFTER and math.huge or FAILING
  for _, worker in ipairs(live_workers(SERVING_SILENCE)) do
    local id = worker.id
    local offered = task.waits and (worker.waits_for or {}) or worker.queues
    local serves = worker.direct_queue and has_word(table.concat(offered, ' '), task.waits and task.workload or task.queue)
    if serves and id ~= current and not has_word(task.refused_by, id) then
      local load = (call('HLEN', leases_key(id)) + call('LLEN', direct_key(id))) / math.max(1, worker.slots)
      if is_paused(fault_of(id, task)) then load = load + FAILING end
      if load < least then best, least = id, load end
    end
  end
  return best, least
end
