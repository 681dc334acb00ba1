"""Find a row's check and completions among its columns."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from rewardq.checks import Check
from rewardq.completions import text_of
from rewardq.datasets.columns import Row, is_chat_as_text, listed, look_up, present, structured, texts
from rewardq.datasets.errors import UnclearLabel
from rewardq.datasets.formats import code_contests, revid
from rewardq.datasets.resolve import format_of, solutions_from
from rewardq.datasets.row_ids import ids_in
from rewardq.datasets.side_tables import SideTables
from rewardq.errors import InvalidInput
from rewardq.offline.row_checks import RowChecks
from rewardq.offline.row_facts import GOLDS, cut_off, stated_question
from rewardq.reward_function import RewardFunction
from rewardq.tables import decimal_marks, experience
from rewardq.tables.rows import InputRow

Columns = dict[str, Any]

_GROUPS = ("completions", "responses", "extracted_output")
_SINGLES = ("completion", "response")
_SOLUTIONS = ("solutions", "solution")
_FILES_KEPT = 8
_LIST_AS_TEXT = re.compile(r"""\[\s*["'\]]""")


class Layout:
    """How the command line says that rows are to be read.

    `named` and `renames` map a name that we look for to the column that holds it. `with_labels` also reads the large
    labels that a log keeps apart, as giving a `function` does. The rest is for `RowChecks`.
    """

    def __init__(
        self,
        named: Mapping[str, str | None],
        *,
        renames: Sequence[str] = (),
        fields: Sequence[str] = (),
        stop: Sequence[str] = (),
        routes: Sequence[str] = (),
        tests: Sequence[str] = (),
        function: RewardFunction | None = None,
        fallback: RewardFunction | None = None,
        with_labels: bool = False,
    ) -> None:
        self._names = _pairs("--column", renames) | {name: column for name, column in named.items() if column}
        self._unseen_columns = set(self._names.values())
        settings = _pairs("--set", fields) | ({"stop": json.dumps(stop)} if stop else {})
        if "kind" in settings and "gold" not in self._names:
            raise InvalidInput("--set kind= goes with --gold")
        side_tables = SideTables(*tests) if tests else None
        self._checks = RowChecks(settings, _pairs("--route", routes, shortest=0), side_tables, function, fallback)
        self.settings = self._checks.settings
        self.says_how_to_grade = bool(settings or routes or tests or function or fallback or "gold" in self._names)
        self._stored_columns = experience.STORED_FIELDS if with_labels or function else ("check",)
        self._read_stored = lru_cache(_FILES_KEPT)(experience.read_stored)

    def unused_options(self) -> list[str]:
        """A warning for each option that no row has used so far."""
        return [
            *(f"no row has `{column}`" for column in sorted(self._unseen_columns)),
            *(
                f"--set {name} had no effect: it applies to no row's check"
                for name in sorted(self._checks.unused_settings)
            ),
        ]

    def columns(self, row: InputRow) -> Columns:
        """The row under the names that we look for, without its null columns."""
        columns = self.described(row)
        for name in ("completions", "gold"):
            if name in self._names and name not in columns:
                raise InvalidInput(f"`{self._names[name]}` is missing or null (the row has {listed(row.value)})")
        for name in self._stored_columns if experience.is_logged(columns) else ():
            if path := experience.stored_path(row.file, columns.get(name)):
                columns[name] = self._read_stored(path)
        return columns

    def described(self, row: InputRow) -> Columns:
        """The same for a row that is not to be graded. It may lack columns, and a log's other files are not read."""
        if row.error:
            raise InvalidInput(row.error)
        return self._renamed(self.own_columns(row))

    def own_columns(self, row: InputRow) -> Columns:
        """The row under its own names. A CSV file's lists of completions are decoded, and its gold has a point."""
        if not row.csv:
            own: Columns = row.value
            return own
        cells = self._csv_cells(row)
        for name in [self._names["gold"]] if "gold" in self._names else GOLDS:
            if decimal_marks.has_two_readings(cell := row.value.get(name, "")) and self._reads_numbers(cells):
                of_model = (*_GROUPS, *_SINGLES, self._names.get("completions"))
                try:
                    cells[name] = decimal_marks.with_point(cell, name, row.csv.marks, row.csv.delimiter, of_model)
                except InvalidInput as error:
                    raise UnclearLabel(str(error)) from None
        return cells

    def can_grade(self, row: InputRow) -> bool:
        """Whether the row has completions, and something to grade them against."""
        columns = self.described(row)
        return self._completions_column(columns) is not None and format_of(columns) is not None

    def id(self, row: InputRow) -> Any:
        """The row's own id, if it has one. This works for a malformed row too."""
        if "id" in self._names:
            return look_up(row.value, self._names["id"])
        return next((value for _, value in ids_in(row.value, "uid")), None)

    def part_of(self, row: InputRow, columns: Columns, samples: int, *, by_own_id: bool = True) -> Any:
        """What the row shares with the other rows of its group, or None if it is a whole group.

        With `by_own_id`, a row whose completion is not in a list needs no `--id` to share its id.
        """
        if "id" not in self._names and experience.is_logged(columns):
            return columns.get("part_of")
        if samples != 1 or self.is_revid(columns):
            return None
        is_sample = by_own_id and not _is_list(columns.get(self._completions_column(columns) or ""))
        return self.id(row) if is_sample or "id" in self._names else None

    def prompt_name(self, row: InputRow, columns: Columns) -> Any:
        """What names the row's prompt, if anything does. The id of a log's line may be new at every step."""
        if "id" not in self._names and experience.is_logged(columns):
            return columns["prompt_id"] if "prompt_id" in columns else stated_question(columns) or columns.get("id")
        return own_id if (own_id := self.id(row)) is not None else stated_question(columns)

    def label(self, columns: Columns) -> Any:
        """The value in the column that `--gold` names, if it names one."""
        return columns["gold"] if "gold" in self._names else None

    def check(self, columns: Columns) -> Check:
        return self._checks.check(columns, self.label(columns), self.without_completions)

    def is_revid(self, columns: Row) -> bool:
        """Whether the row is graded as a ReVID item, which also carries the columns of the dataset it came from."""
        return not (self._checks.function or "gold" in self._names) and format_of(columns) is revid

    def completions(self, columns: Columns, check: Check) -> list[str]:
        name, found = self._completions(columns)
        label = self._names.get(name, name)
        if self.is_revid(columns):
            return [revid.program(columns, text) for text in _texts(label, found)]
        if not found:
            raise InvalidInput(f"`{label}` is empty")
        if experience.is_logged(columns) and name == "completions" and "completions" not in self._names:
            return experience.graded_texts(columns, check, _texts(label, found))
        return _texts(label, found, check, cut_off(columns, len(found)))

    def as_written(self, columns: Columns) -> list[Any]:
        """Each completion as its text or its messages. A log has the messages if they say more than the text."""
        if self._completions_column(columns) is None:
            raise InvalidInput("the row has no completions; score with --keep-columns, or give --completions")
        found, turns = self._completions(columns)[1], columns.get("turns")
        if experience.is_logged(columns) and isinstance(turns, list) and len(turns) == len(found):
            return [messages or text for messages, text in zip(turns, found, strict=True)]
        return found

    def solutions(self, columns: Columns) -> list[str]:
        """The row's gold solutions: those of the column named, else of its format, else of a column so called."""
        if "solutions" not in self._names and (its_own := solutions_from(columns)):
            return its_own
        if "solutions" not in self._names and format_of(columns) is code_contests:  # it has none in Python
            return []
        name = next((name for name in _SOLUTIONS if name in columns and name != self._names.get("gold")), None)
        if name is None:
            return []
        found = columns[name]
        if isinstance(found, str) and (not found or _LIST_AS_TEXT.match(found)):
            found = texts(columns, name)
        return _texts(self._names.get(name, name), _one_or_more(found))

    def _renamed(self, cells: Columns) -> Columns:
        named = {name: look_up(cells, column) for name, column in self._names.items()}
        self._unseen_columns -= {self._names[name] for name, value in named.items() if value is not None}
        columns = present(cells | named)
        if isinstance(columns.get("check"), dict):
            columns["check"] = present(columns["check"])
        return columns

    def _reads_numbers(self, cells: Columns) -> bool:
        """Whether the row's gold is graded as a value, and not as text or by the user's function."""
        try:
            return hasattr(self.check(self._renamed(cells)), "tolerance")
        except InvalidInput as error:
            return isinstance(error, UnclearLabel)

    def _completions_column(self, columns: Columns) -> str | None:
        if "extracted_output" in columns and "completions" not in self._names and self.is_revid(columns):
            return "extracted_output"
        return next((name for name in (*_GROUPS, *_SINGLES) if name in columns), None)

    def _completions(self, columns: Columns) -> tuple[str, list[Any]]:
        if (name := self._completions_column(columns)) is None:
            raise InvalidInput(f"the row has no `completions` (it has {listed(columns)}); name them with --completions")
        found = columns[name]
        if name in _SINGLES or name in self._names:
            found = _one_or_more(found)
        elif isinstance(found, str) and found.startswith("["):  # a table keeps lists of unlike items as text
            found = structured(found, name)
        if not isinstance(found, list):
            raise InvalidInput(f"`{self._names.get(name, name)}` must be a list, not {found!r:.60}")
        return name, found

    def _csv_cells(self, row: InputRow) -> Columns:
        """The row's cells, with lists of completions decoded, and with the empty cells that are values."""
        cells, named = dict(row.value), self._names.get("completions")
        if "data_source" in row.header:
            cells.setdefault("data_source", "")  # DeepScaleR's is the empty name
        for name in (name for name in (named, *_GROUPS, *_SINGLES) if name in row.header):
            text = cells.setdefault(name, "")
            if is_chat_as_text(text) or (name not in _SINGLES and _LIST_AS_TEXT.match(text)):
                cells[name] = structured(text, name)
        return cells

    def without_completions(self, columns: Row) -> Row:
        dropped = () if self.is_revid(columns) else (*_GROUPS, *_SINGLES, self._names.get("completions"))
        return {name: value for name, value in columns.items() if name not in dropped}


def _pairs(option: str, given: Sequence[str], shortest: int = 1) -> dict[str, str]:
    """The values of a repeated `--option NAME=VALUE`, in which NAME has at least `shortest` characters."""
    for pair in given:
        if "=" not in pair[shortest:]:
            raise InvalidInput(f"{option} takes NAME=VALUE, not {pair!r}")
    return dict(pair.split("=", 1) for pair in given)


def _one_or_more(found: Any) -> Any:
    """A group of one, if `found` is a single text or a single conversation."""
    return found if _is_list(found) else [found]


def _is_list(found: Any) -> bool:
    """Whether it is a list of completions, and not the messages of one."""
    return isinstance(found, list) and not (found and all(isinstance(part, dict) for part in found))


def _texts(label: str, completions: Sequence[Any], check: Check | None = None, cut: Sequence[bool] = ()) -> list[str]:
    found = []
    for index, completion in enumerate(completions):
        try:
            found.append(text_of(completion, check, cut_off=bool(cut and cut[index])))
        except InvalidInput as error:
            raise InvalidInput(f"`{label}[{index}]`: {error}") from None
    return found
