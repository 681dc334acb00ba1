--[[ The keys. A script is the constants that scripts.py lists, then the files of this folder, then its own file.

All keys but the last start with "rewardq:". Times are milliseconds on Redis's clock. Every key expires.

group:NS:ID       hash  format, generation, revision, size, submitted, done, queue, created, retention, watchers,
                        checks, failed, missed, replaced, anonymous, interactive, owner; pays:DIGEST (see checks.lua);
                        counted_as and counted (see count.lua);
                        for entry I: eI (check digest and text fingerprint), tI (text, or a pointer to a bundle),
                        rI (mark and result)
check:DIGEST      hash  body, or for a large check chunks, cI and, once all chunks are there, length;
                        users (how many groups still keep their text); last and uI (see checks.lua)
check:BUNDLE      hash  I -> the long text of a group's entry I, and users; see long_texts.py
split:NS:ID       hash  member -> final reward, for a group that several trainer processes score

totals            hash  the byte accounts of accounts.lua; slots:QUEUE, maxmemory, last_beat, last_sweep, resumed and
                        grace_until (see worker_heartbeat.lua); ahead:QUEUE (see tasks.lua);
                        last_interactive (see claim.lua); migrated (see migrate.lua)
ledger            hash  group key -> the bytes of its text and checks
open, kept        zset  group keys by expiry: those being scored, and those scored whose text is kept
result_ledger     hash  group key -> the bytes of its results
ungathered        zset  group keys by expiry: those with results that no caller has had yet
gathered          zset  the other groups with results, in the order in which they may be deleted
stalled:NS        zset  open groups that have scored all that was submitted, and wait for another part
uploads:NS        hash  check digest -> the bytes reserved for its upload, and until when

v2:tasks               hash  task id -> JSON: see new_task in tasks.lua
v2:backlog:QUEUE:NAME  list  task ids that wait for a place in the window. NAME is a namespace, or NS:interactive.
v2:backlogs:QUEUE      zset  the names of the queue's backlogs, by the worker time that they have had
v2:sent:QUEUE          zset  the window: task ids with a message in the broker, by when it was sent
v2:passed:QUEUE        zset  those of them that wait for one worker, as others lack their kind or a package
v2:leased:QUEUE        zset  task ids that are in a slot, by when they started
v2:parked              list  task ids that wait for the return of a worker that has what they need
v2:waits               hash  workload -> the last heartbeat of a worker that waits for it. Its waiting tasks have the
                             queue wait:WORKLOAD, which has no window.
v2:wakeup:WORKLOAD     list  one item, which wakes a waiter when there are such tasks
leases:WORKER          hash  task id -> lease token

workers           hash  worker id -> JSON that describes it
heartbeats        zset  worker ids by their last heartbeat
departed          hash  the same for the workers that have left or died in the last seconds, with `left`
faults:WORKER     hash  workload -> JSON for the worker's latest failures at it: see workers.lua
direct:WORKER     list  Celery's queue for the tasks that are handed to this worker
client:ID         text  set by a client's heartbeat; if it has gone, the client's groups may have gone too
alive:ID          text  expires a few seconds after the client dies
inbox:ID          list  news of groups, for a client that watches them
batches:ID        hash  last: the client's latest batch of receipts
deleted           list  the generation and `counted` of the latest groups that were forgotten or replaced
counters          hash  metric sample -> value
incidents         list  JSON for the latest abnormal ends, newest first
missed            list  the same for the latest groups that missed a deadline
history:NS        hash  rings of intervals and of steps -> MessagePack for the namespace's verdicts, rewards and worker time
namespaces        zset  those that have a history, by its latest interval
QUEUE             list  Celery's queue of that name

Clients and workers of another release run their own scripts here. The keys of tasks carry FORMAT, so those scripts
cannot touch ours. The scripts use only the commands that ops/redis/acl.conf grants.
]]

local HOUR = 3600000

