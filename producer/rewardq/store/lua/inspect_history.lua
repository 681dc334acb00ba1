-- Read only. Returns the fields and values of request.namespace's history: see history.lua.

return call('HGETALL', history_key(request.namespace))
