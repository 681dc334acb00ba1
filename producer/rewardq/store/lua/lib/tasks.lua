-- A task's life: in a backlog, sent, leased, then gone or back in the backlog.

-- Interactive tasks go ahead of the others, but must not starve them. The total `ahead:QUEUE` grows by the worker time
-- that they take while others wait, and falls by SHARE times what the others take. Past ALLOWED milliseconds for each
-- slot, they wait their turn. It stops at MOST for each slot, so that one long task does not hold up the next for long.
local AHEAD = { SHARE = 3, ALLOWED = 2000, MOST = 30000 }
local INTERACTIVE = ':interactive'
-- This many tasks may wait for one particular worker without taking a place in the window from the other workers.
local MOST_PASSED = 32

local function backlog_name(namespace, interactive) return interactive and namespace .. INTERACTIVE or namespace end

-- Celery's queues, and those of the waiters.
local function all_queues()
  local queues = { unpack(QUEUES) }
  for _, workload in ipairs(call('HKEYS', WAITS)) do queues[#queues + 1] = wait_queue(workload) end
  return queues
end

-- The least served of a queue's interactive backlogs, or of its others, and the time that it has had.
local function least_served(queue, interactive)
  local names = call('ZRANGE', backlogs_key(queue), 0, -1, 'WITHSCORES')
  for i = 1, #names, 2 do
    if (string.sub(names[i], -#INTERACTIVE) == INTERACTIVE) == interactive then return names[i], names[i + 1] end
  end
end

-- The messages at the front of a queue that are for interactive tasks, the next to be taken last; and whether any other
-- task waits, behind them or in a backlog.
local function front_of(queue)
  local messages, front = call('LRANGE', queue, 0, -1), {}
  while #messages > 0 and string.find(messages[#messages], '"delivery_tag":"[^"]*' .. INTERACTIVE .. '"') do
    table.insert(front, 1, table.remove(messages))
  end
  return front, #messages > 0 or least_served(queue, false) ~= nil
end

local function load_task(id)
  local json = call('HGET', TASKS, id)
  return json and cjson.decode(json)
end

local function save_task(task) call('HSET', shared(TASKS), task.id, cjson.encode(task)) end

-- Put a task in its namespace's backlog. A namespace that had none starts level with the least served.
local function enqueue(task, at_front)
  save_task(task)
  local queue, name = queue_of(task), backlog_name(task.namespace, task.interactive)
  if call(at_front and 'LPUSH' or 'RPUSH', shared(backlog_key(queue, name)), task.id) == 1 then
    local _, least = least_served(queue, task.interactive == true)
    call('ZADD', shared(backlogs_key(queue)), 'NX', least or 0, name)
    if task.waits then
      call('HSETNX', shared(WAITS), task.workload, now) -- so that the sweep finds the backlog if no waiter does
      wake_waiter(task.workload)
    end
  end
end

-- `task` is a records.NewTask, whose slices are {group, generation, check, indexes}. A leased task also has worker, pid,
-- lease and started. One that was handed to a worker has that as its target, and may have refused_by and refusals.
-- `wall_factor` is the factor by which its wall limit has been raised. pass_on.lua adds packages, parked and passed_on.
local function new_task(task, namespace, at_front)
  task.namespace, task.created = namespace, task.created or now
  task.attempts, task.sends, task.wall_factor = 0, 0, 1
  task.waits = task.waits or is_waited_for(task.workload) or nil
  enqueue(task, at_front)
end

-- The indexes of a slice that still need a result.
local function unscored_indexes(task, slice)
  local key, indexes = group_key(task.namespace, slice.group), {}
  local exists, done = is_current(key, slice.generation)
  if exists then
    local results = done == '0' and {} or on_entries('HMGET', key, 'r', slice.indexes)
    for i, index in ipairs(slice.indexes) do
      if not results[i] then indexes[#indexes + 1] = index end
    end
  end
  return indexes
end

local function is_wanted(task)
  for _, slice in ipairs(task.slices) do
    if #unscored_indexes(task, slice) > 0 then return true end
  end
  return false
end

-- What Flower shows as the arguments, and searches.
local function describe(task)
  local names, completions = {}, 0
  for i, slice in ipairs(task.slices) do
    completions = completions + #slice.indexes
    names[i] = slice.group .. (#slice.indexes == 1 and '[' .. slice.indexes[1] .. ']' or '')
  end
  return string.format('%s, %d completion%s, limit %g s, namespace %s, group%s ', task.kind, completions,
    completions == 1 and '' or 's', task.time_limit, task.namespace, #names == 1 and '' or 's')
    .. table.concat(names, ', ')
end

-- Push a message in Celery's protocol 2 as kombu's Redis transport would, but atomically with the records.
-- With a `target`, the message goes to that worker alone.
local function send(task, target)
  task.sends, task.target = task.sends + 1, target
  save_task(task)
  local id, wall = task.id .. '-' .. task.sends, task.wall_limit * task.wall_factor
  local message = cjson.encode({
    body = '[["' .. task.id .. '"],{},{}]',
    ['content-type'] = 'application/json',
    ['content-encoding'] = 'utf-8',
    headers = {
      format = FORMAT, task = 'rewardq.' .. task.queue, id = id, retries = task.attempts,
      timelimit = { wall + HARD_MARGIN, wall + SOFT_MARGIN }, argsrepr = describe(task), kwargsrepr = '',
    },
    properties = {
      delivery_tag = task.interactive and id .. INTERACTIVE or id,
      delivery_info = { exchange = '', routing_key = task.queue },
    },
  })
  local queue = shared(target and direct_key(target) or task.queue)
  if task.interactive and not target then
    -- Workers take from the right. It goes behind the other interactive messages, which are lifted off and put back.
    local front = front_of(queue)
    call('LTRIM', queue, 0, -#front - 1)
    call('RPUSH', queue, message, unpack(front))
  else
    call('LPUSH', queue, message)
  end
  call('ZADD', shared(sent_key(task.queue)), now, task.id)
  if task.passed_on and target then call('ZADD', shared(passed_key(task.queue)), now, task.id) end
  if task.passed_on and not target then call('ZREM', passed_key(task.queue), task.id) end
end

local function leave_window(task)
  call('ZREM', sent_key(task.queue), task.id)
  if task.passed_on then call('ZREM', passed_key(task.queue), task.id) end
end

-- Each of a task's programs runs under the task's own limits, so those must be equal.
local function is_like(one, other)
  return one.kind == other.kind and (not one.in_turn or one.workload == other.workload
    and one.time_limit == other.time_limit and one.wall_limit == other.wall_limit)
end

-- Merge the batches behind this one into it, up to a full one. So the busier the workers, the larger the batches, however
-- small the submissions and however many clients make them.
local function absorb_followers(task, backlog)
  while task.weight and task.weight < 1 do
    local follower = load_task(call('LINDEX', backlog, 0) or '')
    if not follower or not follower.weight or task.weight + follower.weight > 1 or not is_like(follower, task) then break end
    for _, slice in ipairs(follower.slices) do task.slices[#task.slices + 1] = slice end
    task.weight = task.weight + follower.weight
    task.time_limit = math.max(task.time_limit, follower.time_limit)
    task.wall_limit = math.max(task.wall_limit, follower.wall_limit)
    call('LPOP', backlog)
    call('HDEL', TASKS, follower.id)
  end
  task.weight = nil
end

-- Send up to `room` tasks from a queue's interactive backlogs, or from its others: the least served first.
local function send_from_backlogs(queue, interactive, room)
  local names = backlogs_key(queue)
  local may_drop = 500 -- bounds the script's time after a large cancellation
  while room > 0 do
    local name = least_served(queue, interactive)
    if not name then return end
    local backlog = backlog_key(queue, name)
    local task = load_task(call('LPOP', backlog) or '')
    if task then absorb_followers(task, backlog) end
    if call('LLEN', backlog) == 0 then call('ZREM', names, name) else call('ZINCRBY', names, 1, name) end
    if task and not task.lease then
      if may_drop == 0 or is_wanted(task) then
        send(task)
        room = room - 1
      else
        call('HDEL', TASKS, task.id)
        may_drop = may_drop - 1
      end
    end
  end
end

-- Fill a queue's window from the backlogs. The window is just wide enough to keep the slots busy, so a newcomer waits
-- behind few messages however long the backlogs are. Interactive tasks have as many places again, at the front.
local function release(queue)
  local slots = math.max(1, total('slots:' .. queue))
  local width = 2 + math.floor(slots / 4)
  if least_served(queue, true) then
    local front, others_wait = front_of(queue)
    if not others_wait or total('ahead:' .. queue) <= AHEAD.ALLOWED * slots then
      send_from_backlogs(queue, true, width - #front)
    end
  end
  local passed = math.min(call('ZCARD', passed_key(queue)), MOST_PASSED)
  send_from_backlogs(queue, false, width + passed - call('ZCARD', sent_key(queue)))
end

local function count_time_ahead(task, milliseconds)
  local name = 'ahead:' .. task.queue
  local before, after = total(name), 0
  if not task.interactive then
    after = math.max(0, before - AHEAD.SHARE * milliseconds)
  elseif select(2, front_of(task.queue)) then
    after = math.min(before + milliseconds, AHEAD.MOST * math.max(1, total('slots:' .. task.queue)))
  end
  if after ~= before then set_total(name, after) end
end

-- End a task's lease, and charge its time to its backlog.
local function end_lease(task)
  call('HDEL', leases_key(task.worker), task.id)
  local milliseconds = math.max(0, now - task.started)
  call('ZADD', backlogs_key(queue_of(task)), 'XX', 'INCR', milliseconds, backlog_name(task.namespace, task.interactive))
  if not task.waits then
    call('ZREM', leased_key(task.queue), task.id)
    count_time_ahead(task, milliseconds)
  end
  task.worker, task.pid, task.lease, task.started, task.step = nil, nil, nil, nil, nil
end
