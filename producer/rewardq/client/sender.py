"""Send the outbox to Redis, a request at a time, uploading large checks and waiting while there is no room."""

from __future__ import annotations

import time
from collections.abc import Iterator

from rewardq.client.open_groups import OpenGroups
from rewardq.client.outbox import Outgoing
from rewardq.errors import Overloaded
from rewardq.settings import Settings
from rewardq.store.for_client import ClientStore, Refusal
from rewardq.store.records import Status

_RETRY_SECONDS = 0.25


class Sender:
    def __init__(self, store: ClientStore, groups: OpenGroups, settings: Settings) -> None:
        self._store, self._groups, self._settings = store, groups, settings
        self._upload: tuple[Outgoing, Iterator[None]] | None = None
        self.overloaded: Overloaded | None = None
        """Why the latest request found no room."""
        self.resume_at = 0.0

    def send(self) -> None:
        """Make one round trip."""
        try:
            if not self._continue_upload():
                self._submit()
        except Overloaded as error:
            self.overloaded, self.resume_at = error, time.monotonic() + _RETRY_SECONDS
        else:
            self.overloaded = None

    def _continue_upload(self) -> bool:
        # After an error the part is submitted again, and the upload goes on from what Redis has.
        upload, self._upload = self._upload, None
        if upload and upload[0] in self._groups.outbox:
            for _ in upload[1]:
                self._upload = upload
                return True
        return False

    def _submit(self) -> None:
        outbox = self._groups.outbox
        pieces = outbox.next_request(self._store.link.request_bytes)
        no_room = None
        for (outgoing, piece), outcome in zip(pieces, self._store.submit([each for _, each in pieces]), strict=True):
            if outgoing not in outbox:  # an earlier part has failed its call
                continue
            if isinstance(outcome, Status):
                if outgoing.record(piece, outcome):
                    self._groups.accepted(outgoing, outcome)
            elif outcome is Refusal.CHECK_MISSING:
                self._upload = self._upload or (outgoing, self._store.upload(piece.check))
            elif outcome in (Refusal.CONFLICT, Refusal.OTHER_FORMAT):
                self._groups.refused(outgoing, outcome)
            else:
                no_room = outcome
        if no_room and not self._upload:
            raise self._no_room(no_room)

    def _no_room(self, refusal: Refusal) -> Overloaded:
        namespace = f"namespace {self._settings.namespace!r}"
        if refusal is Refusal.TOO_MUCH_PENDING:
            return Overloaded(
                f"{namespace} has over {self._settings.max_pending_mb:g} MiB waiting to be scored",
                remedy="add workers, submit less at once, or raise REWARDQ_MAX_PENDING_MB",
            )
        if refusal is Refusal.TOO_MUCH_UNGATHERED:
            return Overloaded(
                f"{namespace} is full of results that nobody has gathered",
                remedy="gather or forget them, run `rewardq cancel --all` if their run has ended, or raise"
                " REWARDQ_RESULTS_MB and Redis's maxmemory",
            )
        if refusal is Refusal.CHECK_TOO_LARGE:
            return Overloaded(
                f"a check is too large for Redis at {self._store.link.address}", remedy="raise its maxmemory"
            )
        return self._store.link.full()
