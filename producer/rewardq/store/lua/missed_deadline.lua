-- Note the groups that lacked a result when a caller stopped waiting. request.groups: {id, generation, outcome, detail},
-- where an empty generation means any. These have a list of their own, so that a step of them hides no other failure.

local REMEMBERED = 200
local may_search = 4096

write_even_when_full()

for _, group in ipairs(request.groups) do
  local key = group_key(request.namespace, group[1])
  local generation, size, done, revision, noted =
    unpack(call('HMGET', key, 'generation', 'size', 'done', 'revision', 'missed'))
  -- A caller that polls is noted once.
  if generation and (group[2] == '' or group[2] == generation) and done ~= size and noted ~= revision then
    local first = 0
    while may_search > 0 and call('HEXISTS', key, 'r' .. first) == 1 do first, may_search = first + 1, may_search - 1 end
    call('HSET', key, 'missed', revision)
    call('LPUSH', MISSED, cjson.encode({
      namespace = request.namespace, group = group[1], index = first, completions = size - done, kind = '',
      outcome = group[3], detail = group[4], time = now,
    }))
  end
end
call('LTRIM', MISSED, 0, REMEMBERED - 1)
call('PEXPIRE', MISSED, HOUR)
