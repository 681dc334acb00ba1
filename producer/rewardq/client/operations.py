"""What each call of a client does, as generators that never block.

One yields a `Wait` for the next event from the session, and is sent that event, or None when the time is up. Anything
else that it yields is its output. So the blocking and the asyncio client differ only in how they wait.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from rewardq.errors import InvalidInput, Overloaded, RewardqError, Unavailable
from rewardq.results import Group, Result

if TYPE_CHECKING:
    from rewardq.client.open_groups import Call
    from rewardq.client.session import Session
    from rewardq.store.batching import Part
    from rewardq.store.for_client import ClientStore

T = TypeVar("T")

GATHER_SECONDS = 600.0
SUBMIT_SECONDS = 60.0
# After its deadline a call waits this long, at most, for the results that Redis has so far.
_LAST_LOOK_SECONDS = 2.0
_LONGEST_TIMEOUT = 30 * 86_400.0


class Wait(NamedTuple):
    until: float

    @property
    def seconds(self) -> float:
        return max(0.0, self.until - time.monotonic())


Steps = Generator[Wait | T, Any, None]
Operation = Callable[["Session", "Call"], Steps[T]]


def submitting(parts: list[Part], timeout: float) -> Operation[str]:
    """Output the id of each part's group, once Redis has them all."""
    timeout = _seconds(timeout)

    def steps(session: Session, call: Call) -> Steps[str]:
        session.submit(call, parts, gather=False)
        try:
            yield from _outcome(session, max(timeout, _LAST_LOOK_SECONDS))
        except BaseException:
            session.withdraw(call)
            raise
        yield from (part.group for part in parts)

    return steps


def gathering(ids: list[str], timeout: float) -> Operation[Group]:
    """Output each group once, as it finishes, and at the deadline the rest as they are."""
    timeout = _seconds(timeout)

    def steps(session: Session, call: Call) -> Steps[Group]:
        session.gather(call, ids)
        return _arrivals(session, call, dict.fromkeys(ids), timeout, cancel=False)

    return steps


def scoring(parts: list[Part], timeout: float) -> Operation[Group]:
    """Submit and gather, and cancel whatever nobody waits for any more."""
    timeout = _seconds(timeout)

    def steps(session: Session, call: Call) -> Steps[Group]:
        session.submit(call, parts, gather=True)
        return _arrivals(session, call, {part.group: part.size for part in parts}, timeout, cancel=True)

    return steps


def cancelling(ids: list[str], timeout: float) -> Operation[int]:
    """Output how many completions were still unscored."""
    return _errand(ids, timeout, lambda groups: groups.collect(ids, cancel_with=Result.unscored("Cancelled."))[0])


def forgetting(ids: list[str], timeout: float) -> Operation[None]:
    return _errand(ids, timeout, lambda groups: groups.forget(ids, Result.unscored("The group was deleted.")))


def in_order(ids: Iterable[str], groups: Iterable[Group]) -> list[Group]:
    by_id = {group.id: group for group in groups}
    return [by_id[id_] for id_ in ids]


def flattened(places: Iterable[tuple[str, int]], groups: Iterable[Group]) -> list[Result]:
    results = {group.id: group.results for group in groups}
    return [results[id_][index] for id_, index in places]


def _errand(ids: list[str], timeout: float, action: Callable[[ClientStore], T]) -> Operation[T]:
    timeout = max(_seconds(timeout), _LAST_LOOK_SECONDS)

    def steps(session: Session, call: Call) -> Steps[T]:
        session.end_groups(call, ids, action, timeout)
        (value,) = yield from _outcome(session, timeout)
        yield value

    return steps


def _outcome(session: Session, timeout: float) -> Generator[Wait, Any, Any]:
    event = yield Wait(time.monotonic() + timeout)
    if event is None:
        raise _gave_up(session, timeout)
    if isinstance(event, Exception):
        raise event
    return event


def _arrivals(
    session: Session, call: Call, missing: dict[str, int | None], timeout: float, *, cancel: bool
) -> Steps[Group]:
    """`missing` maps the groups to wait for to their sizes, where those are known."""
    wait, late = Wait(time.monotonic() + timeout), False
    reason = Result.unscored(f"Not scored within the {timeout:g} s deadline.")
    try:
        while missing:
            event = yield wait
            if isinstance(event, Exception):
                raise event
            if event is not None:
                for group in event:
                    if missing.pop(group.id, 0) != 0:
                        yield group
                continue
            if late:
                break
            late, wait = True, Wait(time.monotonic() + _LAST_LOOK_SECONDS)
            missing.update({id_: size or session.size_of(id_) for id_, size in missing.items()})
            reason = Result.unscored(f"Not scored within the {timeout:g} s deadline{session.hindrance()}.")
            session.last_look(call, reason, cancel=cancel)
    finally:
        if missing and not late:
            session.withdraw(call, cancel=cancel)
    if None in missing.values():
        raise _gave_up(session, timeout)
    yield from (Group(id=id_, results=[reason] * (size or 0), complete=False) for id_, size in missing.items())


def _gave_up(session: Session, timeout: float) -> RewardqError:
    kind = Overloaded if isinstance(session.trouble, Overloaded) else Unavailable
    return kind(f"gave up after {timeout:g} s: {session.trouble or 'Redis does not answer'}")


def _seconds(timeout: float) -> float:
    if not isinstance(timeout, Real) or not float(timeout) >= 0:
        raise InvalidInput(f"`timeout` must be a number of seconds from 0, not {timeout!r}: every wait has a deadline")
    return min(float(timeout), _LONGEST_TIMEOUT)
