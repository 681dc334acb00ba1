"""`rewardq audit`: find the rows of a dataset whose rewards would mislead."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from copy import copy
from itertools import groupby
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from rewardq.client import Client
from rewardq.datasets.errors import UnclearLabel
from rewardq.display.escaping import plain
from rewardq.errors import InvalidInput
from rewardq.offline.calibration import Calibration, with_limit, with_room_for_limits
from rewardq.offline.doubts import doubts
from rewardq.offline.layout import Layout
from rewardq.offline.pauses import with_pauses
from rewardq.offline.pipeline import Job, Pipeline
from rewardq.offline.probes import Finding, Flaw, Probe, probes
from rewardq.offline.progress import Progress
from rewardq.offline.summary import table
from rewardq.results import Result, Verdict
from rewardq.tables.reading import Inputs
from rewardq.tables.rows import InputRow
from rewardq.tables.writing import format_of, writing


class _Trial(Struct, frozen=True):
    """One probe of a row, or what was found by reading it."""

    row: InputRow
    probe: Probe | None = None
    findings: list[Finding] = []
    untried: bool = False
    """The row tests programs, and has no solution to try."""


class _Audited(Struct, frozen=True):
    """A row whose probes are all back. With a `limit`, its job tries under it the solutions that passed."""

    row: InputRow
    findings: list[Finding]
    untried: bool
    limit: float | None = None


class Audit:
    def __init__(self, calibration: Calibration | None = None) -> None:
        self._calibration = calibration
        self.rows = self.clean_rows = self.rows_without_solution = self.calibrated_rows = 0
        self.problems: Counter[Flaw] = Counter()
        self.findings: list[dict[str, Any]] = []

    @property
    def exit_status(self) -> int:
        return 2 if self.problems[Flaw.MALFORMED] else 1 if self.findings else 0

    def add(self, row: InputRow, row_id: Any, findings: Collection[Finding]) -> None:
        self.rows += 1
        self.clean_rows += not findings
        self.problems.update({problem for problem, _ in findings})
        self.findings += (
            {"file": row.file, "place": row.place, "id": row_id, "problem": problem.value, "detail": detail}
            for problem, detail in findings
        )

    def figures(self) -> dict[str, Any]:
        calibration = self._calibration and {"rows": self.calibrated_rows, **asdict(self._calibration)}
        return {
            "rows": self.rows,
            "clean_rows": self.clean_rows,
            "rows_without_solution": self.rows_without_solution,
            "problems": {problem.value: self.problems[problem] for problem in Flaw if self.problems[problem]},
            "findings": self.findings,
            **({"calibration": calibration} if calibration else {}),
        }

    def text(self) -> str:
        counts = [(problem, f"{rows:,}") for problem, rows in self.figures()["problems"].items()]
        last = f"{self.clean_rows:,} of {self.rows:,} rows are clean"
        if self.rows_without_solution:
            last += f"; {self.rows_without_solution:,} have no gold solution to run (see --solutions)"
        if rule := self._calibration:
            last += (
                f"\n{self.calibrated_rows:,} of the clean rows have a lower time limit:"
                f" {rule.factor:g} times their slowest test, and at least {rule.floor:g} s"
            )
        blocks = ["\n".join(_lines(self.findings)), table(("problem", "rows"), counts), last]
        return "\n\n".join(block for block in blocks if block)


def audit(
    client: Client,
    inputs: Inputs,
    layout: Layout,
    out: str | None,
    *,
    ignored: Collection[str],
    timeout: float | None,
    calibration: Calibration | None = None,
) -> Audit:
    ignorable = [problem.value for problem in Flaw if problem not in (Flaw.MALFORMED, Flaw.UNSCORED)]
    if unknown := set(ignored).difference(ignorable):
        raise InvalidInput(f"--ignore takes one of {', '.join(ignorable)}, not {min(unknown)!r}")
    if out is not None and inputs.include(out):
        raise InvalidInput(f"{out} is an input; write the clean rows to another file")
    if calibration and out is None:
        raise InvalidInput("--calibrate writes the rows with their new limits; name a file with -o")
    report = Audit(calibration)
    with ExitStack() as stack:
        write = None if out is None else stack.enter_context(writing(out, _schema(inputs, out, calibration)))
        progress = stack.enter_context(Progress(inputs, layout))
        pipeline = stack.enter_context(Pipeline[_Trial](client, timeout))
        retrials = stack.enter_context(Pipeline[_Audited](copy(client), timeout))  # each closes its own client
        by_row = groupby(pipeline.run(_jobs(inputs, layout)), key=lambda job: job.about.row)
        audited = (_audited(list(jobs), ignored, calibration) for _, jobs in by_row)
        for job in retrials.run(audited) if calibration else audited:
            row, limit = job.about.row, job.about.limit if all(map(_passed, job.results)) else None
            unscored = [(Flaw.UNSCORED, each.detail) for each in job.results if each.verdict is Verdict.UNSCORED]
            findings = job.about.findings or unscored[:1]
            report.add(row, layout.id(row), findings)
            report.rows_without_solution += job.about.untried
            report.calibrated_rows += limit is not None
            if write and not findings:
                write(with_limit(row.value, limit) if limit else row.value)
            progress.advance()
        # The rows that we failed to check may be clean, and leaving them out would lose them unnoticed.
        if write and report.problems[Flaw.UNSCORED]:
            first = next(finding for finding in report.findings if finding["problem"] == Flaw.UNSCORED)
            raise InvalidInput(
                f"{out} is not written, since some rows could not be checked; the first is {_line(first)}"
            )
        if write and not report.clean_rows:
            raise InvalidInput(f"{out} is not written, since no row is clean; the first is {_line(report.findings[0])}")
    return report


def _schema(inputs: Inputs, out: str, calibration: Calibration | None) -> Any:
    if format_of(out) != "parquet":
        return None
    from rewardq.tables import parquet

    schema = parquet.common_schema(inputs.paths)
    return with_room_for_limits(schema) if calibration else schema


def _audited(jobs: list[Job[_Trial]], ignored: Collection[str], calibration: Calibration | None) -> Job[_Audited]:
    """A solution that sleeps needs more than its CPU time shows, so a new limit is tried before it is written."""
    first = jobs[0]
    row = first.about.row
    audited = _Audited(row, [each for each in _findings(jobs) if each[0].value not in ignored], first.about.untried)
    if audited.findings or audited.untried or not (calibration and first.check):
        return Job(audited, size=row.size)
    if (limit := calibration.limit(first.check, first.results)) is None:
        return Job(audited, size=row.size)
    passed = [text for text, result in zip(first.completions, first.results, strict=True) if _passed(result)]
    return Job(replace(audited, limit=limit), replace(first.check, time_limit=limit), passed, size=row.size)


def _passed(result: Result) -> bool:
    return result.verdict is Verdict.CORRECT


def _jobs(inputs: Inputs, layout: Layout) -> Iterator[Job[_Trial] | None]:
    for row in with_pauses(inputs):
        yield from _row_jobs(row, layout) if row else [None]


def _row_jobs(row: InputRow, layout: Layout) -> list[Job[_Trial]]:
    try:
        columns = layout.columns(row)
        check, solutions = layout.check(columns), layout.solutions(columns)
        untried = check.needs_solution and not solutions
        tried = [
            Job(_Trial(row, one, untried=untried), one.check, one.completions, size=row.size)
            for one in probes(check, solutions)
        ]
        return tried + (
            [Job(_Trial(row, findings=found))] if (found := list(doubts(check, columns, layout.settings))) else []
        )
    except InvalidInput as error:
        problem = Flaw.GOLD_AMBIGUOUS if isinstance(error, UnclearLabel) else Flaw.MALFORMED
        return [Job(_Trial(row, findings=[(problem, str(error))]), size=row.size)]


def _findings(jobs: list[Job[_Trial]]) -> Collection[Finding]:
    found: list[Finding] = []
    for job in jobs:
        found += job.about.probe.findings(job.results) if job.about.probe else job.about.findings
    return dict.fromkeys(found)  # a bad check fails every probe alike


def _lines(findings: list[dict[str, Any]]) -> Iterator[str]:
    """A line for each finding. Rows that are malformed in one way share the first one's."""
    repeats = Counter(finding["detail"] for finding in findings if finding["problem"] == Flaw.MALFORMED)
    for finding in findings:
        if count := repeats.pop(finding["detail"], 0) if finding["problem"] == Flaw.MALFORMED else 1:
            yield _line(finding) + f" (and {count - 1:,} more {'row' if count == 2 else 'rows'})" * (count > 1)


def _line(finding: dict[str, Any]) -> str:
    named = "" if finding["id"] is None else f" ({finding['id']!s:.60})"
    return plain("{file}, {place}{named}: {problem}: {detail}".format(named=named, **finding), keep="")
