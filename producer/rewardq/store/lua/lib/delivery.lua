-- How a client learns of a group: from a script's reply, or from news in its inbox.

-- A client that was stopped for longer finds its results when it next renews its watches.
local INBOX_LIFETIME = 60000
-- Results travel with a status while they are few and small, and the client keeps up. Otherwise it reads them in pages.
local INLINE_BYTES, LONGEST_INBOX = 512 * 1024, 16

local function packed_list(packed) return struct.pack('>BI4', 0xdd, #packed) .. table.concat(packed) end

-- MessagePack for records.Status, with the results at `indexes`. Stored results are MessagePack already.
local function status(key, indexes, deleted)
  local revision, queue, size, generation, done, replaced, counted_as =
    unpack(call('HMGET', key, 'revision', 'queue', 'size', 'generation', 'done', 'replaced', 'counted_as'))
  local _, id = namespace_and_id(key)
  local results = on_entries('HMGET', key, 'r', indexes or {})
  for i = 1, #results do results[i] = results[i] and string.sub(results[i], 2) or '\192' end
  return '\154' .. cmsgpack.pack(id, tonumber(revision), queue, tonumber(size)) .. packed_list(results)
    .. cmsgpack.pack(generation, tonumber(done), replaced ~= false, deleted or false, counted_as or '')
end

local inline_room = INLINE_BYTES

-- Whether this script may still send all of a scored group's results.
local function fits_inline(key)
  local bytes = tonumber(call('HGET', RESULT_LEDGER, key))
  if not bytes or bytes > inline_room then return false end
  inline_room = inline_room - bytes
  return true
end

-- The status of a group, with its results if it has all of them and they fit. The calling client watches an open one.
local function watch(key)
  local size, done, watchers = unpack(call('HMGET', key, 'size', 'done', 'watchers'))
  if done ~= size then call('HSET', key, 'watchers', with_word(watchers, request.client)) end
  return status(key, done == size and fits_inline(key) and range(0, tonumber(size)))
end

-- Client -> the statuses that this script has for it.
local outbox, keeps_up = {}, {}

-- Tell watchers that a group has finished, if it has `size` results; or else that it has been replaced.
local function notify(key, watchers, size, deleted)
  local whole
  local fits = size and watchers and fits_inline(key)
  for client in words(watchers) do
    if not outbox[client] then
      outbox[client], keeps_up[client] = {}, call('LLEN', inbox_key(client)) < LONGEST_INBOX
    end
    local with_results = fits and keeps_up[client]
    whole = whole or (with_results and status(key, range(0, size)))
    table.insert(outbox[client], with_results and whole or status(key, nil, deleted))
  end
end

-- Every script that writes ends with this. One message wakes a client however many groups it is about.
local function commit(lifetime)
  for client, statuses in pairs(outbox) do
    call('RPUSH', inbox_key(client), packed_list(statuses))
    call('PEXPIRE', inbox_key(client), INBOX_LIFETIME)
  end
  for name, bytes in pairs(changes) do
    if bytes ~= 0 and call('HINCRBY', shared(TOTALS), name, bytes) <= 0 then call('HDEL', TOTALS, name) end
  end
  lifetime = math.max(lifetime or 0, HOUR, call('PTTL', TOTALS))
  for key in pairs(written) do call('PEXPIRE', key, lifetime) end
end

-- The same, and renew all the keys that groups share.
local function commit_and_renew(lifetime)
  call('HSETNX', TOTALS, 'last_sweep', 0)
  for _, key in ipairs({
    TOTALS, LEDGER, OPEN, KEPT, RESULT_LEDGER, UNGATHERED, GATHERED, TASKS, WORKERS, HEARTBEATS, COUNTERS, INCIDENTS,
  }) do shared(key) end
  for _, queue in ipairs(QUEUES) do
    -- A key with the queue's name is ours only while we have messages in it.
    if call('EXISTS', shared(sent_key(queue))) == 1 and type(redis.pcall('LLEN', queue)) == 'number' then shared(queue) end
    for _, name in ipairs(call('ZRANGE', shared(backlogs_key(queue)), 0, -1)) do shared(backlog_key(queue, name)) end
  end
  commit(lifetime)
end
