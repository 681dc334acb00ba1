"""`rewardq audit`: find the rows of a dataset whose rewards would mislead."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from itertools import groupby
from typing import Any

from msgspec import Struct

from rewardq.client import Client
from rewardq.display.escaping import plain
from rewardq.errors import InvalidInput
from rewardq.offline.layout import Layout
from rewardq.offline.pipeline import Job, Pipeline, with_pauses
from rewardq.offline.probes import Finding, Probe, Problem, probes
from rewardq.offline.progress import Progress
from rewardq.offline.summary import table
from rewardq.tables.reading import Inputs
from rewardq.tables.rows import InputRow
from rewardq.tables.writing import format_of, writing


class _Trial(Struct, frozen=True):
    """One probe of a row, or the error that keeps the row from being probed."""

    row: InputRow
    probe: Probe | None = None
    error: str = ""
    untried: bool = False
    """The row tests programs, and has no solution to try."""


class Report:
    def __init__(self) -> None:
        self.rows = self.clean_rows = self.rows_without_solution = 0
        self.problems: Counter[Problem] = Counter()
        self.findings: list[dict[str, Any]] = []

    @property
    def exit_status(self) -> int:
        return 2 if self.problems[Problem.MALFORMED] else 1 if self.findings else 0

    def add(self, row: InputRow, row_id: Any, findings: Collection[Finding]) -> None:
        self.rows += 1
        self.clean_rows += not findings
        self.problems.update({problem for problem, _ in findings})
        self.findings += (
            {"file": row.file, "place": row.place, "id": row_id, "problem": problem.value, "detail": detail}
            for problem, detail in findings
        )

    def figures(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "clean_rows": self.clean_rows,
            "rows_without_solution": self.rows_without_solution,
            "problems": {problem.value: self.problems[problem] for problem in Problem if self.problems[problem]},
            "findings": self.findings,
        }

    def text(self) -> str:
        counts = [(problem, f"{rows:,}") for problem, rows in self.figures()["problems"].items()]
        last = f"{self.clean_rows:,} of {self.rows:,} rows are clean"
        if self.rows_without_solution:
            last += f"; {self.rows_without_solution:,} have no gold solution to run (see --solutions)"
        blocks = ["\n".join(map(_line, self.findings)), table(("problem", "rows"), counts), last]
        return "\n\n".join(block for block in blocks if block)


def audit(
    client: Client, inputs: Inputs, layout: Layout, out: str | None, *, ignored: Collection[str], timeout: float | None
) -> Report:
    ignorable = [problem.value for problem in Problem if problem not in (Problem.MALFORMED, Problem.UNSCORED)]
    if unknown := set(ignored).difference(ignorable):
        raise InvalidInput(f"--ignore takes one of {', '.join(ignorable)}, not {min(unknown)!r}")
    if out is not None and inputs.include(out):
        raise InvalidInput(f"{out} is an input; write the clean rows to another file")
    report = Report()
    with ExitStack() as stack:
        write = None if out is None else stack.enter_context(writing(out, _schema(inputs, out)))
        progress = stack.enter_context(Progress(inputs, layout))
        pipeline = stack.enter_context(Pipeline[_Trial](client, timeout))
        for row, grouped in groupby(pipeline.run(_jobs(inputs, layout)), key=lambda job: job.about.row):
            jobs = list(grouped)
            findings = [finding for finding in _findings(jobs) if finding[0].value not in ignored]
            report.add(row, layout.id(row), findings)
            report.rows_without_solution += jobs[0].about.untried
            if write and not findings:
                write(row.value)
            progress.advance()
        # The rows that we failed to check may be clean, and leaving them out would lose them unnoticed.
        if write and report.problems[Problem.UNSCORED]:
            first = next(finding for finding in report.findings if finding["problem"] == Problem.UNSCORED)
            raise InvalidInput(
                f"{out} is not written, since some rows could not be checked; the first is {_line(first)}"
            )
        if write and not report.clean_rows:
            raise InvalidInput(f"{out} is not written, since no row is clean; the first is {_line(report.findings[0])}")
    return report


def _schema(inputs: Inputs, out: str) -> Any:
    if format_of(out) != "parquet":
        return None
    from rewardq.tables import parquet

    return parquet.common_schema(inputs.paths)


def _jobs(inputs: Inputs, layout: Layout) -> Iterator[Job[_Trial] | None]:
    for row in with_pauses(inputs) if inputs.piped else inputs:
        yield from _row_jobs(row, layout) if row else [None]


def _row_jobs(row: InputRow, layout: Layout) -> list[Job[_Trial]]:
    try:
        columns = layout.columns(row)
        check, solutions = layout.check(columns), layout.solutions(columns)
        untried = check.needs_solution and not solutions
        return [
            Job(_Trial(row, one, untried=untried), one.check, one.completions, size=row.size)
            for one in probes(check, solutions)
        ]
    except InvalidInput as error:
        return [Job(_Trial(row, error=str(error)), size=row.size)]


def _findings(jobs: list[Job[_Trial]]) -> Collection[Finding]:
    found: list[Finding] = []
    for job in jobs:
        found += job.about.probe.findings(job.results) if job.about.probe else [(Problem.MALFORMED, job.about.error)]
    return dict.fromkeys(found)  # a bad check fails every probe alike


def _line(finding: dict[str, Any]) -> str:
    named = "" if finding["id"] is None else f" ({finding['id']!s:.60})"
    return plain("{file}, {place}{named}: {problem}: {detail}".format(named=named, **finding), keep="")
