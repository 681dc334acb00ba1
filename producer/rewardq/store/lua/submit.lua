-- Record parts of groups, and make the planned tasks for the entries that need scoring.
-- Returns, for each part, its group's status or {why it was refused}; or nothing when Redis is full.

local ENTRY_OVERHEAD, FINGERPRINT = 300, 16

local full = redis.pcall('SET', NOTHING, 1).err
write_even_when_full()
if full then
  trim_kept(total('kept') / 2)
  return false
end

local function entry_at(part, i)
  return part.check .. string.sub(ARGV[part.at], (i - 1) * FINGERPRINT + 1, i * FINGERPRINT)
end

-- Which of a part's entries to score, given that its group exists; nil if the group has other content.
local function to_score(key, part, indexes)
  if tonumber(call('HGET', key, 'size')) ~= part.size then return nil end
  local entries, results = on_entries('HMGET', key, 'e', indexes), on_entries('HMGET', key, 'r', indexes)
  local fresh, reopened = {}, {}
  for i, index in ipairs(indexes) do
    if entries[i] and entries[i] ~= entry_at(part, i) then return nil end
    if results[i] and not part.restoring and string.sub(results[i], 1, 1) == UNSCORED then
      fresh[#fresh + 1], reopened[#reopened + 1] = index, index
    elseif not entries[i] and not results[i] then
      fresh[#fresh + 1] = index
    end
  end
  return fresh, reopened
end

-- Count the group among its check's users. Returns the bytes that this adds: the first user pays for the check.
local function use_check(key, digest)
  local checks = call('HGET', key, 'checks')
  if checks and string.find(checks, digest, 1, true) then return checks, 0 end
  local check, body = check_key(digest), request.checks[digest]
  if body then call('HSETNX', check, 'body', ARGV[body]) end
  local first = call('HINCRBY', check, 'users', 1) == 1
  return with_word(checks, digest), first and call('HSTRLEN', check, 'body') or 0
end

local function submit(part)
  local key, indexes = group_key(request.namespace, part.group), range(part.start, part.count)
  local format, generation, revision, watchers = unpack(call('HMGET', key, 'format', 'generation', 'revision', 'watchers'))
  local fresh, reopened
  if generation then
    if tonumber(format) ~= FORMAT then return { 'format' } end
    fresh, reopened = to_score(key, part, indexes)
    if not fresh and not part.replace then return { 'conflict' } end
    if fresh and #fresh == 0 then return watch(key) end
  end
  local pending = 'open:' .. request.namespace
  if not fresh and not part.restoring and total(pending) > request.max_pending then return { 'overloaded' } end
  if not request.checks[part.check] and call('HEXISTS', check_key(part.check), 'body') == 0 then return { 'check' } end

  if not fresh then
    if generation then
      call('HINCRBY', check_key(part.check), 'users', 1) -- the group that is replaced may be its only user
      drop_text(key)
      call('UNLINK', key)
      call('HINCRBY', check_key(part.check), 'users', -1)
    else
      unlist(key) -- a group of this id may have expired since the last sweep
    end
    fresh, reopened, generation = indexes, {}, part.generation
    call('HSET', key, 'format', FORMAT, 'generation', generation, 'size', part.size, 'done', 0,
      'queue', part.queue, 'created', now)
  end
  if #reopened > 0 then
    on_entries('HDEL', key, 'r', reopened)
    call('HINCRBY', key, 'done', -#reopened)
  end

  local checks, bytes = use_check(key, part.check)
  local fields = {
    'revision', math.max(now, (tonumber(revision) or 0) + 1), 'retention', request.retention,
    'checks', checks, 'watchers', with_word(watchers, request.client),
  }
  part.generation, part.fresh = generation, {}
  for _, index in ipairs(fresh) do
    local i, n = index - part.start + 1, #fields
    local text = ARGV[part.at + i]
    fields[n + 1], fields[n + 2], fields[n + 3], fields[n + 4] = 'e' .. index, entry_at(part, i), 't' .. index, text
    bytes = bytes + #text + ENTRY_OVERHEAD
    part.fresh[index] = true
  end
  hset(key, fields)
  if #fresh < part.size or #reopened > 0 then bytes = bytes + unlist(key) end
  call('HSET', LEDGER, key, bytes)
  call('ZADD', OPEN, now + request.retention, key)
  add_bytes(pending, bytes)
  renew(key, request.retention, checks)
  return status(key, false)
end

local outcomes = {}
for i, part in ipairs(request.parts) do outcomes[i] = submit(part) end

for _, task in ipairs(request.tasks) do
  local slices = {}
  for _, planned in ipairs(task.slices) do
    local part, indexes = request.parts[planned[1] + 1], {}
    for _, index in ipairs(planned[2]) do
      if part.fresh and part.fresh[index] then indexes[#indexes + 1] = index end
    end
    if #indexes > 0 then
      slices[#slices + 1] = { group = part.group, generation = part.generation, check = part.check, indexes = indexes }
    end
  end
  task.slices = slices
  if #slices > 0 then new_task(task, request.namespace) end
end

for _, queue in ipairs(QUEUES) do release(queue) end
keep_shared_keys(request.retention)
return outcomes
