-- Delete groups now. Whoever waits for an open one first gets it, with the marked result in ARGV[2] for what it lacks.

write_even_when_full()

for _, id in ipairs(request.groups) do
  local key = group_key(request.namespace, id)
  local format, generation, size, done = unpack(call('HMGET', key, 'format', 'generation', 'size', 'done'))
  if tonumber(format) == FORMAT then
    if done ~= size then write_results(key, generation, range(0, tonumber(size)), function() return ARGV[2] end) end
    drop_text(key)
    call('UNLINK', key)
  end
end
deliver()
keep_written_keys()
