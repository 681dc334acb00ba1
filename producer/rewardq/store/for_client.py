"""The client's side of the store: submit groups, hear of their results, cancel them."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Sequence
from enum import Enum
from typing import Any

from rewardq import limits, wire
from rewardq.results import Result
from rewardq.settings import Settings
from rewardq.store.batching import Part, StoredCheck, plan_tasks
from rewardq.store.connection import Link
from rewardq.store.records import SMALL_CHECK_BYTES, Status, encode_result, token

_SILENT_WORKER_MS = 5000


class Refusal(Enum):
    CONFLICT = b"conflict"
    OVERLOADED = b"overloaded"
    OTHER_FORMAT = b"format"
    CHECK_MISSING = b"check"


class ClientStore:
    """One client's view of one namespace."""

    def __init__(self, link: Link, settings: Settings) -> None:
        self.link = link
        self._id = token()
        self._caller = {
            "client": self._id,
            "namespace": settings.namespace,
            "retention": round(settings.retention * 1000),
            "max_pending": round(settings.max_pending_mb * limits.MIB),
        }

    def submit(self, parts: Sequence[Part]) -> list[Status | Refusal]:
        """Record the parts and watch their groups. Safe to repeat when the reply was lost."""
        outcomes = self._submit(parts)
        again = [place for place, outcome in enumerate(outcomes) if outcome is Refusal.CHECK_MISSING]
        if again:
            for check in {parts[place].check.digest: parts[place].check for place in again}.values():
                self._upload(check)
            for place, outcome in zip(again, self._submit([parts[place] for place in again]), strict=True):
                outcomes[place] = outcome
        return outcomes

    def watch(self, ids: Sequence[str], awaited: Collection[str]) -> list[Status | Refusal | None]:
        """Ask to hear when these groups finish. Those `awaited` are also kept from expiring. None is an unknown id."""
        request = {**self._caller, "groups": ids, "awaited": dict.fromkeys(awaited, True)}
        return [reply and _outcome(reply) for reply in self.link.script("watch", request)]

    def collect(self, ids: Sequence[str], *, cancel_with: Result | None = None) -> tuple[int, list[Status | None]]:
        """What the groups have so far, and how many entries then got `cancel_with` for want of a result."""
        blobs = [encode_result(cancel_with)] if cancel_with else []
        cancelled, replies = self.link.script("collect", {**self._caller, "groups": ids}, blobs)
        return cancelled, [reply and wire.decode_record(reply, Status) for reply in replies]

    def forget(self, ids: Sequence[str], cancel_with: Result) -> None:
        self.link.script("forget", {**self._caller, "groups": ids}, [encode_result(cancel_with)])

    def pulse(self) -> tuple[bool, set[str]]:
        """Whether Redis remembers the last pulse, and so all before it; and the queues that no live worker serves."""
        remembered, unserved = self.link.script("client_heartbeat", {**self._caller, "silence": _SILENT_WORKER_MS})
        return bool(remembered), {queue.decode() for queue in unserved}

    def next_finished(self, seconds: int) -> list[Status]:
        """Wait for watched groups to finish. Another thread may call this while the rest are in use."""
        if (reply := self.link.command("BLPOP", self._inbox, seconds)) is None:
            return []
        return wire.decode_record(reply[1], list[Status])

    def interrupt(self) -> None:
        """Make a waiting `next_finished` return now, and remove this client's keys."""
        self.link.script("leave", self._caller)

    @property
    def _inbox(self) -> str:
        return f"rewardq:inbox:{self._id}"

    def _upload(self, check: StoredCheck) -> None:
        self.link.script("upload", {**self._caller, "check": check.digest}, [check.body], size=len(check.body))

    def _submit(self, parts: Sequence[Part]) -> list[Status | Refusal]:
        blobs: list[bytes] = []
        small_checks: dict[str, int] = {}
        described = []
        for part in parts:
            check = part.check
            if len(check.body) <= SMALL_CHECK_BYTES and check.digest not in small_checks:
                small_checks[check.digest] = len(blobs) + 2
                blobs.append(check.body)
            described.append(
                {
                    "group": part.group,
                    "generation": part.generation,
                    "size": part.size,
                    "start": part.start,
                    "count": len(part.texts),
                    "check": check.digest,
                    "queue": check.queue,
                    "replace": part.replace,
                    "restoring": part.restoring,
                    "at": len(blobs) + 2,
                }
            )
            texts = list(map(wire.encode_text, part.texts))
            blobs.append(b"".join([hashlib.sha256(text).digest()[:16] for text in texts]))
            blobs.extend(texts)
        request = {**self._caller, "parts": described, "checks": small_checks, "tasks": plan_tasks(parts)}
        replies = self.link.script("submit", request, blobs, size=sum(map(len, blobs)))
        if replies is None:
            raise self.link.full()
        return [_outcome(reply) for reply in replies]


def _outcome(reply: Any) -> Status | Refusal:
    return Refusal(reply[0]) if isinstance(reply, list) else wire.decode_record(reply, Status)
