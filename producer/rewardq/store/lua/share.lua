-- Add final rewards to groups that several trainer processes score. See split_groups.py.

local function is_all_graded(key)
  local flat = call('HGETALL', key)
  for i = 2, #flat, 2 do
    if cjson.decode(flat[i]).reward == cjson.null then return false end
  end
  return true
end

for key, members in pairs(request.groups) do
  for member, reward in pairs(members) do call('HSET', key, member, reward) end
  if call('HLEN', key) >= request.sizes[key] and is_all_graded(key) then
    call('DEL', key)
  else
    call('PEXPIRE', key, request.lifetime)
  end
end
