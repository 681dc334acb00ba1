-- Give the marked result in ARGV[2] to the entries that have none, in the first of request.groups: {id, generation},
-- where an empty generation means any. The first group starts at request.start. With request.delete the groups are
-- then deleted, and with request.gathered they may be deleted for room.
-- Returns how many entries were cancelled, how many groups are finished with, and where the next one starts.

local entries_left = 4096

write_even_when_full()

local cancelled, finished, start = 0, 0, request.start
for _, group in ipairs(request.groups) do
  local key = group_key(request.namespace, group[1])
  local format, generation, size, done = unpack(call('HMGET', key, 'format', 'generation', 'size', 'done'))
  if tonumber(format) == GROUP_FORMAT and (group[2] == '' or group[2] == generation) then
    local length = done == size and 0 or math.min(size - start, entries_left)
    cancelled = cancelled + write_results(key, generation, range(start, length), function() return ARGV[2] end)
    entries_left, start = entries_left - length, start + length
    if done ~= size and start < tonumber(size) then break end
    if request.delete then forget_group(key) elseif request.gathered then mark_gathered(key) end
  end
  finished, start, entries_left = finished + 1, 0, entries_left - 32
  if entries_left <= 0 then break end
end
commit()
return { cancelled, finished, start }
