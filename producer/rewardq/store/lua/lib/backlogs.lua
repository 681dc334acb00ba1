-- What waits for a worker, for the scripts that inspect the store.

-- Each backlog of a queue as {namespace, its length, its first task if that still exists}. The backlogs of waiting tasks
-- count for the queue that their tasks came from.
local function backlogs_of(queue)
  local lines, found = { queue }, {}
  for _, workload in ipairs(call('HKEYS', WAITS)) do lines[#lines + 1] = line_of({ workload = workload, waits = true }) end
  for _, line in ipairs(lines) do
    for _, lane in ipairs(call('ZRANGE', lanes_key(line), 0, -1)) do
      local backlog = backlog_key(line, lane)
      local first = load_task(call('LINDEX', backlog, 0) or '')
      if line == queue or (first and first.queue == queue) then
        found[#found + 1] = { namespace = string.match(lane, '^[^:]*'), length = call('LLEN', backlog), first = first }
      end
    end
  end
  return found
end
