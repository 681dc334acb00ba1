"""The only code that knows Redis keys. Internal: programs use the client.

A group's record is the truth, and a Celery message is a wake-up that may be lost or doubled. Every change is one Lua
script, so it is atomic, and every time in a record is Redis's own clock. `lua/lib/layout.lua` lists the keys.
"""
