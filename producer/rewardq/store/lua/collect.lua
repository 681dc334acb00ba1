-- Read whatever results groups have. With a marked result in ARGV[2], then cancel: give it to the other entries.
-- Returns how many entries were cancelled, and each group's status from before that, or nil if it is unknown.

write_even_when_full()

local cancelled, statuses = 0, {}
for i, id in ipairs(request.groups) do
  local key = group_key(request.namespace, id)
  local format, generation, size = unpack(call('HMGET', key, 'format', 'generation', 'size'))
  statuses[i] = tonumber(format) == FORMAT and status(key, true)
  if statuses[i] and ARGV[2] then
    cancelled = cancelled + write_results(key, generation, range(0, tonumber(size)), function() return ARGV[2] end)
  end
end
deliver()
keep_written_keys()
return { cancelled, statuses }
