"""The base of both clients: where to connect, and a session for this process that opens on first use."""

from __future__ import annotations

import os
import threading
import weakref
from typing import TYPE_CHECKING, Any

import msgspec

from rewardq.settings import Settings
from rewardq.store.address import Address

if TYPE_CHECKING:
    from rewardq.client.session import Session


class BaseClient:
    """A client can be pickled, forked and shared by threads. After closing, it connects again if it is used."""

    def __init__(self, url: str | None = None, *, namespace: str | None = None) -> None:
        given: dict[str, Any] = {name: value for name, value in (("url", url), ("namespace", namespace)) if value}
        self._settings = Settings(**{**msgspec.structs.asdict(Settings.from_environment()), **given})
        self._address = Address.parse(self._settings.url) if self._settings.url else None
        # By process id: a forked child has neither the parent's threads nor a usable copy of its lock.
        self._sessions: dict[int, Session] = {}
        self._locks: dict[int, threading.Lock] = {}
        weakref.finalize(self, _close, self._sessions)

    @property
    def url(self) -> str:
        """The URL in use, with which other processes can connect. Reading it starts the local cluster if need be."""
        return self._settings.url or str(self._session().address)

    @property
    def namespace(self) -> str:
        return self._settings.namespace

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._address or 'the local cluster'}, namespace {self.namespace}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._settings.url or None,), {"_settings": self._settings, "_address": self._address}

    def _open_session(self) -> Session | None:
        return self._sessions.get(os.getpid())

    def _session(self) -> Session:
        if session := self._open_session():
            return session
        from rewardq.client.session import Session  # loads redis, which would triple the time to import rewardq

        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if os.getpid() not in self._sessions:
                self._sessions[os.getpid()] = Session(self._address, self._settings)
            return self._sessions[os.getpid()]

    def _close(self) -> None:
        _close(self._sessions)


def _close(sessions: dict[int, Session]) -> None:
    if session := sessions.pop(os.getpid(), None):
        session.close()
