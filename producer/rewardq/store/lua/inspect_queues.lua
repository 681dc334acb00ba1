-- Read only. Returns the time; for each queue, those of waiters included, {name, waiting tasks,
-- milliseconds that the oldest has waited}; how many groups are open; and the totals, the counters, the
-- incidents and the missed deadlines as they are stored.

-- A backlog is in order of arrival, but for tasks that are tried again, which go in front and are older still.
local function waiting(queue)
  local firsts, tasks = call('ZRANGE', sent_key(queue), 0, 99), call('ZCARD', sent_key(queue))
  for _, name in ipairs(call('ZRANGE', backlogs_key(queue), 0, -1)) do
    local backlog = backlog_key(queue, name)
    tasks = tasks + call('LLEN', backlog)
    firsts[#firsts + 1] = call('LINDEX', backlog, 0) or ''
  end
  local oldest = now
  for _, id in ipairs(firsts) do
    local task = load_task(id)
    if task then oldest = math.min(oldest, task.created) end
  end
  return { queue, tasks, now - oldest }
end

local queues = {}
for i, queue in ipairs(all_queues()) do queues[i] = waiting(queue) end
return {
  now, queues, call('ZCOUNT', OPEN, now, '+inf'),
  call('HGETALL', TOTALS), call('HGETALL', COUNTERS), call('LRANGE', INCIDENTS, 0, -1), call('LRANGE', MISSED, 0, -1),
}
