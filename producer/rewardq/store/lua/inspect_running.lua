-- Read only. Returns JSON for each leased task: see Running in inspection_records.py. There is at most one for each slot.
-- A task is named by the first of its slices that passes the filters: request.namespace, request.group (the whole id)
-- and request.search (a part of it).

local function wanted_slice(task)
  if task.format ~= FORMAT or (request.namespace and task.namespace ~= request.namespace) then return nil end
  for _, slice in ipairs(task.slices) do
    if (request.group or slice.group) == slice.group and string.find(slice.group, request.search or '', 1, true) then
      return slice
    end
  end
end

local function summary(task, slice, last_beat)
  local completions = 0
  for _, each in ipairs(task.slices) do completions = completions + #each.indexes end
  return cjson.encode({
    namespace = task.namespace, group = slice.group, indexes = slice.indexes, completions = completions,
    kind = task.kind, queue = task.queue, seconds = math.max(0, now - task.started) / 1000,
    time_limit = task.time_limit, hard_limit = task.wall_limit * task.patience + HARD_MARGIN, attempts = task.attempts,
    worker = task.worker, pid = task.pid, worker_silent_seconds = math.max(0, now - last_beat) / 1000,
    task = task.id, sends = task.sends, lease = task.lease,
  })
end

local beats, running = call('ZRANGE', HEARTBEATS, 0, -1, 'WITHSCORES'), {}
for i = 1, #beats, 2 do
  for _, id in ipairs(call('HKEYS', leases_key(beats[i]))) do
    local task = load_task(id)
    local slice = task and task.worker == beats[i] and wanted_slice(task)
    if slice then running[#running + 1] = summary(task, slice, beats[i + 1]) end
  end
end
return running
