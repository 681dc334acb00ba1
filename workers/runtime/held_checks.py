"""Keep large checks on the worker's disk, so that a later step with the same tests need not send them again."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path

from rewardq.limits import MIB
from rewardq.settings import Settings
from rewardq.store import large_checks
from rewardq.store.batching import digest_of
from rewardq.store.connection import Link
from rewardq.store.records import token
from workers.code.build import cache

_FOLDER = "checks"
# Programs need the disk more.
_LEAST_FREE_BYTES = 1024 * MIB


class HeldChecks:
    """Redis is told which checks this worker holds. That can become untrue, as the cache may be removed at any time."""

    def __init__(self, link: Link, worker: str, settings: Settings) -> None:
        self._link, self._worker, self._budget = link, worker, round(settings.check_cache_mb * MIB)
        self._parent = Path(settings.check_cache) if settings.check_cache else None

    def fetch(self, digest: str, length: int) -> bytes | None:
        """A large check, from the disk or else from Redis. None if neither has it."""
        body = self._read(digest)
        if body is None and (body := large_checks.fetch(self._link, digest, length)) is not None:
            with suppress(OSError):
                self._write(digest, body)
        if self._touch(digest):
            large_checks.add_holder(self._link, digest, self._worker)
        return body

    def _touch(self, digest: str) -> bool:
        """Mark a check as just used, and return whether it is here."""
        with suppress(OSError):
            os.utime(self._path(digest))
            return self._budget > 0
        return False

    def _read(self, digest: str) -> bytes | None:
        with suppress(OSError):
            body = (self._path(digest)).read_bytes()
            if digest_of(body) == digest:
                return body
            cache.remove(self._path(digest))
        return None

    def _write(self, digest: str, body: bytes) -> None:
        folder = cache.folder(_FOLDER, self._parent)
        if len(body) > min(self._budget, shutil.disk_usage(folder).free - _LEAST_FREE_BYTES):
            return
        before = {path.name for path in folder.iterdir()}
        cache.trim(folder, self._budget - len(body), lambda status: status.st_size)
        large_checks.forget_holders(self._link, before - {path.name for path in folder.iterdir()})
        draft = folder / token()
        try:
            draft.write_bytes(body)
            draft.replace(self._path(digest))
        finally:
            cache.remove(draft)

    def _path(self, digest: str) -> Path:
        # A digest comes from Redis, and must not lead out of the folder.
        return cache.folder(_FOLDER, self._parent) / Path(digest).name
