-- A worker's heartbeat. Once a second, one worker's heartbeat also sweeps up after everyone.
-- Returns the worker's own leases as {task, lease, worker}, those of request.running that are no longer wanted, the leases
-- of dead workers, the ids of tasks whose message was lost and has been sent again, and {workload, detail} for each
-- workload at which this worker keeps failing.

local SWEEP_EVERY, RESEND_AFTER, FOREIGN_SENDS, FAULT_LIFETIME = 1000, 2000, 3, 300000
local may_expire = 2000

write_even_when_full()

local function leases_of(worker)
  local flat, leases = call('HGETALL', leases_key(worker)), {}
  for i = 1, #flat, 2 do leases[#leases + 1] = { flat[i], flat[i + 1], worker } end
  return leases
end

local function forget_worker(worker)
  call('ZREM', HEARTBEATS, worker)
  call('HDEL', WORKERS, worker)
  call('DEL', faults_key(worker), direct_key(worker))
end

local function leases_of_the_dead()
  local orphans = {}
  if after_outage() then return orphans end
  for _, worker in ipairs(call('ZRANGEBYSCORE', HEARTBEATS, '-inf', now - request.dead_after)) do
    local leases = leases_of(worker)
    if #leases == 0 then forget_worker(worker) end
    for _, lease in ipairs(leases) do orphans[#orphans + 1] = lease end
  end
  return orphans
end

local messages = {}

local function is_in_broker(task)
  local queue = task.target and direct_key(task.target) or task.queue
  messages[queue] = messages[queue] or table.concat(call('LRANGE', queue, 0, 999))
  return string.find(messages[queue], '"' .. task.id .. '-', 1, true)
end

-- Send again whatever left the broker a while ago and was not claimed. If it was only slow, the double does no harm.
local function resend_lost(queue, resent)
  local overdue = call('ZRANGEBYSCORE', sent_key(queue), '-inf', now - RESEND_AFTER)
  for _, id in ipairs(overdue) do
    local task = load_task(id)
    -- A task of another format that no worker takes would otherwise hold its place in the window for good.
    if not task or (task.format ~= FORMAT and task.sends >= FOREIGN_SENDS) then
      call('ZREM', sent_key(queue), id)
      call('HDEL', TASKS, id)
    elseif is_in_broker(task) then
      call('ZADD', sent_key(queue), now, id)
      if task.target then -- which is busy, while another worker may be idle
        local other, load = other_worker(task, task.target)
        if load < 1 then send(task, other) end
      end
    else
      send(task)
      count('interruptions:message_lost', 1)
      resent[#resent + 1] = id
    end
  end
end

-- Keep the backlogs of waiting tasks alive. Those that no worker has waited for lately go back to their queues, where a
-- worker scores them or says why it cannot.
local function sweep_waits()
  local may_move = 500
  for workload, last_beat in pairs(decoded_hash(WAITS)) do
    local line = line_of({ workload = workload, waits = true })
    local lanes, is_abandoned = shared(lanes_key(line)), now - last_beat > SERVING_SILENCE and not after_outage()
    for _, namespace in ipairs(call('ZRANGE', lanes, 0, -1)) do
      local backlog = shared(backlog_key(line, namespace))
      while is_abandoned and may_move > 0 and call('LLEN', backlog) > 0 do
        local task = load_task(call('LPOP', backlog))
        if task then
          task.waits, task.so_far = nil, nil
          enqueue(task)
        end
        may_move = may_move - 1
      end
      if call('LLEN', backlog) == 0 then call('ZREM', lanes, namespace) end
    end
    if is_abandoned and call('EXISTS', lanes) == 0 then call('HDEL', WAITS, workload) end
  end
end

-- Take the groups that have expired out of a list and its account. The others' scores are brought up to date.
local function forget_expired(book, zset, ranks)
  for rank = 0, ranks - 1 do
    for _, key in ipairs(call('ZRANGEBYSCORE', zset, rank * RANK, rank * RANK + now, 'LIMIT', 0, may_expire)) do
      local left = call('PTTL', key)
      if left < 0 then
        unlist(book, key)
        call('ZREM', zset, key) -- in case Redis has evicted the ledger
        if zset == OPEN then call('ZREM', stalled_key((namespace_and_id(key))), key) end
      else
        call('ZADD', zset, rank * RANK + now + left + 1, key)
      end
      may_expire = may_expire - 1
    end
  end
end

local function failing_workloads()
  local key, failing = faults_key(request.worker), {}
  for workload, fault in pairs(decoded_hash(key)) do
    if now - fault.time > FAULT_LIFETIME then
      call('HDEL', key, workload)
    elseif fault.count >= FAILING_AFTER then
      failing[#failing + 1] = { workload, fault.detail }
    end
  end
  return failing
end

-- When all workers have been silent for a while, it was probably Redis that was away: let the others reconnect first.
if now - total('last_beat') > OUTAGE_SILENCE then set_total('grace_until', now + request.dead_after / 2) end
set_total('last_beat', now)

local own = leases_of(request.worker)
if request.leaving and #own == 0 then
  forget_worker(request.worker)
else
  call('ZADD', HEARTBEATS, now, request.worker)
  call('HSET', WORKERS, request.worker, request.description)
  shared(leases_key(request.worker))
  for _, workload in ipairs(request.waits_for) do call('HSET', shared(WAITS), workload, now) end
end
for sample, amount in pairs(request.counts) do count(sample, amount) end

local unwanted = {}
for lease, id in pairs(request.running) do
  local task = load_task(id)
  if not task or task.lease ~= lease or not is_wanted(task) then unwanted[#unwanted + 1] = lease end
end

local orphans, resent = {}, {}
if math.abs(now - total('last_sweep')) >= SWEEP_EVERY then
  set_total('last_sweep', now)
  orphans = leases_of_the_dead()
  sweep_waits()
  local slots = live_slots(request.dead_after)
  for _, queue in ipairs(QUEUES) do
    set_total('slots:' .. queue, slots[queue])
    resend_lost(queue, resent)
    release(queue)
  end
  forget_expired(TEXT, OPEN, 1)
  forget_expired(TEXT, KEPT, 2)
  forget_expired(RESULTS, UNGATHERED, 1)
  forget_expired(RESULTS, GATHERED, 3)
  note_maxmemory()
  trim_kept(budget(request.keep, SCORED_SHARE))
end
commit_and_renew()
return { own, unwanted, orphans, resent, failing_workloads() }
