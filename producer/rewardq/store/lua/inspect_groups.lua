-- Read only. One step of a scan of the open groups, or with request.scored of the scored ones whose text is kept, for
-- those whose namespace and id match the globs request.namespace and request.group.
-- Returns the next cursor, and JSON for at most request.most groups: see GroupSummary in inspection_records.py.

local SCAN_STEP = 2000

local step = call('ZSCAN', request.scored and KEPT or OPEN, request.cursor,
  'MATCH', group_key(request.namespace, request.group), 'COUNT', SCAN_STEP)
local groups = {}
for i = 1, #step[2], 2 do
  if #groups == request.most then break end
  local key = step[2][i]
  local format, size, done, queue, created = unpack(call('HMGET', key, 'format', 'size', 'done', 'queue', 'created'))
  if tonumber(format) == FORMAT then
    local namespace, id = namespace_and_id(key)
    groups[#groups + 1] = cjson.encode({
      namespace = namespace, id = id, size = tonumber(size), done = tonumber(done), queue = queue,
      seconds = math.max(0, now - created) / 1000,
    })
  end
end
return { step[1], groups }
