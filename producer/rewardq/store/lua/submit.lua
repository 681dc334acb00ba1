-- Record parts of groups, and make the planned tasks for the entries that need scoring.
-- Returns, for each part, its group's status or {why it was refused}; or nil when Redis is full.

local ENTRY_OVERHEAD, FINGERPRINT = 400, 16
-- An `unscored` result has only a sentence in it, so a longer one need not be read to see its mark.
local LONGEST_UNSCORED = 16 * 1024

for _, queue in ipairs(QUEUES) do call('LLEN', queue) end -- fails before any write if another program has the key

local function discard_unused_bundles()
  for _, part in ipairs(request.parts) do
    if part.bundle and not part.fresh then call('UNLINK', check_key(part.bundle.name)) end
  end
end

local full = redis.pcall('SET', NOTHING, 1).err
write_even_when_full()
note_maxmemory()
if full then
  discard_unused_bundles()
  trim_gathered(total('gathered') / 2, 2 * RANK)
  trim_kept(total('kept') / 2)
  trim_stalled(request.namespace, 0)
  commit()
  return false
end

local open, uploads = 'open:' .. request.namespace, reserved_uploads()

-- Why the namespace has no room for a new group that needs an upload of `bytes`, or nil if it has room. The budgets may
-- be passed by one group or upload, so that one of any size is scored in the end.
local function lack_of_room(part, bytes)
  local maxmemory = total('maxmemory')
  if maxmemory > 0 and bytes > maxmemory * (1 - 2 * SCORED_SHARE) then return 'too_large' end
  -- A backlog that fills the budgets must not hold up interactive work, which waits only for its own kind.
  local own_backlog = backlog_key(part.queue, backlog_name(request.namespace, true))
  if part.interactive and call('LLEN', own_backlog) == 0 then return nil end
  local ungathered, reserved = total('ungathered:' .. request.namespace), 0
  for _, each in pairs(uploads) do reserved = reserved + each end
  local together = budget(math.huge, NAMESPACE_SHARE)
  if ungathered > math.min(request.max_results, together) then return 'ungathered' end
  local room = math.max(0, math.min(request.max_pending, together - ungathered) - bytes)
  trim_stalled(request.namespace, room - reserved)
  if total(open) + reserved > room then return together - ungathered < request.max_pending and 'full' or 'overloaded' end
end

local function entry_at(part, i)
  return part.check .. string.sub(ARGV[part.at], (i - 1) * FINGERPRINT + 1, i * FINGERPRINT)
end

