"""Move a large check to and from Redis in chunks, so that no one request is large or holds Redis for long.

A check that every worker holds on its disk is not sent at all, if its client waits and so can still be asked for it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from rewardq.errors import Overloaded
from rewardq.store.connection import Link
from rewardq.store.records import Task, check_key

# Part of the stored format: an upload can be continued by another client. It leaves room for Redis's own header.
_CHUNK_BYTES = 256 * 1024 - 16
_HOLDERS_MILLISECONDS = 7 * 86_400_000


def upload(link: Link, caller: Mapping[str, Any], digest: str, body: bytes) -> Iterator[None]:
    """Send the chunks that Redis lacks, yielding after each round trip."""
    chunks = _chunk_count(len(body))
    request = {**caller, "check": digest, "length": len(body), "chunks": chunks}
    stored = link.script("upload", request | {"first": 0})
    while stored < chunks:
        numbers = range(stored, min(stored + _per_request(link), chunks))
        blobs = [body[number * _CHUNK_BYTES : (number + 1) * _CHUNK_BYTES] for number in numbers]
        stored = link.script("upload", request | {"first": stored}, blobs)
        yield


def stored_length(link: Link, digest: str) -> int:
    """The bytes of a check, or 0 if Redis does not have it."""
    key = check_key(digest)
    return int(link.command("HSTRLEN", key, "body") or link.command("HGET", key, "length") or 0)


def fetch(link: Link, digest: str, length: int) -> bytes | None:
    """The check, or None if Redis no longer has it."""
    fields = [f"c{number}" for number in range(_chunk_count(length))]
    chunks: list[bytes] = []
    while some := fields[len(chunks) : len(chunks) + _per_request(link)]:
        chunks += link.command("HMGET", check_key(digest), *some)
        if not chunks[-1]:  # a small check is in one piece, and so is one that a released client uploaded
            whole: bytes | None = link.command("HGET", check_key(digest), "body")
            return whole
    return b"".join(chunks) or None


def add_holder(link: Link, digest: str, worker: str) -> None:
    key = _holders_key(digest)
    with suppress(Overloaded):  # the check is then only sent again
        link.transaction([("HSET", key, worker, 1), ("PEXPIRE", key, _HOLDERS_MILLISECONDS)])


def forget_holders(link: Link, digests: Iterable[str]) -> None:
    if keys := list(map(_holders_key, digests)):
        link.command("DEL", *keys)


def recall(link: Link, task: Task) -> bool:
    """End a leased task, and have its groups submitted again with their check. False if no client would do that."""
    return bool(link.script("recall", {"task": task.id, "lease": task.lease, "check": task.slices[0].check}))


def _holders_key(digest: str) -> str:
    return f"rewardq:holders:{digest}"


def _chunk_count(length: int) -> int:
    return -(-length // _CHUNK_BYTES)


def _per_request(link: Link) -> int:
    return max(1, link.request_bytes // _CHUNK_BYTES)
