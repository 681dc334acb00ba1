-- A task's life: in a backlog, sent, leased, then gone or back in the backlog.

-- A Celery message's limits lie this many seconds past the task's wall limit; see records.Task.
local SOFT_MARGIN, HARD_MARGIN = 0.5, 1.5

local function load_task(id)
  local json = call('HGET', TASKS, id)
  return json and cjson.decode(json)
end

local function save_task(task) call('HSET', shared(TASKS), task.id, cjson.encode(task)) end

-- Put a task in its namespace's backlog. A namespace that had none starts level with the least served.
local function enqueue(task, at_front)
  save_task(task)
  local lanes = lanes_key(task.queue)
  if call(at_front and 'LPUSH' or 'RPUSH', shared(backlog_key(task.queue, task.namespace)), task.id) == 1 then
    call('ZADD', shared(lanes), 'NX', call('ZRANGE', lanes, 0, 0, 'WITHSCORES')[2] or 0, task.namespace)
  end
end

-- `task` is a records.NewTask, whose slices are {group, generation, check, indexes}. A leased task also has worker, pid,
-- lease and started. One that was handed to a worker has that as its target, and may have refused_by and refusals.
-- `patience` is the factor by which its wall limit has been raised.
local function new_task(task, namespace)
  task.format, task.namespace, task.created = FORMAT, namespace, now
  task.attempts, task.sends, task.patience = 0, 0, 1
  enqueue(task)
end

-- The indexes of a slice that still need a result.
local function unscored_indexes(task, slice)
  local key, indexes = group_key(task.namespace, slice.group), {}
  if is_current(key, slice.generation) then
    local results = on_entries('HMGET', key, 'r', slice.indexes)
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
  local id, wall = task.id .. '-' .. task.sends, task.wall_limit * task.patience
  call('LPUSH', shared(target and direct_key(target) or task.queue), cjson.encode({
    body = '[["' .. task.id .. '"],{},{}]',
    ['content-type'] = 'application/json',
    ['content-encoding'] = 'utf-8',
    headers = {
      format = task.format, task = 'rewardq.' .. task.queue, id = id, retries = task.attempts,
      timelimit = { wall + HARD_MARGIN, wall + SOFT_MARGIN }, argsrepr = describe(task), kwargsrepr = '',
    },
    properties = { delivery_tag = id, delivery_info = { exchange = '', routing_key = task.queue } },
  }))
  call('ZADD', shared(sent_key(task.queue)), now, task.id)
end

-- Merge the batches behind this one into it, up to a full one. So the busier the workers, the larger the batches, however
-- small the submissions and however many clients make them.
local function absorb_followers(task, backlog)
  while task.weight and task.weight < 1 do
    local follower = load_task(call('LINDEX', backlog, 0) or '')
    if not follower or not follower.weight or follower.kind ~= task.kind or follower.format ~= task.format
      or task.weight + follower.weight > 1 then break end
    for _, slice in ipairs(follower.slices) do task.slices[#task.slices + 1] = slice end
    task.weight = task.weight + follower.weight
    task.time_limit = math.max(task.time_limit, follower.time_limit)
    task.wall_limit = math.max(task.wall_limit, follower.wall_limit)
    call('LPOP', backlog)
    call('HDEL', TASKS, follower.id)
  end
  task.weight = nil
end

-- Fill a queue's window from the backlogs, the namespace that has had the least worker time first. The window is just
-- wide enough to keep the slots busy, so a newcomer waits behind few messages however long the backlogs are.
local function release(queue)
  local lanes = lanes_key(queue)
  local room = 2 + math.floor(total('slots:' .. queue) / 4) - call('ZCARD', sent_key(queue))
  local may_drop = 500 -- bounds the script's time after a large cancellation
  while room > 0 do
    local namespace = call('ZRANGE', lanes, 0, 0)[1]
    if not namespace then return end
    local backlog = backlog_key(queue, namespace)
    local task = load_task(call('LPOP', backlog) or '')
    if task then absorb_followers(task, backlog) end
    if call('LLEN', backlog) == 0 then call('ZREM', lanes, namespace) else call('ZINCRBY', lanes, 1, namespace) end
    if task and not task.lease then
      if may_drop == 0 or task.format ~= FORMAT or is_wanted(task) then
        send(task)
        room = room - 1
      else
        call('HDEL', TASKS, task.id)
        may_drop = may_drop - 1
      end
    end
  end
end

-- End a task's lease, and charge its time to its namespace.
local function end_lease(task)
  call('HDEL', leases_key(task.worker), task.id)
  call('ZADD', lanes_key(task.queue), 'XX', 'INCR', math.max(0, now - task.started), task.namespace)
  task.worker, task.pid, task.lease, task.started = nil, nil, nil, nil
end
