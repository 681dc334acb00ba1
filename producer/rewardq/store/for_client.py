"""The client's side of the store: submit groups, hear of their results, cancel them."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple

from msgspec.structs import replace

from rewardq import limits, wire
from rewardq._version import __version__
from rewardq.results import Result
from rewardq.settings import Settings
from rewardq.store import large_checks, long_texts
from rewardq.store.batching import Part, StoredCheck, part_id, plan_tasks
from rewardq.store.connection import Link, Refused
from rewardq.store.constants import SMALL_CHECK_BYTES
from rewardq.store.keys import ALIVE_PREFIX, INBOX_PREFIX, glob_literal
from rewardq.store.receipts import Receipt
from rewardq.store.records import Status
from rewardq.store.stored_results import encode_result, expanded
from rewardq.store.tokens import token

_GROUPS_PER_REQUEST = 512


class Refusal(Enum):
    """Why Redis did not take a part, or does not show a group."""

    CONFLICT = b"conflict"
    OTHER_FORMAT = b"format"
    CHECK_MISSING = b"check"
    """Room is reserved for the part's check: upload it, and submit the part again."""
    TOO_MUCH_PENDING = b"overloaded"
    TOO_MUCH_UNGATHERED = b"ungathered"
    REDIS_FULL = b"full"
    CHECK_TOO_LARGE = b"too_large"


class GroupRef(NamedTuple):
    id: str
    generation: str = ""
    """Empty for whichever generation has the id."""


