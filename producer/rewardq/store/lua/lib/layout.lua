--[[ The keys. Every script is FORMAT and QUEUES from records.py, this file, groups.lua and tasks.lua, then its own file.

All but the last start with "rewardq:". Times are milliseconds on Redis's clock. Every key expires.

group:NS:ID       hash  format, generation, revision, size, done, queue, created, retention, watchers, checks, failed;
                        for entry I: eI (check digest and text fingerprint), tI (text), rI (mark and result)
check:DIGEST      hash  body; users (how many groups still keep their text)
open, kept        zset  group keys by expiry: those being scored, and those scored whose text is kept
ledger            hash  group key -> the bytes that it counts for
totals            hash  open:NS and kept (bytes); slots:QUEUE; last_beat, last_sweep, grace_until

tasks             hash  task id -> JSON: see new_task in tasks.lua
lanes:QUEUE       zset  namespaces with a backlog, by the worker time that they have had
backlog:QUEUE:NS  list  task ids that wait for a place in the window
sent:QUEUE        zset  the window: task ids with a message in the broker, by when it was sent
leases:WORKER     hash  task id -> lease token

workers           hash  worker id -> JSON that describes it
heartbeats        zset  worker ids by their last beat
client:ID         text  set by a client's pulse; if it has gone, so may the client's groups
inbox:ID          list  finished groups, for a client that waits for them
counters          hash  metric sample -> value
incidents         list  JSON for the latest abnormal ends, newest first
QUEUE             list  Celery's queue of that name
]]

local HOUR = 3600000

local P = 'rewardq:'
local OPEN, KEPT, LEDGER, TOTALS = P .. 'open', P .. 'kept', P .. 'ledger', P .. 'totals'
local TASKS, WORKERS, HEARTBEATS = P .. 'tasks', P .. 'workers', P .. 'heartbeats'
local COUNTERS, INCIDENTS, NOTHING = P .. 'counters', P .. 'incidents', P .. 'nothing'

local function group_key(namespace, id) return P .. 'group:' .. namespace .. ':' .. id end
local function namespace_and_id(key) return string.match(key, '^' .. P .. 'group:([^:]*):(.*)$') end
local function check_key(digest) return P .. 'check:' .. digest end
local function lanes_key(queue) return P .. 'lanes:' .. queue end
local function backlog_key(queue, namespace) return P .. 'backlog:' .. queue .. ':' .. namespace end
local function sent_key(queue) return P .. 'sent:' .. queue end
local function leases_key(worker) return P .. 'leases:' .. worker end
local function client_key(client) return P .. 'client:' .. client end
local function inbox_key(client) return P .. 'inbox:' .. client end

local call = redis.call
local request = cjson.decode(ARGV[1])
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Past maxmemory Redis refuses a script's first write if that could add data, but no later one. So the scripts that
-- drain the store start with a write that adds nothing.
local function write_even_when_full() call('DEL', NOTHING) end

-- unpack() takes at most 8,000 values.
local CHUNK = 4000

local function hset(key, pairs_)
  for first = 1, #pairs_, CHUNK do
    call('HSET', key, unpack(pairs_, first, math.min(first + CHUNK - 1, #pairs_)))
  end
end

-- Run HMGET or HDEL on the fields LETTER .. index, and return what HMGET found.
local function on_entries(command, key, letter, indexes)
  local found = {}
  for first = 1, #indexes, CHUNK do
    local fields = {}
    for i = first, math.min(first + CHUNK - 1, #indexes) do fields[#fields + 1] = letter .. indexes[i] end
    local reply = call(command, key, unpack(fields))
    if command == 'HMGET' then
      for i = 1, #fields do found[first + i - 1] = reply[i] end
    end
  end
  return found
end

local function range(first, count)
  local indexes = {}
  for i = 1, count do indexes[i] = first + i - 1 end
  return indexes
end

local function keep_at_least(key, lifetime)
  if call('PTTL', key) < lifetime then call('PEXPIRE', key, lifetime) end
end

-- The keys that groups share expire together, after the last group. A write to one may create it, so it is made through
-- shared(), and the script ends with keep_written_keys() or keep_shared_keys().
local written = {}

local function shared(key)
  written[key] = true
  return key
end

local function keep_written_keys(lifetime)
  lifetime = math.max(lifetime or 0, HOUR, call('PTTL', TOTALS))
  for key in pairs(written) do call('PEXPIRE', key, lifetime) end
end

local function keep_shared_keys(lifetime)
  call('HSETNX', TOTALS, 'last_sweep', 0)
  for _, key in ipairs({ TOTALS, OPEN, KEPT, LEDGER, TASKS, WORKERS, HEARTBEATS, COUNTERS, INCIDENTS }) do shared(key) end
  for _, queue in ipairs(QUEUES) do
    for _, key in ipairs({ queue, sent_key(queue), lanes_key(queue) }) do shared(key) end
    for _, namespace in ipairs(call('ZRANGE', lanes_key(queue), 0, -1)) do shared(backlog_key(queue, namespace)) end
  end
  keep_written_keys(lifetime)
end

local function total(name) return tonumber(call('HGET', TOTALS, name)) or 0 end

local function count(sample, amount) call('HINCRBYFLOAT', shared(COUNTERS), sample, amount) end

local function record_incident(incident)
  incident.time = now
  call('LPUSH', shared(INCIDENTS), cjson.encode(incident))
  call('LTRIM', INCIDENTS, 0, 199)
end

-- How many slots serve each queue, on the workers that have beaten within `silence`.
local function live_slots(silence)
  local slots = {}
  for _, queue in ipairs(QUEUES) do slots[queue] = 0 end
  for _, id in ipairs(call('ZRANGEBYSCORE', HEARTBEATS, now - silence, '+inf')) do
    local worker = cjson.decode(call('HGET', WORKERS, id) or '{"queues":[]}')
    for _, queue in ipairs(worker.queues) do slots[queue] = (slots[queue] or 0) + worker.slots end
  end
  return slots
end
