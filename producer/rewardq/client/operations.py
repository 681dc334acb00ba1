"""What each call of a client does, as generators that never block.

An operation yields a `Wait` and is sent the next event. Anything else that it yields is its output. So the blocking and
the asyncio client differ only in how they wait.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from rewardq.client.callers import DELETED, STOPPED_WAITING, Arrived, Caller, Done, Event, Failed
from rewardq.client.combining import Assembly, expanded
from rewardq.client.counting import GivenGroup
from rewardq.errors import InvalidInput, Overloaded, RewardqError, Unavailable
from rewardq.results import Group, Result
from rewardq.store.records import Identity

if TYPE_CHECKING:
    from rewardq.client.session import Session
    from rewardq.store.batching import Part

T = TypeVar("T")

GATHER_SECONDS = 600.0
SUBMIT_SECONDS = 60.0
# After its deadline a call waits this long, at most, for the results that Redis has so far.
GRACE_SECONDS = 2.0
_LONGEST_TIMEOUT = 30 * 86_400.0


class Wait(NamedTuple):
    until: float

    @property
    def seconds(self) -> float:
        return max(0.0, self.until - time.monotonic())


Steps = Generator[Wait | T, Event | None, None]
Operation = Callable[["Session", Caller], Steps[T]]


def submitting(parts: list[Part], timeout: float) -> Operation[str]:
    """Output the id of each part's group, once Redis has them all."""
    timeout = _seconds(timeout)
    for part in parts:
        part.anonymous = False  # the caller is given its id, to ask for it later

    def steps(session: Session, caller: Caller) -> Steps[str]:
        session.submit(caller, expanded(parts), gather=False)
        try:
            yield from _outcome(session, max(timeout, GRACE_SECONDS))
        except BaseException:
            session.withdraw(caller)
            raise
        yield from (part.group for part in parts)

    return steps


def gathering(ids: list[str], timeout: float) -> Operation[Group]:
    """Output each group once, as it finishes, and at the deadline the rest as they are."""
    timeout = _seconds(timeout)

    def steps(session: Session, caller: Caller) -> Steps[Group]:
        def given(groups: Iterable[Group]) -> Iterator[Group]:
            for group in groups:
                session.count(GivenGroup(caller, group))
                yield group

        caller.timeout = timeout
        session.gather(caller, ids)
        return _arrivals(session, caller, Assembly(ids), dict.fromkeys(ids), timeout, given, cancel=False)

    return steps


def scoring(parts: list[Part], timeout: float, *, out_of: float | None = None) -> Operation[Group]:
    """Submit, output all the groups at the end, and cancel whatever nobody waits for any more.

    If `timeout` is what is left of a longer one, `out_of` is that, for the messages.
    """
    timeout = _seconds(timeout)

    for part in parts:
        part.owned = True

    def steps(session: Session, caller: Caller) -> Steps[Group]:
        def held_back(some: Iterable[Group]) -> Iterable[Group]:
            groups.extend(some)
            return ()

        def count(given: Iterable[Group]) -> None:
            for group in given if counted else ():
                session.count(GivenGroup(caller, group))

        groups: list[Group] = []
        counted = {part.group: Identity(part.generation, part.counted_as) for part in parts if part.counted_as}
        caller.timeout, caller.identities = out_of or timeout, dict(counted)
        sent, assembly = expanded(parts), Assembly(part.group for part in parts)
        session.submit(caller, sent, gather=True)
        try:
            sizes: dict[str, int | None] = {part.group: part.size for part in sent}
            yield from _arrivals(session, caller, assembly, sizes, timeout, held_back, cancel=True)
        except GeneratorExit:  # as at a deadline of the caller's own, which leaves it with nothing
            count(Group(id=part.group, results=[STOPPED_WAITING] * part.size) for part in parts)
            raise
        count(groups)
        yield from groups

    return steps