class ClientStore:
    """One client's view of one namespace. Each call, or each step of a generator, is one or two round trips."""

    def __init__(self, link: Link, settings: Settings) -> None:
        self.link = link
        self._id = token()
        self._dead_after = round(settings.dead_after * 1000)
        self._caller = {
            "client": self._id,
            "namespace": settings.namespace,
            "retention": round(settings.retention * 1000),
            "max_pending": round(settings.max_pending_mb * limits.MIB),
            "max_results": round(settings.results_mb * limits.MIB),
            "dead_after": self._dead_after,
            "version": __version__,
        }

    def upload(self, check: StoredCheck) -> Iterator[None]:
        return large_checks.upload(self.link, self._caller, check.digest, check.body)

    def watch(self, ids: Sequence[str], awaited: Collection[str]) -> list[Status | Refusal | None]:
        """Ask for news of these groups. Those `awaited` are also kept from expiring. None is an unknown id."""
        request = {**self._caller, "groups": ids, "awaited": dict.fromkeys(awaited, True)}
        return [reply and _outcome(reply) for reply in self.link.script("watch", request)]

    def read(self, ids: Sequence[str]) -> Iterator[dict[str, Status | None]]:
        """Yield the groups whose last page each round trip brings, with the results that they have so far."""
        place, begun = 0, None
        while place < len(ids):
            some = ids[place : place + _GROUPS_PER_REQUEST]
            request = {"groups": some, "start": len(begun.results) if begun else 0, "bytes": self.link.request_bytes}
            finished: dict[str, Status | None] = {}
            for id_, reply in zip(some, self.link.script("read", self._caller | request), strict=False):
                status, earlier, begun = reply and _status(reply), begun, None
                if status and earlier:
                    if (status.generation, status.revision) != (earlier.generation, earlier.revision):
                        break  # it has changed between two pages, so start it again
                    status = replace(status, results=earlier.results + status.results, done=earlier.done)
                if status and len(status.results) < status.size:
                    begun = status
                    break
                finished[id_], place = status, place + 1
            yield finished

    def with_parts(self, ids: Sequence[str]) -> list[str]:
        """The ids, and those of the groups that hold the parts of any combined groups among them."""
        found, number = list(ids), 1
        while ids:
            whole_of = {part_id(id_, number): id_ for id_ in ids}
            parts = [part for page in self.read(list(whole_of)) for part, status in page.items() if status]
            found, ids, number = found + parts, [whole_of[part] for part in parts], number + 1
        return found

    def acknowledge(self, groups: Sequence[GroupRef]) -> bool:
        """Say that callers have had these groups' results. Returns whether more must be freed, by calling again."""
        return bool(self.link.script("acknowledge", {**self._caller, "groups": groups}))

    def count(self, batch: str, receipts: Sequence[Receipt]) -> None:
        """Add what callers were given to the figures. Repeating the latest `batch` does nothing."""
        self.link.script("count", {**self._caller, "batch": batch, "receipts": receipts})

    def cancel(
        self, groups: Sequence[GroupRef], result: Result, *, delete: bool = False, gathered: bool = False
    ) -> Iterator[int]:
        """Give `result` to the entries that have none, yielding how many those were in each round trip.

        The groups are then deleted, or with `gathered` may be deleted when room is needed.
        """
        place = start = 0
        while place < len(groups):
            some = groups[place : place + _GROUPS_PER_REQUEST]
            request = {**self._caller, "groups": some, "start": start, "delete": delete, "gathered": gathered}
            cancelled, finished, start = self.link.script("cancel", request, [encode_result(result)])
            place += finished
            yield cancelled

    def drop_cancelled(self) -> Iterator[None]:
        """Take cancelled groups' tasks out of the queues before their turn. Yields between round trips."""
        while self.link.script("drop_cancelled", self._caller):
            yield

    def note_missed(self, groups: Sequence[tuple[GroupRef, str, str]]) -> None:
        """List groups, each with an outcome and a detail, among the failures if they still lack a result."""
        latest = [(*group, outcome, detail) for group, outcome, detail in groups[-_GROUPS_PER_REQUEST:]]
        self.link.script("missed_deadline", {**self._caller, "groups": latest})

    def unfinished_ids(self) -> list[str]:
        """The namespace's groups that are open, or whose results no caller has had."""
        ids: list[bytes] = []
        for ungathered in (False, True):
            request, cursor = {"pattern": glob_literal(str(self._caller["namespace"])), "ungathered": ungathered}, b""
            while cursor != b"0":
                cursor, some = self.link.script("list_groups", request | {"cursor": cursor.decode() or "0"})
                ids += some
        return [id_.decode() for id_ in dict.fromkeys(ids)]

    def require_same_version(self) -> None:
        """Raise `Refused` if a live worker has another version than this client. So does each heartbeat."""
        _refuse_other_version(self.link.script("inspect_versions", self._caller))

    def heartbeat(self) -> tuple[bool, set[str]]:
        """Whether Redis remembers the last heartbeat, and so all before it; and the queues that no worker serves."""
        remembered, unserved, other = self.link.script("client_heartbeat", self._caller)
        _refuse_other_version(other)
        return bool(remembered), {queue.decode() for queue in unserved}

    def stay_alive(self) -> None:
        """Stand in for a heartbeat, from another thread, while a long request holds up the usual one."""
        self.link.command("PEXPIRE", ALIVE_PREFIX + self._id, self._dead_after)

    def news(self, seconds: int) -> list[Status]:
        """Wait for watched groups to finish or be replaced. Another thread may call this while the rest are in use."""
        if (reply := self.link.command("BLPOP", INBOX_PREFIX + self._id, seconds)) is None:
            return []
        return list(map(_expanded, wire.decode_record(reply[1], list[Status])))

    def leave(self) -> None:
        """Remove this client's keys, and make a waiting `news` return now."""
        self.link.script("leave", self._caller)

    def submit(self, parts: Sequence[Part]) -> list[Status | Refusal]:
        """Record the parts and watch their groups. Safe to repeat when the reply was lost."""
        blobs: list[bytes] = []
        small_checks: dict[str, int] = {}
        described, bundles = [], []
        for part in parts:
            check, texts = part.check, list(map(wire.encode_text, part.texts))
            stored, bundle = long_texts.split(texts, part.start, part.size)
            if bundle:
                bundles.append(bundle)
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
                    "check_bytes": len(check.body),
                    "queue": check.queue,
                    "replace": part.replace,
                    "restoring": part.restoring,
                    "owned": part.owned,
                    "anonymous": part.anonymous,
                    "counted_as": part.counted_as,
                    "interactive": check.interactive,
                    "at": len(blobs) + 2,
                    **({"bundle": bundle.described()} if bundle else {}),
                }
            )
            blobs.append(b"".join([hashlib.sha256(text).digest()[:16] for text in texts]))
            blobs.extend(stored)
        long_texts.write(self.link, bundles)
        request = {**self._caller, "parts": described, "checks": small_checks, "tasks": plan_tasks(parts)}
        replies = self.link.script("submit", request, blobs)
        return [Refusal.REDIS_FULL] * len(parts) if replies is None else list(map(_outcome, replies))


def _refuse_other_version(worker: list[bytes] | None) -> None:
    if worker:
        name, version = (ascii(word.decode(errors="replace"))[1:-1] for word in worker)
        raise Refused(
            f"the worker {name} runs rewardq {version}, and this client {__version__}",
            remedy="upgrade clients and workers together",
        )


def _outcome(reply: Any) -> Status | Refusal:
    return Refusal(reply[0]) if isinstance(reply, list) else _status(reply)


def _status(reply: bytes) -> Status:
    return _expanded(wire.decode_record(reply, Status))


def _expanded(status: Status) -> Status:
    status.results[:] = [result and expanded(result) for result in status.results]
    return status
