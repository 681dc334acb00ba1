-- A group's life: open, scored, stripped of its text, expired.

-- The first byte of a stored result; any other is an ordinary verdict.
local UNSCORED, FAILED = 'u', 'f'
-- Added to the score in `kept` of a group with a failure, so that its text is dropped last.
local FAILURES_LAST = 5e12
-- A client that was stopped for longer finds its results when it next renews its watches.
local INBOX_LIFETIME = 60000

local function add_bytes(name, bytes)
  if call('HINCRBY', shared(TOTALS), name, bytes) <= 0 then call('HDEL', TOTALS, name) end
end

-- Take a group out of the byte accounts, and return what it counted for.
local function unlist(key)
  local bytes = tonumber(call('HGET', LEDGER, key))
  if not bytes then return 0 end
  if call('ZREM', OPEN, key) == 1 then
    add_bytes('open:' .. namespace_and_id(key), 0 - bytes)
  elseif call('ZREM', KEPT, key) == 1 then
    add_bytes('kept', 0 - bytes)
  end
  call('HDEL', LEDGER, key)
  return bytes
end

local function words(text) return string.gmatch(text or '', '%S+') end

local function with_word(text, word)
  if not text then return word end
  return string.find(text, word, 1, true) and text or text .. ' ' .. word
end

-- Let a group, and its checks, live for its retention from now.
local function renew(key, retention, checks)
  call('PEXPIRE', key, retention)
  for digest in words(checks) do keep_at_least(check_key(digest), retention) end
end

local function drop_text(key)
  unlist(key)
  local size, checks = unpack(call('HMGET', key, 'size', 'checks'))
  if not size then return end
  on_entries('HDEL', key, 't', range(0, tonumber(size)))
  call('HDEL', key, 'checks')
  for digest in words(checks) do
    if call('HINCRBY', check_key(digest), 'users', -1) <= 0 then call('UNLINK', check_key(digest)) end
  end
end

local function trim_kept(budget)
  while total('kept') > budget do
    local oldest = call('ZRANGE', KEPT, 0, 0)[1]
    if not oldest then return call('HDEL', TOTALS, 'kept') end
    drop_text(oldest)
    call('ZREM', KEPT, oldest) -- in case Redis has evicted the ledger
  end
end

local function packed_list(packed) return struct.pack('>BI4', 0xdd, #packed) .. table.concat(packed) end

-- MessagePack for records.Status: [id, revision, queue, size, results]. Stored results are MessagePack already, and a
-- missing one is nil. Without `with_results` the list is empty.
local function status(key, with_results)
  local revision, queue, size = unpack(call('HMGET', key, 'revision', 'queue', 'size'))
  local _, id = namespace_and_id(key)
  local results = with_results and on_entries('HMGET', key, 'r', range(0, tonumber(size))) or {}
  for i = 1, #results do results[i] = results[i] and string.sub(results[i], 2) or '\192' end
  return '\149' .. cmsgpack.pack(id, tonumber(revision), queue, tonumber(size)) .. packed_list(results)
end

-- The status of a group with its results if it has all of them. Otherwise the calling client becomes a watcher.
local function watch(key)
  local size, done, watchers = unpack(call('HMGET', key, 'size', 'done', 'watchers'))
  if done ~= size then call('HSET', key, 'watchers', with_word(watchers, request.client)) end
  return status(key, done == size)
end

-- Client -> the statuses of the groups that this script has finished for it.
local outbox = {}

-- Every script that writes results ends with this. One message wakes a client however many groups it holds.
local function deliver()
  for client, statuses in pairs(outbox) do
    call('RPUSH', inbox_key(client), packed_list(statuses))
    call('PEXPIRE', inbox_key(client), INBOX_LIFETIME)
  end
end

-- The last result is in: address the group to its watchers, and move its text to the kept budget.
local function settle(key)
  local watchers, retention, checks, failed = unpack(call('HMGET', key, 'watchers', 'retention', 'checks', 'failed'))
  retention = tonumber(retention)
  if watchers then
    local finished = status(key, true)
    for client in words(watchers) do
      outbox[client] = outbox[client] or {}
      table.insert(outbox[client], finished)
    end
    call('HDEL', key, 'watchers')
  end
  local bytes = unlist(key)
  call('HSET', shared(LEDGER), key, bytes)
  call('ZADD', shared(KEPT), now + retention + (failed and FAILURES_LAST or 0), key)
  add_bytes('kept', bytes)
  renew(key, retention, checks)
end

-- Give results to the entries that have none, and return how many those were: the first write wins. `result_at(i)`
-- is the marked result for indexes[i], or nil to leave that entry.
local function write_results(key, generation, indexes, result_at)
  local current, size = unpack(call('HMGET', key, 'generation', 'size'))
  if current ~= generation then return 0 end
  local present, fields, failed = on_entries('HMGET', key, 'r', indexes), {}, false
  for i, index in ipairs(indexes) do
    local result = not present[i] and result_at(i)
    if result then
      fields[#fields + 1] = 'r' .. index
      fields[#fields + 1] = result
      local mark = string.sub(result, 1, 1)
      failed = failed or mark == FAILED or mark == UNSCORED
    end
  end
  local written = #fields / 2
  if written == 0 then return 0 end
  hset(key, fields)
  if failed then call('HSET', key, 'failed', 1) end
  if call('HINCRBY', key, 'done', written) == tonumber(size) then settle(key) end
  return written
end
