--[[ Count the results that callers were given. request.receipts: {tally, group id, generation}. See receipts.py.

A group remembers its count, as the interval and the tally. So it is counted once, however many callers are given it. A
tally with more results takes the place of the earlier one in the history. Counters cannot fall, so they keep what the
first caller got, and `regraded` has the completions that had no reward then and have one now.
]]

write_even_when_full()

-- The client sends a batch again if the reply was lost.
local sent = batches_key(request.client)
if call('HGET', sent, 'last') == request.batch then return end
call('HSET', sent, 'last', request.batch)
call('PEXPIRE', sent, HOUR)

local function decoded(json)
  local kind, step, reward, verdicts = unpack(cjson.decode(json))
  local tally = { kind = kind, step = tonumber(step), reward = reward, verdicts = verdicts, graded = 0 }
  for verdict, some in pairs(verdicts) do
    if not contains(UNGRADED, verdict) then tally.graded = tally.graded + some end
  end
  return tally
end

local function has_more(tally, earlier)
  if tally.graded ~= earlier.graded then return tally.graded > earlier.graded end
  return (tally.verdicts.unscored or 0) < (earlier.verdicts.unscored or 0)
end

local function add_samples(samples, tally, times)
  local function add(sample, amount) samples[sample] = (samples[sample] or 0) + amount * times end
  for verdict, some in pairs(tally.verdicts) do add('verdicts:' .. tally.kind .. ':' .. verdict, some) end
  add('rewards:' .. tally.kind, tally.reward)
  return samples
end

-- What the history is to get: in all, and by step.
local gained, by_step = {}, {}

local function gain(tally, times)
  add_samples(gained, tally, times)
  if tally.step then by_step[tally.step] = add_samples(by_step[tally.step] or {}, tally, times) end
end

-- Put a tally in the place of a group's earlier count if it has more results, and return whether it had.
local function revise(counted, tally)
  local interval, json = string.match(counted, '^(%d+) (.*)$')
  local earlier = decoded(json)
  if not has_more(tally, earlier) then return false end
  local withdrawn = add_samples({}, earlier, -1)
  add_to_history(request.namespace, withdrawn, tonumber(interval))
  if earlier.step then add_to_history(request.namespace, withdrawn, tonumber(interval), earlier.step) end
  gain(tally, 1)
  for verdict, some in pairs(tally.verdicts) do
    local more = some - (earlier.verdicts[verdict] or 0)
    if more > 0 and not contains(UNGRADED, verdict) then count('regraded:' .. tally.kind .. ':' .. verdict, more) end
  end
  return true
end

local of_deleted

local function counts_of_deleted()
  if not of_deleted then
    of_deleted = {}
    for _, item in ipairs(call('LRANGE', DELETED, 0, -1)) do
      local generation, counted = string.match(item, '^(%S+) (.*)$')
      of_deleted[generation] = of_deleted[generation] or counted
    end
  end
  return of_deleted
end

-- Tally -> how many receipts have it that were not counted before. Most share theirs with others.
local firsts, stamp = {}, this_interval .. ' '

for _, receipt in ipairs(request.receipts) do
  local json, key, generation = receipt[1], group_key(request.namespace, receipt[2]), receipt[3]
  local current, counted = generation, nil
  if generation ~= '' then current, counted = unpack(call('HMGET', key, 'generation', 'counted')) end
  if current ~= generation then counted = counts_of_deleted()[generation] end
  if not counted then firsts[json] = (firsts[json] or 0) + 1 end
  if generation ~= '' and (not counted or revise(counted, decoded(json))) then
    if current == generation then
      call('HSET', key, 'counted', stamp .. json)
    else
      of_deleted[generation] = stamp .. json
      keep_count_of_deleted(generation, stamp .. json)
    end
  end
end

local counters = {}
for json, times in pairs(firsts) do
  local tally = decoded(json)
  add_samples(counters, tally, times)
  gain(tally, times)
end
for sample, amount in pairs(counters) do count(sample, amount) end
if next(gained) then add_to_history(request.namespace, gained, this_interval) end
for step, samples in pairs(by_step) do add_to_history(request.namespace, samples, this_interval, step) end
commit()
