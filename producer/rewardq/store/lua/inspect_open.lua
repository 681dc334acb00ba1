-- Read only. One step of a scan of the open groups. Returns the next cursor, and for each group its namespace, its id
-- and how many of the completions that were submitted have no result.

local step, groups = call('ZSCAN', OPEN, request.cursor, 'COUNT', 2000), {}
for i = 1, #step[2], 2 do
  local size, submitted, done = unpack(call('HMGET', step[2][i], 'size', 'submitted', 'done'))
  if size ~= done then
    local namespace, id = namespace_and_id(step[2][i])
    groups[#groups + 1] = { namespace, id, math.max(0, (submitted or size) - done) }
  end
end
return { step[1], cjson.encode(groups) }
