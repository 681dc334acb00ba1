"""Accept only as many connections as there are descriptors for, and close those on which we wait too long."""

from __future__ import annotations

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import uvicorn
from starlette.types import Scope
from uvicorn.protocols.http.h11_impl import H11Protocol

from rewardq.limits import MIB
from rewardq.local.peers import is_own_user

log = logging.getLogger("rewardq")

IDLE_SECONDS = 75
"""Longer than aiohttp keeps an idle connection, so that we do not close one that a trainer is about to use."""
_FIRST_REQUEST_SECONDS = 60.0
"""A busy trainer may open thousands of connections before it writes to the first."""
_SECONDS_WHEN_SHORT = 3.0
"""The longest wait for a caller while descriptors or memory are short."""
_MOST_UNREAD_BYTES = 128 * MIB
_SWEEP_SECONDS = 0.5
_OWN_DESCRIPTORS = 64
_SPARE_CONNECTIONS = 64
"""For health checks and refusals."""
# Every HTTP/1.1 client must pass over an interim reply. Python's own does so only for this one, and Go's for five.
_INTERIM_REPLY, _MOST_INTERIM_REPLIES = b"HTTP/1.1 100 Continue\r\n\r\n", 5
_INTERIM_SECONDS = 15.0


class Connection(H11Protocol):
    """uvicorn's HTTP/1.1, with a clock that runs whenever it is the caller's turn."""

    def __init__(self, pool: Connections, server: uvicorn.Server) -> None:
        super().__init__(server.config, server.server_state, {**server.lifespan.state, "connection": self})
        self.pool = pool
        self.unread_bytes = 0
        """About how much the reply that is being sent holds in memory."""
        self.wait_for_caller(_FIRST_REQUEST_SECONDS)

    @staticmethod
    def of(scope: Scope) -> Connection:
        connection: Connection = scope["state"]["connection"]
        return connection

    @cached_property
    def is_own_user(self) -> bool:
        return is_own_user(self.transport.get_extra_info("socket"))

    def wait_for_caller(self, seconds: float | None) -> None:
        """Start the clock again, or with None stop it."""
        self.allowed_seconds, self.waited = seconds, 0.0

    @contextmanager
    def reassuring(self) -> Iterator[None]:
        """Send interim replies meanwhile, which restart a client's time-out for reading and leave the status open."""

        def send() -> None:
            if not self.transport.is_closing():
                self.transport.write(_INTERIM_REPLY)

        count = _MOST_INTERIM_REPLIES if self.scope["http_version"] == "1.1" else 0
        timers = [self.loop.call_later(_INTERIM_SECONDS * (number + 1), send) for number in range(count)]
        try:
            yield
        finally:
            for timer in timers:
                timer.cancel()

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.pool.open.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.pool.open.discard(self)
        self.pool.room.release()


class Connections:
    """All of a server's connections. asyncio's own accepting would use up the descriptors, and log each failure."""

    def __init__(self, descriptors: int) -> None:
        self._capacity = max(descriptors - _OWN_DESCRIPTORS, 2)
        self.most_requests = self._capacity - min(_SPARE_CONNECTIONS, self._capacity // 2)
        self.open: set[Connection] = set()
        self.room = asyncio.Semaphore(self._capacity)

    @property
    def are_crowded(self) -> bool:
        return len(self.open) > self._capacity // 2

    async def accept(self, listener: socket.socket, server: uvicorn.Server) -> None:
        loop, starting = asyncio.get_running_loop(), set()
        listener.setblocking(False)
        while True:
            await self.room.acquire()
            try:
                accepted, _ = await loop.sock_accept(listener)
            except OSError as error:
                self.room.release()
                log.warning("cannot accept a connection: %s", error.strerror)
                await asyncio.sleep(0.1)
            else:
                starting.add(task := loop.create_task(self._start(accepted, server)))
                task.add_done_callback(starting.discard)

    async def sweep(self) -> None:
        """Time is counted in sweeps, so that a delay of our own is not held against a caller."""
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            waiting = [(each, each.allowed_seconds) for each in self.open if each.allowed_seconds is not None]
            unread, crowded = sum(each.unread_bytes for each, _ in waiting), self.are_crowded
            for connection, allowed_seconds in waiting:
                connection.waited += _SWEEP_SECONDS
                is_short = crowded or (connection.unread_bytes and unread > _MOST_UNREAD_BYTES)
                if connection.waited > (min(allowed_seconds, _SECONDS_WHEN_SHORT) if is_short else allowed_seconds):
                    unread -= connection.unread_bytes
                    connection.transport.abort()

    async def _start(self, accepted: socket.socket, server: uvicorn.Server) -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(partial(Connection, self, server), accepted)
        except OSError:  # the caller has already gone
            self.room.release()
            accepted.close()
