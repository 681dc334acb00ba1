"""What the scorers of one process share: a client for each Redis, and an event loop for blocking calls."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property

from rewardq.client import AsyncClient, operations, validation
from rewardq.client.callers import STOPPED_WAITING
from rewardq.client.counting import GivenSamples
from rewardq.errors import Unavailable
from rewardq.results import Result
from rewardq.scoring.options import Options
from rewardq.scoring.samples import PreparedSample
from rewardq.settings import Settings
from rewardq.store.split_groups import SplitGroups


class SampleClient(AsyncClient):
    async def score_samples(self, samples: Iterable[PreparedSample], timeout: float, out_of: float) -> list[Result]:
        """`score_each` with groups that have the samples' names, and with no check to encode on the event loop.

        `timeout` is what is left of `out_of`. A sample may be tried again, so only `counting` adds it to the figures.
        """
        parts, places = validation.grouped((one.name, one.origin.shared.stored, one.graded_text) for one in samples)
        for part in parts:
            part.counted_as = ""
        return operations.flattened(places, await self._all(operations.scoring(parts, timeout, out_of=out_of)))

    @contextmanager
    def counting(self, samples: Sequence[PreparedSample]) -> Iterator[list[Result]]:
        """A list for the samples' results. What it holds at the end is added to the run's figures."""
        results = [STOPPED_WAITING] * len(samples)
        try:
            yield results
        finally:
            alike: dict[tuple[str, int | None], list[Result]] = {}
            for sample, result in zip(samples, results, strict=True):
                alike.setdefault((sample.origin.shared.stored.kind, sample.step), []).append(result)
            if session := self._open_session():
                for (kind, step), some in alike.items():
                    session.count(GivenSamples(kind, step, some))

    def require_redis(self) -> None:
        """Raise if Redis is away. A client that loses it does not raise, but gives `unscored` at the deadline."""
        if (session := self._open_session()) and isinstance(trouble := session.trouble, Unavailable):
            raise Unavailable(f"completions were not scored by the deadline: {trouble}")

    @cached_property
    def split_groups(self) -> SplitGroups:
        return SplitGroups(self.url, self.namespace, Settings.from_environment().retention)


def client_for(options: Options) -> SampleClient:
    options.prepare_local_cluster()
    url = options.url or os.environ.get("REWARDQ_URL") or None
    namespace = options.namespace or os.environ.get("REWARDQ_NAMESPACE") or None
    return _shared_client(url, namespace, None if url else os.environ.get("REWARDQ_CUSTOM"))


@cache
def _shared_client(url: str | None, namespace: str | None, _custom_functions: str | None) -> SampleClient:
    """One client for the whole process, so that calls share round trips and an adapter holds no connection."""
    return SampleClient(url, namespace=namespace)


def background_loop() -> asyncio.AbstractEventLoop:
    return _loop(os.getpid())


@cache
def _loop(_process_id: int) -> asyncio.AbstractEventLoop:
    """This process's background event loop. A forked child starts its own, since threads do not survive a fork."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="rewardq-adapters", daemon=True).start()
    return loop
