"""`rewardq compare BEFORE AFTER`: how pass@k and maj@k differ between two sets of samples of the same prompts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

from rewardq.display.phrases import counted
from rewardq.errors import InvalidInput
from rewardq.offline.estimators import Outcome
from rewardq.offline.evaluation import Metrics, four_places, interval_json, interval_text
from rewardq.offline.grader import GradedRow, Grader
from rewardq.offline.intervals import Mean
from rewardq.offline.progress import say
from rewardq.offline.regrouping import regroup, results_of
from rewardq.offline.spool import Spool, key_of
from rewardq.offline.summary import table
from rewardq.tables.reading import Inputs

_LEFT_OUT = {
    "only_before": "only in the first file",
    "only_after": "only in the second file",
    "other_gold": "with another gold in each file",
}
_HEAD = ("source", "metric", "prompts", "before", "after", "difference", "95% interval", "better", "worse")
_ROUNDING = 1e-9


class _Group(NamedTuple):
    is_after: bool
    source: str | None
    gold: bytes | None
    samples: int
    outcome: Outcome


_Pair = tuple[str | None, list[_Group], list[_Group]]


class _Change:
    """One metric, over the prompts that have it on both sides."""

    def __init__(self) -> None:
        self._before, self._after, self._difference = Mean(), Mean(), Mean()
        self._better = self._worse = 0

    def add(self, before: float, after: float) -> None:
        self._before.add(before)
        self._after.add(after)
        self._difference.add(after - before)
        self._better += after - before > _ROUNDING
        self._worse += before - after > _ROUNDING

    def figures(self) -> dict[str, Any]:
        return {
            "before": self._before.value,
            "after": self._after.value,
            "difference": self._difference.value,
            **interval_json(self._difference, self._difference.interval_of_difference()),
            "better": self._better,
            "worse": self._worse,
        }


class _Changes:
    def __init__(self, ks: Sequence[int]) -> None:
        self.metrics = Metrics(ks)
        self._changes: defaultdict[str, _Change] = defaultdict(_Change)

    def add(self, *sides: Sequence[_Group]) -> None:
        before, after = (
            {name: total / count for name, total, count in self.metrics.measure([one.outcome for one in groups])}
            for groups in sides
        )
        for name in before.keys() & after.keys():
            self._changes[name].add(before[name], after[name])

    def figures(self) -> dict[str, Any]:
        return {name: self._changes[name].figures() for name in self.metrics.names}


class Comparison:
    def __init__(self, grader: Grader, ks: Sequence[int], groups: Spool[_Group]) -> None:
        self._grader, self._all = grader, _Changes(ks)
        self._sources: defaultdict[str, _Changes] = defaultdict(partial(_Changes, ks))
        self._counts: Counter[str] = Counter()
        for source, before, after in _pairs(groups, self._counts):
            for changes in self._scopes(source):
                for group in (*before, *after):
                    changes.metrics.see(group.samples, group.outcome)
        if not self._counts["prompts"]:
            raise InvalidInput(
                "the files have no prompt in common; rows are paired by id, or else by question or by place, and"
                " must have the same source and gold"
            )
        for source, before, after in _pairs(groups, Counter()):
            for changes in self._scopes(source):
                changes.add(before, after)

    def figures(self) -> dict[str, Any]:
        return {
            **{name: self._counts[name] for name in ("prompts", *_LEFT_OUT)},
            "ungraded": self._grader.ungraded,
            "malformed_rows": self._grader.malformed,
            **self._all.figures(),
            "data_sources": {source: changes.figures() for source, changes in self._sources.items()},
        }

    def text(self) -> str:
        parts = [(source, changes.figures()) for source, changes in self._sources.items()]
        if [figures for _, figures in parts] != [whole := self._all.figures()]:
            parts.append(("all", whole))
        lines = [
            (
                *("" if place else source, name, f"{its['prompts']:,}"),
                *(four_places(its["before"]), four_places(its["after"]), four_places(its["difference"], "+")),
                *(interval_text(its, "+"), f"{its['better']:,}", f"{its['worse']:,}"),
            )
            for source, figures in parts
            for place, (name, its) in enumerate(figures.items())
        ]
        notes = [
            f"{counted(count, 'prompt')} {why}" for name, why in _LEFT_OUT.items() if (count := self._counts[name])
        ]
        notes += [counted(self._grader.ungraded, "ungraded sample")] if self._grader.ungraded else []
        notes += [counted(self._grader.malformed, "malformed row")] if self._grader.malformed else []
        return table(_HEAD, lines) + f"\n\nleft out: {'; '.join(notes)}" * bool(notes)

    def _scopes(self, source: str | None) -> list[_Changes]:
        return [self._all] if source is None else [self._all, self._sources[source]]


def compare_files(grader: Grader, before: Inputs, after: Inputs, ks: Sequence[int]) -> Comparison:
    is_blind = False
    with Spool[_Group]() as groups:
        with grader.running(None, nullcontext()) as (_, grade):
            for inputs in (before, after):
                has_names = False
                for place, group in enumerate(regroup(map(GradedRow.without_values, grade(inputs))), 1):
                    if results := results_of(group):
                        first = group[0]
                        found = _Group(inputs is after, first.source, first.gold, len(results), Outcome.of(results))
                        groups.add(first.name or key_of(str(place)), found)
                        has_names = has_names or first.gold is not None or first.id != first.number
                is_blind = is_blind or not has_names
        comparison = Comparison(grader, ks, groups)
    if is_blind:
        say("a file has neither ids nor golds, so its order is trusted; score with --keep-columns to pair by question")
    return comparison


def _pairs(groups: Spool[_Group], counts: Counter[str]) -> Iterator[_Pair]:
    """Each prompt that both sides have, with its source and each side's groups. `counts` gets how many others."""
    for name in groups.distinct_keys():
        for of_source in _split(list(groups.get(name)), "source"):
            prompts = [_sides(prompt) for prompt in _split(of_source, "gold")]
            for before, after in prompts:
                if before and after:
                    counts["prompts"] += 1
                    yield next((one.source for one in (*before, *after) if one.source is not None), None), before, after
            only_before, only_after = (sum(not sides[other] for sides in prompts) for other in (1, 0))
            other_gold = min(only_before, only_after)
            counts.update(
                other_gold=other_gold, only_before=only_before - other_gold, only_after=only_after - other_gold
            )


def _split(groups: list[_Group], field: str) -> Iterable[list[_Group]]:
    """The groups by a field's value, unless only one side has the field, as a file of bare results has no gold."""
    if not all(any(getattr(one, field) is not None for one in side) for side in _sides(groups) if side):
        return [groups]
    parts = defaultdict(list)
    for group in groups:
        parts[getattr(group, field)].append(group)
    return parts.values()


def _sides(groups: list[_Group]) -> tuple[list[_Group], list[_Group]]:
    return [one for one in groups if not one.is_after], [one for one in groups if one.is_after]
