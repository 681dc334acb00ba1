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

-- The totals that this script has read, and what it has added to each. commit() writes the additions.
local known, changes = {}, {}

local function total(name)
  known[name] = known[name] or tonumber(call('HGET', TOTALS, name)) or 0
  return known[name] + (changes[name] or 0)
end

local function set_total(name, value)
  known[name] = value
  call('HSET', shared(TOTALS), name, value)
end

local function add_bytes(name, bytes) changes[name] = (changes[name] or 0) + bytes end

local function note_maxmemory()
  local info = redis.pcall('INFO', 'memory') -- an ACL may forbid it
  local maxmemory = type(info) == 'string' and tonumber(string.match(info, '\nmaxmemory:(%d+)')) or 0
  if maxmemory ~= total('maxmemory') then set_total('maxmemory', maxmemory) end
end

local function budget(setting, share)
  local maxmemory = total('maxmemory')
  return maxmemory == 0 and setting or math.min(setting, math.max(SMALLEST_BUDGET, maxmemory * share))
end

-- A ledger, and the two lists that hold its groups: one whose account is by namespace, and one with a single account.
local TEXT = { ledger = LEDGER, first = OPEN, first_account = 'open:', second = KEPT, second_account = 'kept' }
local RESULTS = {
  ledger = RESULT_LEDGER, first = UNGATHERED, first_account = 'ungathered:', second = GATHERED, second_account = 'gathered',
}

-- Take a group out of whichever list has it, and return the bytes that it counts for, or nil.
local function leave_list(book, key)
  local bytes = tonumber(call('HGET', book.ledger, key))
  if not bytes then return nil end
  if call('ZREM', book.first, key) == 1 then
    add_bytes(book.first_account .. namespace_and_id(key), -bytes)
  elseif call('ZREM', book.second, key) == 1 then
    add_bytes(book.second_account, -bytes)
  end
  return bytes
end

-- Take a group out of the ledger too, and return the bytes that it counted for.
local function unlist(book, key)
  local bytes = leave_list(book, key)
  if bytes then call('HDEL', book.ledger, key) end
  return bytes or 0
end

-- Add bytes to a group, and have it in the first list: `open` or `ungathered`.
local function list_first(book, key, bytes, expiry)
  local before = call('HINCRBY', shared(book.ledger), key, bytes) - bytes
  if call('ZADD', shared(book.first), expiry, key) == 1 and before > 0 then
    if call('ZREM', book.second, key) == 1 then add_bytes(book.second_account, -before) end
    bytes = bytes + before
  end
  add_bytes(book.first_account .. namespace_and_id(key), bytes)
end

-- Move a group to the second list: `kept` or `gathered`.
local function list_second(book, key, score)
  local bytes = leave_list(book, key)
  if not bytes then return end
  call('ZADD', shared(book.second), score, key)
  add_bytes(book.second_account, bytes)
end

-- Change what a listed group's text counts for.
local function charge(key, bytes)
  if call('HEXISTS', LEDGER, key) == 0 then return end
  call('HINCRBY', LEDGER, key, bytes)
  local size, done = unpack(call('HMGET', key, 'size', 'done'))
  add_bytes(size == done and 'kept' or 'open:' .. namespace_and_id(key), bytes)
end
