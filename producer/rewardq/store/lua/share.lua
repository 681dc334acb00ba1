-- Add final rewards to groups that several trainer processes score. See split_groups.py.

for key, members in pairs(request.groups) do
  for member, reward in pairs(members) do
    call('HSET', key, member, reward)
  end
  call('PEXPIRE', key, request.lifetime)
end
