"""Give each row of the input its results: from the workers, from an unfinished run, or from the row itself."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from itertools import count
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from rewardq.checks.custom import arguments_of
from rewardq.client import Client
from rewardq.datasets.formats import revid
from rewardq.datasets.sources import source_of
from rewardq.display.phrases import counted
from rewardq.errors import InvalidInput
from rewardq.offline.layout import Columns, Layout
from rewardq.offline.pauses import with_pauses
from rewardq.offline.pipeline import Job, Pipeline
from rewardq.offline.progress import Progress, say
from rewardq.offline.resume import Journal
from rewardq.offline.row_facts import cut_off, stated_gold
from rewardq.offline.spool import key_of
from rewardq.offline.stored_scores import has_scores, scores_in
from rewardq.results import Result, Verdict, with_cut_off
from rewardq.tables import experience
from rewardq.tables.reading import Inputs
from rewardq.tables.replacing import beside
from rewardq.tables.rows import InputRow

T = TypeVar("T")

_BARE = {"id", "data_source", "rewards", "advantages", "results"}
_GOLD_READ = 10_000  # a label may hold megabytes of tests


class GradedRow(Struct, kw_only=True):
    """An input row with its results. One that is malformed or `skipped` has none."""

    row: InputRow
    number: int
    id: Any
    """The row's own, or else its number."""
    results: list[Result] = []
    source: str | None = None
    name: bytes | None = None
    """What stands for its prompt in any file: its id or its question."""
    prompt: bytes | None = None
    """Equal for the rows of one prompt, whatever their step. None if nothing names the prompt."""
    gold: bytes | None = None
    """Equal for equal golds, in any file. None if the row states none, and without `reuse`."""
    group: bytes | None = None
    """Equal for the rows that make one group, and None if it is a whole group."""
    is_logged: bool = False
    cut_off: list[bool] = []
    revid_item: Columns | None = None
    error: str | None = None
    skipped: str | None = None

    @property
    def is_readable(self) -> bool:
        return not (self.error or self.skipped)

    def without_values(self) -> GradedRow:
        return replace(self, row=InputRow(self.row.file, self.row.place), revid_item=None)


