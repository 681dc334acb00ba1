"""A Redis database as JSON, which unlike a dump loads into a server of any version."""

_HOUR_MS = 3_600_000


def save(redis):
    """{key: [type, content]}, with bytes as Latin-1 text."""
    read = {
        b"hash": lambda key: [part for pair in redis.hgetall(key).items() for part in pair],
        b"list": lambda key: redis.lrange(key, 0, -1),
        b"zset": lambda key: [
            part for member, score in redis.zrange(key, 0, -1, withscores=True) for part in (b"%r" % score, member)
        ],
    }
    types = {key: redis.type(key) for key in sorted(redis.keys())}
    return {
        key.decode(): [kind.decode(), [part.decode("latin-1") for part in read[kind](key)]]
        for key, kind in types.items()
        if kind in read
    }


def load(redis, snapshot):
    commands = {"hash": "HSET", "list": "RPUSH", "zset": "ZADD"}
    for key, (kind, content) in snapshot.items():
        redis.execute_command(commands[kind], key, *(part.encode("latin-1") for part in content))
        redis.pexpire(key, _HOUR_MS)
