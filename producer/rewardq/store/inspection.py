"""The store as operators see it. It only reads, and no one call holds Redis for long however much is stored."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from rewardq import blame, limits, wire
from rewardq.checks import Check
from rewardq.checks.combined import Outline
from rewardq.errors import InvalidInput, UnknownGroup
from rewardq.store import large_checks
from rewardq.store.batching import part_id
from rewardq.store.connection import Link
from rewardq.store.constants import FORMAT, GROUP_FORMAT, QUEUES
from rewardq.store.inspection_groups import open_groups, scored_groups
from rewardq.store.inspection_namespaces import namespace_states
from rewardq.store.inspection_records import (
    SERVICE,
    Entry,
    GroupPage,
    GroupSummary,
    NamespaceState,
    Overview,
    QueueState,
    RecentIncident,
    Running,
    WorkerState,
    listed_under,
)
from rewardq.store.keys import TASKS
from rewardq.store.search import Search
from rewardq.store.stored_results import decode_result

PAGE_ENTRIES = 256
LISTED_GROUPS = 1000


class Inspector:
    """Reads the store. A `namespace` of None means all of them. A `search` is the text of a `Search`."""

    def __init__(self, link: Link) -> None:
        self.link = link

    def overview(self, namespace: str | None = None, search: str = "") -> Overview:
        """The state of the cluster. The filters narrow only `running` and `incidents`."""
        now, queues, still_open, totals, counters, failed, missed = self.link.script("inspect_queues", {})
        workers, running = self.workers(), self.running()
        incidents = [
            msgspec.convert(fields | {"seconds_ago": max(0, now - fields["time"]) / 1000}, RecentIncident)
            for fields in map(msgspec.json.decode, failed + missed)
        ]
        incidents.sort(key=lambda each: each.seconds_ago)
        finds = Search.of(search).finds
        totals, calls = _numbers(totals), Counter(task.worker for task in running if task.waits)
        return Overview(
            queues=[_queue(name, queues, workers, running) for name in QUEUES],
            service=_queue(SERVICE, queues, workers, running),
            workers=[
                replace(each, running=max(0, each.running - calls[each.id]), calls=calls[each.id]) for each in workers
            ],
            running=self.running(namespace, search) if namespace or search else running,
            incidents=[each for each in incidents if namespace in (None, each.namespace) and finds(each.group)],
            open_groups=still_open,
            open_bytes=round(sum(size for name, size in totals.items() if name.startswith("open:"))),
            kept_bytes=round(totals.get("kept", 0)),
            result_bytes=round(
                sum(size for name, size in totals.items() if name.startswith(("ungathered:", "gathered")))
            ),
            counters=_numbers(counters),
        )

    def workers(self) -> list[WorkerState]:
        workers = [_worker(*reply) for reply in self.link.script("inspect_workers", {})]
        return sorted(workers, key=lambda worker: (worker.alive, worker.name))

    def namespaces(self) -> list[NamespaceState]:
        """Those that have work, or had some in the last hour. The busiest come first."""
        return namespace_states(self.link, self.running())

    def running(self, namespace: str | None = None, search: str = "", *, group: str | None = None) -> list[Running]:
        """The leased tasks, the oldest first. A completion's label finds the task that has it, and names it alone."""
        replies = self.link.script("inspect_running", _filters(namespace, search, group))
        tasks, wanted = [], Search.of(search)
        for task in (msgspec.json.decode(reply, type=Running) for reply in replies):
            if (index := wanted.index_in(task.group)) is None:
                tasks.append(task)
            elif index in task.indexes:
                tasks.append(replace(task, indexes=[index]))
        return sorted(tasks, key=lambda each: (-each.seconds, each.task))

    def is_waiting(self, task: str) -> bool:
        """Whether the task with this id exists, and no worker holds it."""
        stored = self.link.command("HGET", TASKS, task)
        return stored is not None and "lease" not in msgspec.json.decode(stored)

    def groups(
        self,
        namespace: str | None = None,
        search: str = "",
        *,
        group: str | None = None,
        scored: bool = False,
        most: int = LISTED_GROUPS,
    ) -> list[GroupSummary]:
        """Open groups, each namespace's oldest in turn; or scored ones, newest first. `group` is a whole id."""
        return (scored_groups if scored else open_groups)(self.link, _filters(namespace, search, group), most)

    def group(self, namespace: str, group: str, start: int = 0, count: int = PAGE_ENTRIES) -> GroupPage:
        """Up to `count` entries, without their texts. Raises `UnknownGroup`."""
        return self._page(namespace, group, start, count, texts=False)

    def whole_group(self, namespace: str, group: str) -> GroupPage:
        """All the entries, without their texts, in as many round trips as that takes."""
        return self._as_given(self._stored_range(namespace, group, 0, limits.GROUP_SIZE))

    def entry(self, namespace: str, group: str, index: int) -> Entry:
        """One entry, with its text if that is still kept."""
        return self._page(namespace, group, index, 1, texts=True).entries[0]

    def check(self, entry: Entry, *, most_bytes: int = limits.CHECK_BYTES) -> Check | int | None:
        """The entry's check; or its length, if that is over `most_bytes`; or None if it is no longer kept."""
        length = large_checks.stored_length(self.link, entry.check_digest or "")
        if length > most_bytes:
            return length
        body = large_checks.fetch(self.link, entry.check_digest or "", length)
        return wire.decode_check(body) if body else None

    def _page(self, namespace: str, group: str, start: int, count: int, *, texts: bool) -> GroupPage:
        return self._as_given(self._stored_page(namespace, group, start, count, texts=texts))

    def _as_given(self, page: GroupPage) -> GroupPage:
        """The page with the results that a client gives: each in the light of its group, and with parts folded."""
        if outline := next(filter(None, map(Outline.in_result, page.results)), None):
            with suppress(UnknownGroup):  # a part has been deleted for room
                return self._folded(page, outline)
        if not any(map(blame.made_scorer_fail, page.results)):
            return page
        whole = page if len(page.entries) == page.size else self._stored_range(page.namespace, page.id, 0, page.size)
        indexes = (entry.index for entry in whole.entries if entry.result)
        given = dict(zip(indexes, blame.in_group(whole.results), strict=True))
        return replace(
            page, entries=[replace(each, result=each.result and given.get(each.index)) for each in page.entries]
        )

    def _folded(self, page: GroupPage, outline: Outline) -> GroupPage:
        span = page.entries[0].index, page.entries[-1].index + 1
        ids = [part_id(page.id, at + 1) for at in range(len(outline.names))]
        parts = [self._as_given(self._stored_range(page.namespace, id_, *span)) for id_ in ids]
        entries = []
        for entry, *its in zip(page.entries, *(part.entries for part in parts), strict=False):
            if unscored := next((each for each in its if not each.result), None):
                entries.append(replace(entry, state=unscored.state, result=None, running=unscored.running))
            else:
                entries.append(replace(entry, result=outline.fold([each.result for each in its if each.result])))
        return replace(page, entries=entries, done=min(part.done for part in parts))

    def _stored_range(self, namespace: str, group: str, start: int, stop: int) -> GroupPage:
        entries: list[Entry] = []
        while True:
            page = self._stored_page(namespace, group, start, min(PAGE_ENTRIES, stop - start), texts=False)
            entries += page.entries
            if (start := page.next_start or stop) >= stop:
                return replace(page, entries=entries)

    def _stored_page(self, namespace: str, group: str, start: int, count: int, *, texts: bool) -> GroupPage:
        in_range = 0 <= start < limits.GROUP_SIZE
        request = {"start": start if in_range else 0, "count": count if in_range else 0, "texts": texts}
        reply = self.link.script("inspect_entries", request | {"namespace": _name(namespace), "group": _name(group)})
        if reply is None:
            raise self._unknown(namespace, group)
        if reply[0] != GROUP_FORMAT:
            raise InvalidInput(f"group {group!r} has format version {reply[0]}, and this rewardq reads {GROUP_FORMAT}")
        _, size, done, queue, age, entries = reply
        if not entries:
            raise InvalidInput(f"group {group!r} has no completion {start}: its indexes are 0 to {size - 1}")
        running = self.running(namespace, group=group) if done < size else []
        tasks = {index: task for task in running for index in task.indexes}
        return GroupPage(
            namespace=namespace,
            id=group,
            size=size,
            done=done,
            queue=queue.decode(),
            seconds=age / 1000,
            entries=[_entry(index, tasks.get(index), *fields) for index, fields in enumerate(entries, start)],
        )

    def _unknown(self, namespace: str, group: str) -> UnknownGroup:
        namesakes = (each for scored in (False, True) for each in self.groups(group=group, scored=scored, most=1))
        elsewhere = next((each.namespace for each in namesakes), None)
        why = f"namespace {elsewhere!r} has one" if elsewhere else "it was never submitted, or it has expired"
        return UnknownGroup(f"there is no group {group!r} in namespace {namespace!r} at {self.link.address}: {why}")


