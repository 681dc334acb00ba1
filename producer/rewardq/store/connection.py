"""A connection to Redis on which every call has a time-out, and every failure is one sentence."""

from __future__ import annotations

import hashlib
import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib import resources
from typing import Any

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError, NoScriptError, OutOfMemoryError
from redis.retry import Retry
from redis.sentinel import Sentinel

from rewardq.errors import Overloaded, Unavailable
from rewardq.store.address import Address
from rewardq.store.records import FORMAT, QUEUES

log = logging.getLogger("rewardq")

OLDEST_REDIS = (6, 2)  # kombu needs ZADD GT
_TIMEOUT = 3.0
_SLOWEST_BYTES_PER_SECOND = 4_000_000
_TOO_LARGE_TO_REPEAT = 1_000_000  # should Redis not know a script by its digest yet


class _Refused(Unavailable):
    lasting = True


class Link:
    """Raises `Unavailable`, or `Overloaded` when Redis is full. It never retries: its callers know their deadlines."""

    def __init__(self, address: Address, *, timeout: float = _TIMEOUT) -> None:
        self.address = address
        self._redis = _client(address, timeout)

    def command(self, *words: str | bytes | float, size: int = 0) -> Any:
        """Send one command. `size` is how many bytes it moves, if that may need more than the usual time."""
        if size > _SLOWEST_BYTES_PER_SECOND * _TIMEOUT:
            patient = Link(self.address, timeout=_TIMEOUT + size / _SLOWEST_BYTES_PER_SECOND)
            try:
                return patient.command(*words)
            finally:
                patient.close()
        try:
            return self._redis.execute_command(*words)  # type: ignore[no-untyped-call]
        except NoScriptError:
            raise
        except OutOfMemoryError:
            raise self.full() from None
        except (redis.RedisError, OSError) as error:
            refused = _is_bad_login(error) or isinstance(error, NoPermissionError)
            raise (_Refused if refused else Unavailable)(self._explain(error)) from None

    def script(self, name: str, request: Mapping[str, Any], blobs: Iterable[bytes] = (), *, size: int = 0) -> Any:
        """Run `lua/NAME.lua`. It sees `request` as a table, and `blobs` from `ARGV[2]` on."""
        source, digest = _script(name)
        arguments: tuple[int | bytes, ...] = (0, msgspec.json.encode(request), *blobs)
        if size < _TOO_LARGE_TO_REPEAT:
            with suppress(NoScriptError):
                return self.command("EVALSHA", digest, *arguments, size=size)
        return self.command("EVAL", source, *arguments, size=size)

    def verify(self) -> None:
        """Raise unless this Redis answers and is recent enough, and warn if it may evict our records."""
        self.command("PING")
        try:
            info = self.command("INFO")
        except Unavailable:  # an ACL may forbid INFO
            return
        version = str(info.get("redis_version", "0"))
        if tuple(map(int, re.findall(r"\d+", version))) < OLDEST_REDIS:
            raise _Refused(f"Redis at {self.address} is version {version}, and rewardq needs 6.2 or later")
        if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
            log.warning(
                "Redis at %s has maxmemory-policy %s, so it may evict queued work and results; set it to noeviction",
                self.address,
                policy,
            )

    def greet(self) -> None:
        """`verify` for a server's start: a Redis that is down may just be starting, so only a refusal raises."""
        try:
            self.verify()
        except Unavailable as error:
            if error.lasting:
                raise
            log.warning("%s", error)

    def full(self) -> Overloaded:
        return Overloaded(f"Redis at {self.address} is full; raise its maxmemory, or submit less at once")

    def close(self) -> None:
        self._redis.connection_pool.disconnect()

    def _explain(self, error: Exception) -> str:
        where = f"Redis at {self.address}"
        if _is_bad_login(error):
            given = "refused the user name or password" if self.address.password else "needs a password"
            return f"{where} {given}; check the URL (redis://:PASSWORD@host:port/0)"
        if isinstance(error, redis.TimeoutError):
            return f"{where} does not answer; check the URL, and that the server is running and reachable"
        cause = " ".join(str(error).split()).rstrip(".")[:300]
        for secret in filter(None, (self.address.password, self.address.options.get("sentinel_password"))):
            cause = cause.replace(secret, "***")
        if isinstance(error, redis.ResponseError):
            return f"{where} refused a command ({cause})"
        cause = cause.rpartition(". ")[2]  # redis-py first repeats the address
        return f"cannot reach {where} ({cause}); check the URL, and that the server is running"


def _is_bad_login(error: Exception) -> bool:
    return isinstance(error, redis.AuthenticationError) or bool(
        re.search("WRONGPASS|NOAUTH|without any pass", str(error))
    )


def _client(address: Address, timeout: float) -> redis.Redis:
    common: dict[str, Any] = {
        "socket_timeout": timeout,
        "socket_connect_timeout": _TIMEOUT,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
    }
    login: dict[str, Any] = {"db": address.db, "username": address.username, "password": address.password, **common}
    if address.scheme == "unix":
        return redis.Redis(unix_socket_path=address.path, **login)
    if address.scheme == "sentinel":
        to_sentinels = {**common, "socket_timeout": 1, "password": address.options.get("sentinel_password")}
        sentinels = Sentinel(address.hosts, sentinel_kwargs=to_sentinels, **login)
        master: redis.Redis = sentinels.master_for(address.options["master_name"])
        return master
    host, port = address.hosts[0]
    return redis.Redis(host, port, ssl=address.scheme == "rediss", socket_keepalive=True, **login, **address.tls)


@cache
def _script(name: str) -> tuple[str, str]:
    folder = resources.files(__package__) / "lua"
    parts = ("lib/layout", "lib/groups", "lib/tasks", name)
    constants = f"local FORMAT, QUEUES = {FORMAT}, {{ {', '.join(map(repr, QUEUES))} }}"
    source = "\n".join([constants, *((folder / f"{part}.lua").read_text("utf-8") for part in parts)])
    return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