-- Which of a part's entries to score, given that its group exists, and which of those have an `unscored` result to
-- replace; nil if the group has other content.
local function to_score(key, part, indexes)
  local size, failed = unpack(call('HMGET', key, 'size', 'failed'))
  if tonumber(size) ~= part.size then return nil end
  local entries, fresh, reopened = on_entries('HMGET', key, 'e', indexes), {}, {}
  for i, index in ipairs(indexes) do
    if entries[i] and entries[i] ~= entry_at(part, i) then return nil end
    local length = call('HSTRLEN', key, 'r' .. index)
    local may_reopen = failed and not part.restoring and length > 0 and length <= LONGEST_UNSCORED
    if may_reopen and string.sub(call('HGET', key, 'r' .. index), 1, 1) == UNSCORED_MARK then
      fresh[#fresh + 1], reopened[#reopened + 1] = index, index
    elseif not entries[i] and length == 0 then
      fresh[#fresh + 1] = index
    end
  end
  return fresh, reopened
end

local function create(key, part, replacing)
  if replacing then
    call('HINCRBY', check_key(part.check), 'users', 1) -- the group that is replaced may be its only user
    forget_group(key)
    call('HINCRBY', check_key(part.check), 'users', -1)
    call('HSET', key, 'replaced', 1)
  else
    unlist(TEXT, key) -- a group of this id may have expired since the last sweep
    unlist(RESULTS, key)
  end
  call('HSET', key, 'format', GROUP_FORMAT, 'generation', part.generation, 'size', part.size, 'submitted', part.count,
    'done', 0, 'queue', part.queue, 'created', now, 'counted_as', part.counted_as)
  if part.owned then call('HSET', key, 'owner', request.client) end
  if part.anonymous then call('HSET', key, 'anonymous', 1) end
  if part.interactive then call('HSET', key, 'interactive', 1) end
end

local function store_entries(key, part, fresh, revision, watchers, checks)
  local bytes = 0
  if not has_word(checks, part.check) then
    local body = request.checks[part.check]
    if body then call('HSETNX', check_key(part.check), 'body', ARGV[body]) end
    checks, bytes = with_word(checks, part.check), bytes + use_check(key, part.check, part.check_bytes)
  end
  if part.bundle then
    checks, bytes = with_word(checks, part.bundle.name), bytes + use_check(key, part.bundle.name, 0) + part.bundle.bytes
  end
  local fields = {
    'revision', math.max(now, (tonumber(revision) or 0) + 1), 'retention', request.retention,
    'checks', checks, 'watchers', with_word(watchers, request.client),
  }
  part.fresh = {}
  for _, index in ipairs(fresh) do
    local i, n = index - part.start + 1, #fields
    local text = ARGV[part.at + i]
    fields[n + 1], fields[n + 2], fields[n + 3], fields[n + 4] = 'e' .. index, entry_at(part, i), 't' .. index, text
    bytes = bytes + #text + ENTRY_OVERHEAD
    part.fresh[index] = true
  end
  hset(key, fields)
  list_first(TEXT, key, bytes, now + request.retention)
  renew(key, request.retention, checks)
end

-- Why a part cannot be stored now, or nil. 'check' asks the client to upload its check, for which room is then reserved.
local function refusal(part, exists)
  if part.bundle and call('EXISTS', check_key(part.bundle.name)) == 0 then return 'full' end
  local missing = not request.checks[part.check] and not stored_length(part.check)
  -- Three parts need no room: one whose group exists, since the group can be freed only once it is whole; one that Redis
  -- had taken before and lost; and one whose upload has reserved the room.
  local admitted = exists or part.restoring or uploads[part.check]
  local reason = not admitted and lack_of_room(part, missing and part.check_bytes or 0)
  if reason or not missing then return reason end
  reserve_upload(part.check, part.check_bytes)
  uploads[part.check] = part.check_bytes
  return 'check'
end

local function submit(part)
  local key, indexes = group_key(request.namespace, part.group), range(part.start, part.count)
  local format, generation, revision, watchers, checks, replaced =
    unpack(call('HMGET', key, 'format', 'generation', 'revision', 'watchers', 'checks', 'replaced'))
  local fresh, reopened
  if generation then
    if tonumber(format) ~= GROUP_FORMAT then return { 'format' } end
    fresh, reopened = to_score(key, part, indexes)
    -- A part of a group that has been replaced must not come back into the group that took its place.
    if fresh and #fresh > 0 and part.restoring and replaced and generation ~= part.generation then fresh = nil end
    if not fresh and not part.replace then return { 'conflict' } end
    if not part.owned then call('HDEL', key, 'owner') end
    if fresh and #fresh == 0 then return watch(key) end
  end
  local reason = refusal(part, fresh)
  if reason then return { reason } end
  if uploads[part.check] then
    uploads[part.check] = nil
    call('HDEL', uploads_key(request.namespace), part.check)
  end

  local replacing = generation and not fresh
  if fresh then
    part.generation = generation
    if #reopened > 0 then
      on_entries('HDEL', key, 'r', reopened)
      call('HINCRBY', key, 'done', -#reopened)
    end
    if #fresh > #reopened then call('HINCRBY', key, 'submitted', #fresh - #reopened) end
  else
    create(key, part, replacing)
  end
  store_entries(key, part, fresh or indexes, revision, watchers, fresh and checks)
  if replacing then notify(key, watchers) end
  return status(key)
end

local outcomes = {}
for i, part in ipairs(request.parts) do outcomes[i] = submit(part) end
discard_unused_bundles()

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

call('SET', alive_key(request.client), 1, 'PX', request.dead_after)
for _, queue in ipairs(QUEUES) do release(queue) end
commit_and_renew(request.retention)
return outcomes