def _queue(name: str, queues: list[list[Any]], workers: list[WorkerState], running: list[Running]) -> QueueState:
    own = [(waiting, waited) for queue, waiting, waited in queues if listed_under(queue.decode()) == name]
    ages = [task.seconds for task in running if (SERVICE if task.waits else task.queue) == name]
    live = [worker for worker in workers if worker.alive]
    return QueueState(
        name=name,
        waiting=sum(waiting for waiting, _ in own),
        oldest_wait_seconds=max((waited for _, waited in own), default=0) / 1000,
        running=len(ages),
        longest_run_seconds=max(ages, default=0.0),
        slots=sum(
            bool(worker.waits_for) if name == SERVICE else worker.slots * (name in worker.queues) for worker in live
        ),
    )


def _worker(id_: bytes, description: bytes | None, silence: int, leases: int) -> WorkerState:
    """A worker that was given up for dead may have no description, and one of another format shows only a part."""
    fields = msgspec.json.decode(description or b"{}")
    if fields.get("format") != FORMAT:
        name, version = id_.decode().rpartition("/")[0], fields.get("version", "unknown")
        fields = {"id": id_.decode(), "name": name, "version": version, "queues": fields.get("queues", ())}
    heartbeat = {"alive": False, "silent_seconds": silence / 1000, "running": leases}
    worker = msgspec.convert(fields | heartbeat, WorkerState)
    return replace(worker, alive=worker.silent_seconds < worker.dead_after)


def _entry(
    index: int, task: Running | None, digest: bytes | None, length: int | None, result: bytes | None, text: bytes | None
) -> Entry:
    return Entry(
        index=index,
        state="scored" if result else "running" if task else "waiting" if digest else "not submitted",
        result=decode_result(result) if result else None,
        running=None if result else task,
        check_digest=digest.decode() if digest else None,
        text_bytes=length,
        text=None if text is None else wire.decode_text(text),
    )


def _numbers(flat: list[Any]) -> dict[str, float]:
    return {name.decode(): float(value) for name, value in zip(flat[::2], flat[1::2], strict=True)}


def _name(text: str) -> str:
    if len(text) > limits.GROUP_ID_LENGTH or not text.isprintable():
        raise InvalidInput(
            f"an id or a namespace is printable text of at most {limits.GROUP_ID_LENGTH} characters, not {text!r:.60}"
        )
    return text


def _filters(namespace: str | None, search: str = "", group: str | None = None) -> dict[str, Any]:
    """The request that `passes_filters` in `lua/lib/groups.lua` reads."""
    filters = {
        "namespace": namespace and _name(namespace),
        "search": search and Search.of(search).for_lua(),
        "group": group,
    }
    return {name: value for name, value in filters.items() if value}
