-- A client closes: remove its keys, and wake its listener with an empty list.

write_even_when_full()
call('DEL', client_key(request.client), alive_key(request.client), batches_key(request.client), inbox_key(request.client))
call('RPUSH', inbox_key(request.client), packed_list({}))
call('PEXPIRE', inbox_key(request.client), 1000)
