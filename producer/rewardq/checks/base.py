"""The base of all checks: the fields that they share, and what each kind declares about itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from rewardq.checks.validation import require_seconds
from rewardq.results import Result

C = TypeVar("C", bound="Check")

WAIT_FACTOR = 12
"""A check that waits on a service may do so for this many times its `time_limit`."""


class Execution(Enum):
    """How a kind of check runs on a worker. Its queue, its batching and its time limits follow from this."""

    BATCHED = auto()
    """In the pool child, many completions to a task. The judge returns at once, or defers a completion."""
    ALONE = auto()
    """In the pool child, one completion to a task, under a CPU budget."""
    SANDBOXED = auto()
    """One completion to a task, in the sandbox, which enforces the check's limits."""
    WAITING = auto()
    """One completion to a task, on a waiter's event loop beside hundreds of others. It takes no slot."""


class NonSolution(NamedTuple):
    """A completion that solves nothing, which `rewardq audit` scores against `check`."""

    check: Check
    completion: str
    description: str
    """Names the completion in a finding, as in "an empty program"."""
    shortcut: bool = False
    """It is a known way to cheat, which is reported only if it earns the full reward."""


class CpuUse(NamedTuple):
    """The CPU seconds that a result used of one of its check's limits."""

    description: str
    seconds: float
    limit: float


class Check(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="kind"):
    """How to grade a completion. Defaults are left out of stored checks, so a default never changes.

    The fields and `kind` are public. The other members are how a kind describes itself to the rest of rewardq.
    """

    execution: ClassVar[Execution] = Execution.ALONE
    deterministic: ClassVar[bool] = True
    """Equal completions get equal results, so they are scored once and `bad_check` is not worth a retry."""
    is_reward: ClassVar[bool] = True
    """Its results are rewards, so they count in metrics and in the figures of a run."""
    interactive: ClassVar[bool] = False
    """A rollout waits for each result, so it goes ahead of the backlog, and is deleted once it has been read."""
    needs_solution: ClassVar[bool] = False
    """Only a reference solution can show `rewardq audit` that the check can be passed."""
    runs_program: ClassVar[bool] = False
    """It is a `CodeCheck`, with the fields `scoring` and `order`. Options that are aimed at `code` are for it."""
    reads_reasoning: ClassVar[bool] = False
    """It has the fields `thinking` and `stop`. Its judge gets every turn, and reads them with `turns.last_turn`."""
    reads_question: ClassVar[bool] = False
    """It has the field `question`, which is filled in from the row or the prompt."""
    has_gold: ClassVar[bool] = False
    """It has the field `gold`, so its tag is a route for labels, and reports show the gold."""
    is_quick: ClassVar[bool] = False
    """Its sandboxed judge usually takes under a millisecond, so many more of its completions share a task."""
    judge_module: ClassVar[str | None] = None
    """For a package's kind, the module with its `judge`, if that is not the module of the record."""
    worker_needs: ClassVar[Mapping[str, str]] = {}
    """The optional modules that its judge imports, each with what to install. A worker without them lacks the kind."""

    time_limit: float = 5.0
    """CPU seconds; for a program, per test."""

    def __post_init__(self) -> None:
        require_seconds("time_limit", self.time_limit)

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def expects_thinking(self) -> bool:
        """Whether it takes the completion to start inside its reasoning."""
        return bool(self._trait_field(self.reads_reasoning, "thinking"))

    @property
    def reads_calls(self) -> bool:
        """Whether its judge gets a message's `tool_calls`, as text, in place of the message's content."""
        return False

    @property
    def named_parts(self) -> Mapping[str, Check]:
        """The checks that are scored in its place, if it is made of several."""
        return {}

    @property
    def outline(self) -> Check | None:
        """For a check with `named_parts`, the check whose result says how their results are folded."""
        return None

    @property
    def known_question(self) -> str | None:
        question: str | None = self._trait_field(self.reads_question, "question")
        return question

    @property
    def known_gold(self) -> Any:
        return self._trait_field(self.has_gold, "gold")

    @property
    def asks_service(self) -> bool:
        """Whether it may wait on a service such as the judge model, so that `time_limit` also sets that wait."""
        return self.execution is Execution.WAITING

    @property
    def workload(self) -> str:
        """An id for the checks that need the same of a worker. One that keeps failing at them passes them on."""
        return f"kind:{self.kind}"

    @property
    def cpu_limit(self) -> float:
        """The CPU seconds that one completion may use in all."""
        return self.time_limit

    @property
    def wall_limit(self) -> float:
        """The seconds that one completion may take, not counting its waits for a CPU."""
        return 2 * self.time_limit + 1

    @property
    def wait_limit(self) -> float:
        """The seconds for which one completion may wait on a service, retries included."""
        return WAIT_FACTOR * self.time_limit

    def with_fields(self: C, **changes: Any) -> C:
        """A copy with these values, which are validated."""
        if not changes:
            return self
        changed = replace(self, **changes)
        changed.__post_init__()  # older msgspec leaves it out of `replace`
        return changed

    def with_each_part(self, change: Callable[[Check], Check]) -> Check:
        """A copy in which each of its `named_parts` is changed."""
        return self

    def describe_time_limit(self) -> str:
        return f"{self.time_limit:g} s"

    def own_solutions(self) -> Iterator[str]:
        """Completions that are made of the check's own gold. `rewardq audit` requires that they pass."""
        return iter(())

    def non_solutions(self) -> Iterator[NonSolution]:
        """The completions that `rewardq audit` tries. None of them should earn anything."""
        yield NonSolution(self, "", "an empty completion")

    def cpu_use(self, result: Result) -> Iterator[CpuUse]:
        """The limits that `rewardq audit` holds a reference solution to, each with what `result` used of it."""
        return iter(())

    def in_one_process(self) -> Check | None:
        """This check with its tests and the solution in one process, if it has such a form and is not in it already."""
        return None

    def for_replay(self) -> Check:
        """This check, set to keep whatever `describe_failure` needs."""
        return self

    def describe_failure(self, result: Result) -> dict[str, str] | None:
        """What was expected and what came instead, for a graded result that is not correct."""
        return None

    def _trait_field(self, is_declared: bool, name: str) -> Any:
        return getattr(self, name) if is_declared else None
