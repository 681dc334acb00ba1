-- Read only. One step of a scan for the groups of the namespace that the glob request.pattern matches: the open ones, or
-- with request.ungathered those whose results no caller has had. Returns the next cursor, and their ids.

local step = call('ZSCAN', request.ungathered and UNGATHERED or OPEN, request.cursor,
  'MATCH', group_key(request.pattern, '*'), 'COUNT', 2000)
local ids = {}
for i = 1, #step[2], 2 do ids[#ids + 1] = select(2, namespace_and_id(step[2][i])) end
return { step[1], ids }
