-- Read only. Returns the time; {namespace, queue, tasks, milliseconds that the oldest has waited} for the waiting tasks
-- of each backlog and of the window; and the namespaces that have a history.

local LARGEST_WINDOW = 1000

local waiting = {}
for _, queue in ipairs(all_queues()) do
  for _, name in ipairs(call('ZRANGE', backlogs_key(queue), 0, -1)) do
    local backlog, namespace = backlog_key(queue, name), string.match(name, '^[^:]*')
    local first = load_task(call('LINDEX', backlog, 0) or '')
    waiting[#waiting + 1] = { namespace, queue, call('LLEN', backlog), first and now - first.created or 0 }
  end
  for _, id in ipairs(call('ZRANGE', sent_key(queue), 0, LARGEST_WINDOW - 1)) do
    local task = load_task(id)
    if task then waiting[#waiting + 1] = { task.namespace, queue, 1, now - task.created } end
  end
end

return { now, waiting, call('ZRANGEBYSCORE', NAMESPACES, now - HOUR, '+inf') }