local P, V = PREFIX, VERSIONED_PREFIX
local TOTALS, LEDGER, OPEN, KEPT = P .. 'totals', P .. 'ledger', P .. 'open', P .. 'kept'
local RESULT_LEDGER, UNGATHERED, GATHERED = P .. 'result_ledger', P .. 'ungathered', P .. 'gathered'
local WORKERS, HEARTBEATS, DEPARTED = P .. 'workers', P .. 'heartbeats', P .. 'departed'
local WAITS, PARKED = V .. 'waits', V .. 'parked'
local COUNTERS, INCIDENTS, NOTHING = P .. 'counters', P .. 'incidents', P .. 'nothing'
local MISSED, NAMESPACES, DELETED = P .. 'missed', P .. 'namespaces', P .. 'deleted'

local function group_key(namespace, id) return P .. 'group:' .. namespace .. ':' .. id end
local function namespace_and_id(key) return string.match(key, '^' .. P .. 'group:([^:]*):(.*)$') end
local function check_key(digest) return CHECK_PREFIX .. digest end
local function stalled_key(namespace) return P .. 'stalled:' .. namespace end
local function uploads_key(namespace) return P .. 'uploads:' .. namespace end
local function history_key(namespace) return P .. 'history:' .. namespace end
local function backlogs_key(queue) return V .. 'backlogs:' .. queue end
local function backlog_key(queue, name) return V .. 'backlog:' .. queue .. ':' .. name end
local function sent_key(queue) return V .. 'sent:' .. queue end
local function passed_key(queue) return V .. 'passed:' .. queue end
local function leased_key(queue) return V .. 'leased:' .. queue end
local function leases_key(worker) return P .. 'leases:' .. worker end
local function faults_key(worker) return P .. 'faults:' .. worker end
local function direct_key(worker) return DIRECT_PREFIX .. worker end
local function client_key(client) return P .. 'client:' .. client end
local function batches_key(client) return P .. 'batches:' .. client end
local function alive_key(client) return ALIVE_PREFIX .. client end
local function inbox_key(client) return INBOX_PREFIX .. client end

local call = redis.call
local request = cjson.decode(ARGV[1])
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Past maxmemory Redis refuses a script's first write if that could add data, but no later one. So the scripts that
-- drain the store start with a write that adds nothing.
local function write_even_when_full() call('DEL', NOTHING) end

-- unpack() takes at most 8,000 values.
local UNPACK_AT_MOST = 4000

local function hset(key, pairs_)
  for first = 1, #pairs_, UNPACK_AT_MOST do
    call('HSET', key, unpack(pairs_, first, math.min(first + UNPACK_AT_MOST - 1, #pairs_)))
  end
end

-- Run HMGET or HDEL on the fields LETTER .. index, and return what HMGET found.
local function on_entries(command, key, letter, indexes)
  local found = {}
  for first = 1, #indexes, UNPACK_AT_MOST do
    local fields = {}
    for i = first, math.min(first + UNPACK_AT_MOST - 1, #indexes) do fields[#fields + 1] = letter .. indexes[i] end
    local reply = call(command, key, unpack(fields))
    if command == 'HMGET' then
      for i = 1, #fields do found[first + i - 1] = reply[i] end
    end
  end
  return found
end

-- A hash whose values are JSON, as a table of their values.
local function decoded_hash(key)
  local flat, values = call('HGETALL', key), {}
  for i = 1, #flat, 2 do values[flat[i]] = cjson.decode(flat[i + 1]) end
  return values
end

local function range(first, length)
  local indexes = {}
  for i = 1, length do indexes[i] = first + i - 1 end
  return indexes
end

local function words(text) return string.gmatch(text or '', '%S+') end

local function has_word(text, word) return text and string.find(text, word, 1, true) end

local function contains(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then return true end
  end
  return false
end

local function with_word(text, word)
  if not text then return word end
  return has_word(text, word) and text or text .. ' ' .. word
end

local function keep_at_least(key, lifetime)
  if call('PTTL', key) < lifetime then call('PEXPIRE', key, lifetime) end
end

-- The keys that groups share expire together, after the last group. A write to one may create it, so it is made through
-- shared(), and commit() then sets its expiry.
local written = {}

local function shared(key)
  written[key] = true
  return key
end

local function count(sample, amount) call('HINCRBYFLOAT', shared(COUNTERS), sample, amount) end

local function record_incident(incident)
  incident.time = now
  call('LPUSH', shared(INCIDENTS), cjson.encode(incident))
  call('LTRIM', INCIDENTS, 0, 199)
end
