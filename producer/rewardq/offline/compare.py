"""`rewardq compare`: score each row with rewardq and with the user's function."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rewardq.checks import Check
from rewardq.client import Client
from rewardq.datasets.columns import Row
from rewardq.errors import InvalidInput
from rewardq.offline.differences import ComparedRow, Differences
from rewardq.offline.layout import Layout
from rewardq.offline.pauses import with_pauses
from rewardq.offline.pipeline import Job, Pipeline
from rewardq.offline.progress import Progress, say
from rewardq.offline.row_checks import function_arguments, truth_in
from rewardq.offline.sections import one_line
from rewardq.reward_function import RewardFunction
from rewardq.tables.reading import Inputs
from rewardq.tables.rows import InputRow


class OtherFunction(Struct, frozen=True):
    function: RewardFunction
    time_limit: float
    default_source: str | None

    def arguments(self, columns: Row, label: Any, check: Check) -> dict[str, Any]:
        arguments = function_arguments(columns, label)
        if arguments["ground_truth"] is None:
            arguments["ground_truth"] = truth_in(columns, check)
        if arguments["ground_truth"] is None and arguments["extra_info"] is None:
            raise InvalidInput(f"the row's {check.kind} check has no gold or tests to give the function; use --gold")
        if arguments["data_source"] is None:
            arguments["data_source"] = self.default_source
        return arguments


class _Malformed(Struct, frozen=True):
    where: str
    error: str


_Job = Job[ComparedRow | _Malformed]


def compare(
    client: Client, inputs: Inputs, layout: Layout, other: OtherFunction, into: Differences, *, timeout: float | None
) -> None:
    with Progress(inputs, layout) as progress, Pipeline[ComparedRow | _Malformed](client, timeout) as pipeline:
        scored = pipeline.run(_jobs(inputs, layout, other))
        for job in scored:
            if isinstance(job.about, _Malformed):
                into.malformed += 1
                progress.complain(job.about.where, job.about.error)
            else:
                into.add(job.about, job.completions, job.results, next(scored).results)
            progress.advance()
        if pipeline.gave_up:
            say(f"gave up: {pipeline.gave_up}")
    into.finish()


def _jobs(inputs: Inputs, layout: Layout, other: OtherFunction) -> Iterator[_Job | None]:
    for row in with_pauses(inputs):
        if row is None:
            yield None
            continue
        try:
            yield from _both_jobs(row, layout, other)
        except InvalidInput as error:
            yield Job(_Malformed(row.where, str(error)))


def _both_jobs(row: InputRow, layout: Layout, other: OtherFunction) -> tuple[_Job, _Job]:
    """The row's job for rewardq, and then that for the function."""
    columns = layout.columns(row)
    check = layout.check(columns)
    completions = layout.completions(columns, check)
    arguments = other.arguments(layout.without_completions(columns), layout.label(columns), check)
    source, gold = arguments["data_source"], check.known_gold
    own_id, part_of = layout.id(row), layout.part_of(row, columns, len(completions))
    about = ComparedRow(
        where=row.where + ("" if own_id is None else f" ({one_line(str(own_id))})"),
        source=check.kind if source is None else str(source),
        gold="" if gold is None else one_line(str(gold)),
        group=None,
    )
    ours: _Job = Job(about, check, completions, size=row.size)
    if part_of is not None:
        about.group = hash((repr(part_of), about.source, ours.check_hash))
    theirs = replace(other.function.check(arguments), time_limit=other.time_limit)
    return ours, Job(about, theirs, layout.completions(columns, theirs))
