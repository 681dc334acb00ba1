-- Store a large check ahead of the submission that will use it.

local key = check_key(request.check)
call('HSETNX', key, 'body', ARGV[2])
keep_at_least(key, request.retention)