class Grader:
    """Grades rows in order. With `reuse`, or if it cannot be graded again, a row's own results stand.

    They never do if the command line says how to grade. `by_own_id` is that of `Layout.part_of`.
    """

    def __init__(
        self, client: Client, layout: Layout, timeout: float | None, *, reuse: bool, by_own_id: bool = True
    ) -> None:
        self._client, self._timeout, self._reuse, self._by_own_id = client, timeout, reuse, by_own_id
        self.layout = layout
        self.graded_rows = self.malformed = self.skipped = self.resumed = self.reused = self.ungraded = 0
        self._unscored = False

    @property
    def exit_status(self) -> int:
        return 2 if self.malformed else 1 if self.ungraded else 0

    @contextmanager
    def running(
        self, out: str | None, output: AbstractContextManager[T], *, restart: bool = False
    ) -> Iterator[tuple[T, Callable[[Inputs], Iterator[GradedRow]]]]:
        """Open the output, and give it with a function that grades inputs. Results are saved beside `out` meanwhile."""
        journal, whole = None, False
        try:
            with ExitStack() as stack:
                opened = stack.enter_context(output)
                if out is not None and (path := beside(out, "resume")):
                    journal = stack.enter_context(closing(Journal(path, restart=restart)))
                    _mention_other_versions(journal)
                pipeline = stack.enter_context(Pipeline[GradedRow](self._client, self._timeout, journal))
                yield opened, lambda inputs: stack.enter_context(closing(self._rows(pipeline, inputs)))
                if pipeline.gave_up:
                    say(f"gave up: {pipeline.gave_up}")
            whole = not self._unscored
        finally:
            if journal:
                self.resumed = journal.reused
                if whole or journal.empty:
                    journal.discard()
                else:
                    say("what was scored is saved; the same command carries on from here")

    def _rows(self, pipeline: Pipeline[GradedRow], inputs: Inputs) -> Generator[GradedRow, None, None]:
        numbers = count(1)
        jobs = (self._job(row, next(numbers)) if row else None for row in with_pauses(inputs))
        with Progress(inputs, self.layout) as progress:
            for job in pipeline.run(jobs):
                graded = job.about
                graded.results = graded.results or job.results
                if any(graded.cut_off):
                    graded.results = list(map(with_cut_off, graded.results, graded.cut_off))
                self._count(graded, progress)
                yield graded

    def _count(self, graded: GradedRow, progress: Progress) -> None:
        ungraded = [result for result in graded.results if result.reward is None]
        if graded.error:
            progress.complain(graded.row.where, graded.error)
        elif ungraded:
            progress.complain(graded.row.where, f"{ungraded[0].verdict}: {ungraded[0].detail}")
        progress.advance()
        self.graded_rows += graded.is_readable
        self.malformed += bool(graded.error)
        self.skipped += bool(graded.skipped)
        self.ungraded += len(ungraded)
        self._unscored |= any(result.verdict is Verdict.UNSCORED for result in ungraded)

    def _job(self, row: InputRow, number: int) -> Job[GradedRow]:
        own_id = self.layout.id(row)
        graded = GradedRow(row=row, number=number, id=number if own_id is None else own_id)
        try:
            if not row.error and has_scores(row.value) and self._keeps_scores(row):
                return self._as_scored(graded)
            return self._to_score(graded)
        except InvalidInput as error:
            return Job(replace(graded, error=str(error)), size=row.size)

    def _keeps_scores(self, row: InputRow) -> bool:
        return not self.layout.says_how_to_grade and (self._reuse or not self.layout.can_grade(row))

    def _as_scored(self, graded: GradedRow) -> Job[GradedRow]:
        columns = self.layout.described(graded.row)
        graded.results = scores_in(columns).results
        self.reused += 1
        problem = columns.get("reward_model") or columns.get("check") or stated_gold(columns)
        # A line of bare results is a whole group, and the ids of several datasets' rows may clash in it.
        is_bare = columns.keys() <= _BARE
        self._place(graded, columns, len(graded.results), problem, by_own_id=self._by_own_id and not is_bare)
        if is_bare:
            graded.prompt = graded.group
        return Job(graded, size=graded.row.size)

    def _to_score(self, graded: GradedRow) -> Job[GradedRow]:
        layout = self.layout
        columns = layout.columns(graded.row)
        graded.revid_item = item = columns if layout.is_revid(columns) else None
        if item and revid.method_of(item) not in revid.METHODS:
            graded.skipped = f"`test_method` is {revid.method_of(item)!r:.60}"
            return Job(graded, size=graded.row.size)
        check = layout.check(columns)
        job = Job(graded, check, layout.completions(columns, check), size=graded.row.size)
        # The user's scorer also gets the columns in which the samples of one group differ.
        problem = arguments.get("ground_truth") if (arguments := arguments_of(check)) else job.check_hash
        self._place(graded, columns, len(job.completions), problem, by_own_id=self._by_own_id)
        return job

    def _place(self, graded: GradedRow, columns: Columns, samples: int, problem: Any, *, by_own_id: bool) -> None:
        """Note the row's source, prompt and group. Rows share the last two only if they share their `problem`."""
        graded.source, graded.is_logged = source_of(columns), experience.is_logged(columns)
        graded.cut_off = cut_off(columns, samples)
        if self._reuse and (gold := stated_gold(columns)) is not None:
            graded.gold = key_of(str(gold)[:_GOLD_READ])
        if (name := self.layout.prompt_name(graded.row, columns)) is not None:
            graded.name = key_of(str(name))
            graded.prompt = key_of(graded.name, graded.source, problem)
        if (part_of := self.layout.part_of(graded.row, columns, samples, by_own_id=by_own_id)) is not None:
            graded.group = key_of(part_of, graded.source, problem)


def _mention_other_versions(journal: Journal) -> None:
    if journal.of_other_versions:
        say(
            f"{journal.path} holds {counted(journal.of_other_versions, 'row')} that another version of rewardq"
            " or of a plug-in scored. Such rows are scored again, and their old results stay there until --restart"
        )
