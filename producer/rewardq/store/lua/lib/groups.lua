-- A group's life: open, scored, gathered, stripped of its text, then deleted or expired.

-- What Redis needs for a group and for a result, beyond the result's own bytes.
local GROUP_OVERHEAD, RESULT_OVERHEAD = 1200, 200
-- A script frees at most this many entries, counting ten more for each group, which bounds its time.
local may_free = 8192

-- Let a group, and its checks, live for its retention from now.
local function renew(key, retention, checks)
  call('PEXPIRE', key, retention)
  for digest in words(checks) do keep_at_least(check_key(digest), retention) end
end

local function release_checks(key)
  unlist(TEXT, key)
  local size, checks = unpack(call('HMGET', key, 'size', 'checks'))
  size = tonumber(size) or 0
  may_free = may_free - size - 10
  if checks then call('HDEL', key, 'checks') end
  for digest in words(checks) do release_check(key, digest) end
  return size
end

local function drop_text(key) on_entries('HDEL', key, 't', range(0, release_checks(key))) end

local function delete_group(key)
  release_checks(key)
  unlist(RESULTS, key)
  call('UNLINK', key)
end

-- A receipt may still be on its way, from another caller or with more results.
local function keep_count_of_deleted(generation, counted)
  call('LPUSH', DELETED, generation .. ' ' .. counted)
  call('LTRIM', DELETED, 0, 2047)
  call('PEXPIRE', DELETED, 60000)
end

-- Delete a group that a caller has forgotten or replaced.
local function forget_group(key)
  local generation, counted = unpack(call('HMGET', key, 'generation', 'counted'))
  if counted then keep_count_of_deleted(generation, counted) end
  delete_group(key)
end

-- Call `free` on the first groups of a list, up to the score `highest`, while an account is over `limit`.
local function trim(account, limit, zset, highest, free)
  while may_free > 0 and total(account) > limit do
    local first = call('ZRANGEBYSCORE', zset, '-inf', highest, 'LIMIT', 0, 1)[1]
    if not first then return false end
    free(first)
    call('ZREM', zset, first)
  end
  return true
end

local function trim_kept(limit)
  -- An empty list with bytes in its account means that Redis has evicted the ledger.
  if not trim('kept', limit, KEPT, '+inf', drop_text) then add_bytes('kept', -total('kept')) end
end

local function trim_gathered(limit, highest)
  trim('gathered', limit, GATHERED, highest or '+inf', function(key)
    local size, done = unpack(call('HMGET', key, 'size', 'done'))
    if size == done then return delete_group(key) end
    list_first(RESULTS, key, 0, now) -- it has been reopened
  end)
end

-- Drop the text of the groups that only wait for another part, while their namespace is over `limit`.
local function trim_stalled(namespace, limit)
  trim('open:' .. namespace, limit, stalled_key(namespace), '+inf', function(key)
    local size, submitted, done = unpack(call('HMGET', key, 'size', 'submitted', 'done'))
    may_free = may_free - 1
    if done and done == submitted and done ~= size then
      drop_text(key)
      list_first(TEXT, key, 0, now + call('PTTL', key))
    end
  end)
end

-- A caller has had a scored group's results, so it may be deleted for room: first the groups whose ids the client made
-- up for one call, then such groups with a failure, and last the groups that callers named or submitted. An interactive
-- group is deleted at once.
local function mark_gathered(key, generation)
  local current, size, done, anonymous, failed, interactive =
    unpack(call('HMGET', key, 'generation', 'size', 'done', 'anonymous', 'failed', 'interactive'))
  if current and current == (generation or current) and size == done then
    if interactive then return delete_group(key) end
    local rank = not anonymous and 2 or failed and 1 or 0
    list_second(RESULTS, key, now + call('PTTL', key) + rank * RANK)
  end
end

-- The last result is in: tell the group's watchers, and move its text to the kept account.
local function settle(key, size)
  local watchers, retention, checks, failed = unpack(call('HMGET', key, 'watchers', 'retention', 'checks', 'failed'))
  retention = tonumber(retention)
  notify(key, watchers, size, request.delete)
  call('HDEL', key, 'watchers')
  list_second(TEXT, key, now + retention + (failed and RANK or 0))
  renew(key, retention, checks)
end

-- Give results to the entries that have none, and return how many those were: the first write wins. `result_at(i)`
-- is the marked result for indexes[i], or nil to leave that entry.
local function write_results(key, generation, indexes, result_at)
  local current, size, done, submitted, retention =
    unpack(call('HMGET', key, 'generation', 'size', 'done', 'submitted', 'retention'))
  if current ~= generation then return 0 end
  local fields, bytes, failed = {}, done == '0' and GROUP_OVERHEAD or 0, false
  for i, index in ipairs(indexes) do
    local result = (done == '0' or call('HEXISTS', key, 'r' .. index) == 0) and result_at(i)
    if result then
      local mark, n = string.sub(result, 1, 1), #fields
      fields[n + 1], fields[n + 2] = 'r' .. index, result
      bytes, failed = bytes + #result + RESULT_OVERHEAD, failed or mark == FAILED_MARK or mark == UNSCORED_MARK
    end
  end
  local added = #fields / 2
  if added == 0 then return 0 end
  done = done + added
  table.insert(fields, 'done')
  table.insert(fields, done)
  hset(key, fields)
  if failed then call('HSET', key, 'failed', 1) end
  list_first(RESULTS, key, bytes, now + retention)
  local stalled = stalled_key((namespace_and_id(key)))
  if done == tonumber(size) then
    if added < done then call('ZREM', stalled, key) end
    settle(key, done)
  elseif done == tonumber(submitted) then
    call('ZADD', stalled, now, key)
    keep_at_least(stalled, tonumber(retention))
  end
  return added
end

-- Whether a group exists with this generation. One that a `score` call made is deleted once its client has died, unless
-- another client watches it. A client that was only silent finds its key gone, and submits the group again.
-- The second value is how many results it has.
local function is_current(key, generation)
  local current, owner, watchers, done = unpack(call('HMGET', key, 'generation', 'owner', 'watchers', 'done'))
  if current ~= generation then return false end
  if not owner or watchers ~= owner or call('EXISTS', alive_key(owner)) == 1 or after_outage() then return true, done end
  delete_group(key)
  call('DEL', client_key(owner))
  return false
end

-- Whether a group passes the filters of an inspection: request.namespace, request.group (the whole id) and
-- request.search, which is from search.Search.for_lua.
local function passes_filters(namespace, id)
  if (request.namespace or namespace) ~= namespace or (request.group or id) ~= id then return false end
  local search = request.search
  if not search then return true end
  id = string.lower(id)
  if search.lower then id = string.gsub(id, '[\194-\244][\128-\191]+', search.lower) end
  return string.find(id, search.text, 1, true) or string.find(id .. '/', search.name .. '/', 1, true)
end
