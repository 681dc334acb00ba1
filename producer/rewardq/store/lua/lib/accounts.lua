--[[ The byte accounts, which are fields of `totals`. Every group is in one account for its text and one for its results.

open:NS        text and checks of groups that are being scored   a submission waits while it is over budget
ungathered:NS  results that no caller has had yet                the same
kept           text and checks of scored groups                  text is dropped while it is over budget
gathered       results that a caller has had                     groups are deleted while it is over budget
]]

-- Whatever the settings, the accounts of a namespace together, and each of the other two, get these shares of maxmemory.
local NAMESPACE_SHARE, SCORED_SHARE = 1 / 2, 1 / 8
local SMALLEST_BUDGET = 4 * 1024 * 1024
-- Added to the scores in `kept` and `gathered`, once for each rank, so that higher ranks are freed last.
local RANK = 5e12

-- What this script has added to each account. commit() writes it.
local changes = {}

local function total(name) return (tonumber(call('HGET', TOTALS, name)) or 0) + (changes[name] or 0) end

local function add_bytes(name, bytes) changes[name] = (changes[name] or 0) + bytes end

local function note_maxmemory()
  local info = redis.pcall('INFO', 'memory') -- an ACL may forbid it
  local maxmemory = type(info) == 'string' and tonumber(string.match(info, '\nmaxmemory:(%d+)')) or 0
  if maxmemory ~= total('maxmemory') then call('HSET', shared(TOTALS), 'maxmemory', maxmemory) end
end

local function budget(setting, share)
  local maxmemory = total('maxmemory')
  return maxmemory == 0 and setting or math.min(setting, math.max(SMALLEST_BUDGET, maxmemory * share))
end

-- Take a group out of a ledger and of the first of two lists that has it, and return the bytes that it counted for.
local function unlist(key, ledger, namespace_list, namespace_account, other_list, other_account)
  local bytes = tonumber(call('HGET', ledger, key))
  if not bytes then return 0 end
  if call('ZREM', namespace_list, key) == 1 then
    add_bytes(namespace_account .. namespace_and_id(key), -bytes)
  elseif call('ZREM', other_list, key) == 1 then
    add_bytes(other_account, -bytes)
  end
  call('HDEL', ledger, key)
  return bytes
end

local function unlist_text(key) return unlist(key, LEDGER, OPEN, 'open:', KEPT, 'kept') end

local function unlist_results(key) return unlist(key, RESULT_LEDGER, UNGATHERED, 'ungathered:', GATHERED, 'gathered') end

local function list(key, bytes, ledger, zset, score, account)
  call('HSET', shared(ledger), key, bytes)
  call('ZADD', shared(zset), score, key)
  add_bytes(account, bytes)
end

local function list_as_open(key, bytes, expiry) list(key, bytes, LEDGER, OPEN, expiry, 'open:' .. namespace_and_id(key)) end

local function list_as_kept(key, bytes, score) list(key, bytes, LEDGER, KEPT, score, 'kept') end

local function list_as_ungathered(key, bytes, expiry)
  list(key, bytes, RESULT_LEDGER, UNGATHERED, expiry, 'ungathered:' .. namespace_and_id(key))
end

local function list_as_gathered(key, bytes, score) list(key, bytes, RESULT_LEDGER, GATHERED, score, 'gathered') end

-- Change what a listed group's text counts for.
local function charge(key, bytes)
  if call('HEXISTS', LEDGER, key) == 0 then return end
  call('HINCRBY', LEDGER, key, bytes)
  local size, done = unpack(call('HMGET', key, 'size', 'done'))
  add_bytes(size == done and 'kept' or 'open:' .. namespace_and_id(key), bytes)
end
