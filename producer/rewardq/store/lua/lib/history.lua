-- What each namespace came to in the last hour, by interval and by training step. Both are rings of records of sums.

local INTERVAL, REMEMBERED_NAMESPACES = HISTORY_INTERVAL_SECONDS * 1000, 100
local this_interval = math.floor(now / INTERVAL)

local function remember(namespace)
  if call('ZADD', NAMESPACES, now, namespace) == 1 then
    for _, idlest in ipairs(call('ZRANGE', NAMESPACES, 0, -REMEMBERED_NAMESPACES - 1)) do
      if idlest ~= namespace then
        call('ZREM', NAMESPACES, idlest)
        call('DEL', history_key(idlest))
      end
    end
  end
  call('PEXPIRE', NAMESPACES, HOUR)
  call('PEXPIRE', history_key(namespace), HOUR)
end

-- Add samples that were made in `interval` to that interval's record, or with a `step` to that step's. A record takes
-- the field of the one that came a whole ring before it. Samples of the past go only into the record that was there then.
local function add_to_history(namespace, samples, interval, step)
  local key, start = history_key(namespace), interval * INTERVAL
  local field = step and 'step' .. step % HISTORY_INTERVALS or interval % HISTORY_INTERVALS
  local stored = call('HGET', key, field)
  local sums = stored and cmsgpack.unpack(stored)
  local is_new = not sums or sums.step ~= step or sums.start > start or start - sums.start >= HISTORY_INTERVALS * INTERVAL
  if is_new and interval ~= this_interval then return end
  if is_new then sums = { start = start, step = step } end
  for sample, amount in pairs(samples) do sums[sample] = (sums[sample] or 0) + amount end
  call('HSET', key, field, cmsgpack.pack(sums))
  if is_new then remember(namespace) end
end

-- Charge a task's namespace for the time in a slot since `started`, if that is given.
local function record_busy(task, started)
  add_to_history(task.namespace, { ['busy:' .. task.kind] = math.max(0, now - (started or now)) }, this_interval)
end
