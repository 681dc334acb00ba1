-- Drop request.namespace's waiting tasks that need no result any more: those in the windows, and those at the front of
-- its backlogs. Any others go when their turn comes. Returns 1 if there may be more.

local may_look = 2048

write_even_when_full()

local function drop_if_unwanted(id)
  local task = load_task(id)
  if not task or task.lease or task.namespace ~= request.namespace or is_wanted(task) then return not task end
  for _, slice in ipairs(task.slices) do may_look = may_look - #slice.indexes - 4 end
  leave_window(task)
  call('HDEL', TASKS, id)
  return true
end

-- With no worker to take them, they would pile up.
local function remove_messages(queue, tasks)
  local messages = call('LRANGE', queue, 0, -1)
  call('DEL', queue)
  for _, message in ipairs(messages) do
    if not tasks[string.match(message, '"delivery_tag":"(%x+)%-') or ''] then call('RPUSH', shared(queue), message) end
  end
end

for _, queue in ipairs(all_queues()) do
  for _, interactive in ipairs({ false, true }) do
    local name = backlog_name(request.namespace, interactive)
    local backlog = backlog_key(queue, name)
    while may_look > 0 and call('LLEN', backlog) > 0 and drop_if_unwanted(call('LINDEX', backlog, 0)) do
      call('LPOP', backlog)
      may_look = may_look - 1
    end
    if call('LLEN', backlog) == 0 then call('ZREM', backlogs_key(queue), name) end
  end
end

-- The windows come last, or they would be filled again from what is about to be dropped.
local has_more = may_look <= 0
for _, queue in ipairs(has_more and {} or QUEUES) do
  local dropped = {}
  for _, id in ipairs(call('ZRANGE', sent_key(queue), 0, -1)) do dropped[id] = drop_if_unwanted(id) or nil end
  if next(dropped) then remove_messages(queue, dropped) end
  release(queue)
end
commit()
return has_more and 1 or 0