def cancelling(ids: list[str], timeout: float) -> Operation[int]:
    """Output how many completions were still unscored."""
    return _cancelling(ids, timeout, Result.unscored("Cancelled."), delete=False)


def forgetting(ids: list[str], timeout: float) -> Operation[int]:
    return _cancelling(ids, timeout, DELETED, delete=True)


def in_order(ids: Iterable[str], groups: Iterable[Group]) -> list[Group]:
    by_id = {group.id: group for group in groups}
    return [by_id[id_] for id_ in ids]


def flattened(places: Iterable[tuple[str, int]], groups: Iterable[Group]) -> list[Result]:
    results = {group.id: group.results for group in groups}
    return [results[id_][index] for id_, index in places]


def _cancelling(ids: list[str], timeout: float, result: Result, *, delete: bool) -> Operation[int]:
    timeout = max(_seconds(timeout), GRACE_SECONDS)

    def steps(session: Session, caller: Caller) -> Steps[int]:
        session.cancel(caller, ids, result, delete=delete, timeout=timeout)
        done = yield from _outcome(session, timeout)
        yield done.cancelled

    return steps


def _outcome(session: Session, timeout: float) -> Generator[Wait, Event | None, Done]:
    match (yield Wait(time.monotonic() + timeout)):
        case Done() as done:
            return done
        case Failed(error):
            raise error
    raise _gave_up(session, timeout)


def _arrivals(
    session: Session,
    caller: Caller,
    assembly: Assembly,
    missing: dict[str, int | None],
    timeout: float,
    output: Callable[[Iterable[Group]], Iterable[Group]],
    *,
    cancel: bool,
) -> Steps[Group]:
    """`missing` maps the groups to wait for to their sizes, where those are known. Groups leave through `output`."""
    wait, late = Wait(time.monotonic() + timeout), False
    missed = f"Not scored within the {round(caller.timeout, 3):g} s deadline"
    reason = Result.unscored(f"{missed}.")
    asked, unasked = set(missing), list[str]()
    try:
        while missing:
            match (yield wait):
                case Failed(error):
                    raise error
                case Arrived(groups):
                    for group in groups:
                        if missing.pop(group.id, 0) != 0:
                            parts = [id_ for id_ in assembly.add(group) if id_ not in asked]
                            missing.update(dict.fromkeys(parts, len(group.results)))
                            asked.update(parts)
                            unasked += parts
                    if unasked and not late:
                        session.gather(caller, unasked)
                        unasked = []
                    yield from output(assembly.whole())
                case _ if late and not unasked:
                    break
                case _:
                    if unasked:  # their outline came only at the deadline
                        session.gather(caller, unasked)
                        unasked = []
                    late, wait = True, Wait(time.monotonic() + GRACE_SECONDS)
                    missing.update({id_: size or session.size_of(id_) for id_, size in missing.items()})
                    reason = Result.unscored(f"{missed}{session.why_late()}.")
                    session.expire(caller, reason, cancel=cancel, wait=GRACE_SECONDS)
    finally:
        if missing and not late:
            session.withdraw(caller, cancel=cancel)
    if None in missing.values():
        raise _gave_up(session, timeout)
    for id_, size in missing.items():
        assembly.add(Group(id=id_, results=[reason] * (size or 0), complete=False))
    yield from output(assembly.whole())


def _gave_up(session: Session, timeout: float) -> RewardqError:
    kind = Overloaded if isinstance(session.trouble, Overloaded) else Unavailable
    return kind(f"gave up after {timeout:g} s: {session.trouble or 'Redis does not answer'}")


def _seconds(timeout: float) -> float:
    if not isinstance(timeout, Real) or not float(timeout) >= 0:
        raise InvalidInput(f"`timeout` must be a number of seconds from 0, not {timeout!r}: every wait has a deadline")
    return min(float(timeout), _LONGEST_TIMEOUT)


def in_time_for(patience: float) -> float:
    """The `timeout` with which a call returns before a caller that waits this many seconds gives up."""
    return patience - GRACE_SECONDS - 1
