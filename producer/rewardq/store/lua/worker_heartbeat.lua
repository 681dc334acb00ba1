-- A worker's heartbeat. Once a second, whichever worker beats also sweeps up after everyone.
-- Returns the worker's own leases as {task, lease}, those of request.running that are no longer wanted, the leases of
-- dead workers as {task, lease, worker}, and the ids of tasks whose message was lost and has been sent again.

local SWEEP_EVERY, RESEND_AFTER, SWEEP_AT_MOST, FOREIGN_SENDS = 1000, 2000, 5000, 3

write_even_when_full()

local function leases_of(worker)
  local flat, leases = call('HGETALL', leases_key(worker)), {}
  for i = 1, #flat, 2 do leases[#leases + 1] = { flat[i], flat[i + 1], worker } end
  return leases
end

local function forget_worker(worker)
  call('ZREM', HEARTBEATS, worker)
  call('HDEL', WORKERS, worker)
end

local function leases_of_the_dead()
  local orphans = {}
  if now < total('grace_until') then return orphans end
  for _, worker in ipairs(call('ZRANGEBYSCORE', HEARTBEATS, '-inf', now - request.dead_after)) do
    local leases = leases_of(worker)
    if #leases == 0 then forget_worker(worker) end
    for _, lease in ipairs(leases) do orphans[#orphans + 1] = lease end
  end
  return orphans
end

-- Send again whatever left the broker a while ago and was not claimed. If it was only slow, the double does no harm.
local function resend_lost(queue, resent)
  local overdue = call('ZRANGEBYSCORE', sent_key(queue), '-inf', now - RESEND_AFTER)
  if #overdue == 0 then return end
  local messages = table.concat(call('LRANGE', queue, 0, 999))
  for _, id in ipairs(overdue) do
    local task = load_task(id)
    -- A task of another format that no worker takes would otherwise hold its place in the window for good.
    if not task or (task.format ~= FORMAT and task.sends >= FOREIGN_SENDS) then
      call('ZREM', sent_key(queue), id)
      call('HDEL', TASKS, id)
    elseif string.find(messages, '"' .. id .. '-', 1, true) then
      call('ZADD', sent_key(queue), now, id)
    else
      send(task)
      count('interruptions:message_lost', 1)
      resent[#resent + 1] = id
    end
  end
end

local function forget_expired(list, first_score)
  for _, key in ipairs(call('ZRANGEBYSCORE', list, first_score, first_score + now, 'LIMIT', 0, SWEEP_AT_MOST)) do
    if call('EXISTS', key) == 0 then
      unlist(key)
      call('ZREM', list, key) -- in case Redis has evicted the ledger
    end
  end
end

-- When nobody has beaten for a while, it was probably Redis that was away: let the others reconnect first.
if now - total('last_beat') > request.dead_after / 4 then
  call('HSET', TOTALS, 'grace_until', now + request.dead_after / 2)
end
call('HSET', TOTALS, 'last_beat', now)

local own = leases_of(request.worker)
if request.leaving and #own == 0 then
  forget_worker(request.worker)
else
  call('ZADD', HEARTBEATS, now, request.worker)
  call('HSET', WORKERS, request.worker, request.description)
  shared(leases_key(request.worker))
end
for sample, amount in pairs(request.counts) do count(sample, amount) end

local unwanted = {}
for lease, id in pairs(request.running) do
  local task = load_task(id)
  if not task or task.lease ~= lease or not is_wanted(task) then unwanted[#unwanted + 1] = lease end
end

local orphans, resent = {}, {}
if math.abs(now - total('last_sweep')) >= SWEEP_EVERY then
  call('HSET', TOTALS, 'last_sweep', now)
  orphans = leases_of_the_dead()
  local slots = live_slots(request.dead_after)
  for _, queue in ipairs(QUEUES) do
    call('HSET', TOTALS, 'slots:' .. queue, slots[queue])
    resend_lost(queue, resent)
    release(queue)
  end
  forget_expired(OPEN, 0)
  forget_expired(KEPT, 0)
  forget_expired(KEPT, FAILURES_LAST)
end
keep_shared_keys()
return { own, unwanted, orphans, resent }
