"""The scoring page, and the views of a group and a completion. They read the store, not Flower's events.

Templates escape markup by themselves. `plain` spells out what is left: control characters, and lone surrogates, which
cannot be sent.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlencode

from flower.views import BaseHandler
from kombu.exceptions import KombuError
from tornado import web

from rewardq import limits
from rewardq.display import phrases
from rewardq.display.escaping import plain
from rewardq.errors import InvalidInput, RewardqError, UnknownGroup
from rewardq.shortening import clipped, excerpt
from rewardq.store.for_worker import Lease, WorkerStore
from rewardq.store.inspection import Inspector
from rewardq.store.inspection_records import STUCK_AFTER_SECONDS, GroupSummary
from workers.runtime.rescuer import TERMINATED, recover

T = TypeVar("T")

_ROWS = 50
_CHECK_BYTES = limits.MIB
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'self'"
_WORKER_SECONDS = 1.0
"""How long a worker has to act on a Terminate by itself."""


class _Page(BaseHandler):  # type: ignore[misc]
    def set_default_headers(self) -> None:
        super().set_default_headers()
        self.set_header("Content-Security-Policy", _POLICY)
        self.set_header("Cache-Control", "no-store")

    def get_template_namespace(self) -> dict[str, Any]:
        text = {"plain": plain, "clipped": clipped, "excerpt": excerpt, "say": phrases}
        return {**super().get_template_namespace(), **text, "link": self._link, "rows": _ROWS}

    def write_error(self, status_code: int, **details: Any) -> None:
        error = details["exc_info"][1] if "exc_info" in details else None
        if not isinstance(cause := getattr(error, "__cause__", None), RewardqError):
            super().write_error(status_code, **details)
        elif self.request.method == "POST":
            self.finish({"message": plain(str(cause))})
        else:
            self.render("rewardq/refusal.html", message=str(cause))

    @property
    def store(self) -> Inspector:
        store: Inspector = self.application.store
        return store

    async def ask(self, question: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
        """Call the store off the event loop."""
        try:
            return await asyncio.to_thread(question, *arguments, **keywords)
        except RewardqError as error:
            status = 404 if isinstance(error, UnknownGroup) else 400 if isinstance(error, InvalidInput) else 503
            raise web.HTTPError(status) from error

    def text(self, name: str, default: str | None = None) -> str:
        """An argument exactly as it was sent: Flower would trim and escape it."""
        value: str = self.get_argument(name, default, strip=False, escape=False, required=default is None)
        return value

    def address(self) -> tuple[str, str, int]:
        """The namespace, group and index that the URL names."""
        namespace = self.text("namespace", self.capp.conf.rewardq_settings.namespace)
        return namespace, self.text("group"), self.get_argument("index", 0, type=int)

    def _link(self, page: str, namespace: str = "", group: str = "", index: int | None = None) -> str:
        query = {"namespace": namespace, "group": group, **({} if index is None else {"index": index})}
        return f"{self.reverse_url('rewardq')}/{page}" + (f"?{urlencode(query)}" if group else "")


class ScoringView(_Page):
    @web.authenticated
    async def get(self) -> None:
        search = self.text("search", "").strip()
        overview = await self.ask(self.store.overview, search=search)
        groups = await self.ask(self._groups, search)
        self.render(
            "rewardq/scoring.html", overview=overview, groups=groups, search=search, stuck_after=STUCK_AFTER_SECONDS
        )

    def _groups(self, search: str) -> list[GroupSummary]:
        groups = self.store.groups(search=search)
        if search:
            groups += self.store.groups(search=search, scored=True)
            if all(group.id != search for group in groups):
                with suppress(UnknownGroup):  # a group whose text was dropped is in no list, but has its results
                    groups.append(self.store.group(self.capp.conf.rewardq_settings.namespace, search, count=1))
        return sorted(groups, key=lambda group: group.id != search)


class GroupView(_Page):
    @web.authenticated
    async def get(self) -> None:
        self.render("rewardq/group.html", group=await self.ask(self.store.group, *self.address()))


class CompletionView(_Page):
    @web.authenticated
    async def get(self) -> None:
        namespace, group, index = self.address()
        entry = await self.ask(self.store.entry, namespace, group, index)
        check = await self.ask(self.store.check, entry, most_bytes=_CHECK_BYTES)
        self.render(
            "rewardq/completion.html",
            namespace=namespace,
            group=group,
            entry=entry,
            check=phrases.check_fields(check),
        )


class TextView(_Page):
    @web.authenticated
    async def get(self) -> None:
        entry = await self.ask(self.store.entry, *self.address())
        if entry.text is None:
            raise web.HTTPError(404, f"The text is {phrases.text_note(entry)}.")
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(entry.text.encode(errors="backslashreplace"))


class Terminate(_Page):
    @web.authenticated
    async def post(self) -> None:
        """Terminate a task, even one that Flower never saw or whose worker does not answer."""
        if self.application.options.read_only:
            raise web.HTTPError(403, "Read only mode is enabled")
        lease = self.text("lease")
        task = next((each for each in await self.ask(self.store.running) if each.lease == lease), None)
        if task is None:
            self.finish({"message": "That run had already ended."})
            return
        if not task.orphaned:
            with suppress(KombuError, OSError):
                await asyncio.to_thread(self.capp.control.revoke, task.message_ids, terminate=True)
            await asyncio.sleep(_WORKER_SECONDS)
        # This does nothing if the worker has ended the lease. If not, the worker kills the child at its next heartbeat.
        work = WorkerStore(self.store.link, self.capp.conf.rewardq_settings)
        await self.ask(recover, work, Lease(task.task, task.lease, task.worker), TERMINATED)
        self.finish({"message": f"Terminated {task.group}{phrases.which(task)}."})
