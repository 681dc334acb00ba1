-- Store chunks of a large check, from number request.first on, ahead of the submission that will use it.
-- Returns how many chunks Redis has, so that an upload goes on from there whoever began it.

local key = check_key(request.check)
local stored = tonumber(call('HGET', key, 'chunks')) or 0
reserve_upload(request.check, request.length)
for i = 2, #ARGV do
  if request.first + i - 2 == stored then
    call('HSET', key, 'c' .. stored, ARGV[i], 'chunks', stored + 1)
    stored = stored + 1
  end
end
if stored == request.chunks then call('HSET', key, 'length', request.length) end
keep_at_least(key, UPLOAD_LIFETIME)
return stored
