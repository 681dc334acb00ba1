"""What scoring gives back: a result for each completion, and a group of them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from enum import Enum
from typing import ClassVar

from msgspec import Struct, field
from msgspec.structs import replace


class Verdict(str, Enum):
    """How a completion, or one of its tests, ended. Equal to its text: `verdict == "correct"`."""

    # Verdicts on the completion. The reward is a number.
    CORRECT = "correct"
    PARTIAL = "partial"
    WRONG = "wrong"
    NO_ANSWER = "no_answer"
    COMPILE_ERROR = "compile_error"
    RUNTIME_ERROR = "runtime_error"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    OUTPUT_LIMIT = "output_limit"
    # The check is faulty, or rewardq could not grade. The reward is None.
    BAD_CHECK = "bad_check"
    UNSCORED = "unscored"
    # Only for a test or subtask that did not run, because an earlier one had decided the outcome.
    SKIPPED = "skipped"

    def __str__(self) -> str:
        return self.value


class Flag(str, Enum):
    """A fact about a result that programs may act on, where `detail` is only for people to read."""

    GOLD_UNPARSED = "gold_unparsed"
    """The gold could be compared only as text."""
    HEDGED = "hedged"
    """The completion offers several answers, or denies the one that it gives."""
    COPIED_QUESTION = "copied_question"
    """The answer has the gold's value, but only restates a formula of the question."""
    UNSURE = "unsure"
    """The answer was rejected because the rules could not read or compare it. A reader might accept it."""
    JUDGED = "judged"
    """The judge model decided, and not the rules."""
    RAN_ON = "ran_on"
    """The model went on after its turn had ended, and that text was dropped."""
    CUT_OFF = "cut_off"
    """The completion hit its token limit."""
    RAISED = "raised"
    """Its scorer raised an error on this completion every time. It gets 0 if another of its group was graded."""
    NOTHING_GRADED = "nothing_graded"
    """With `raised`: the function had not yet graded anything on that worker, so the other workers were tried too."""

    def __str__(self) -> str:
        return self.value


class TestResult(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One test of a program. `output` is kept only when the check sets `keep_output`."""

    __test__: ClassVar[bool] = False  # pytest would collect it by its name

    name: str
    verdict: Verdict
    score: float = 0.0
    cpu_seconds: float = 0.0
    output: str | None = None
    actual: str | None = None
    """For the first test that failed, the start of what the program printed or the function returned."""
    expected: str | None = None
    """Set if that goes wrong only further on: what was expected around that place. `actual` is then the same part."""


class SubtaskResult(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One subtask of a contest problem: it earned `score` (0 to 1) of its `points`, on the tests named."""

    name: str
    verdict: Verdict
    score: float = 0.0
    points: float = 0.0
    tests: tuple[str, ...] = ()


class RunResult(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """How a snippet ran. `correct` means that it exited with status 0, and `unscored` that we could not run it."""

    verdict: Verdict
    stdout: str = ""
    stderr: str = ""
    exit_status: int | None = None
    """Negative for a signal. None if it never started, or passed a limit."""
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0
    """CPU time plus sleep."""
    files: dict[str, bytes] = field(default_factory=dict)
    truncated: bool = False
    """The middle of a stream was left out."""
    detail: str = ""
    """How it ended, in a sentence. That of an `unscored` run is for the operator, not the model."""

    @property
    def ok(self) -> bool:
        return self.verdict is Verdict.CORRECT

    @property
    def text(self) -> str:
        """What to show the model: both streams, and then how the snippet ended unless they say so."""
        if self.verdict in (Verdict.UNSCORED, Verdict.BAD_CHECK):
            return "The sandbox is unavailable, through no fault of the code. Try again."
        explained = self.ok or (self.stderr and (self.verdict is Verdict.COMPILE_ERROR or self.exit_status == 1))
        parts = [part for part in (self.stdout, self.stderr, "" if explained else self.detail) if part]
        return "".join(part.removesuffix("\n") + "\n" for part in parts[:-1]) + "".join(parts[-1:])


class Result(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """The outcome for one completion. `reward` is None exactly when it could not be graded."""

    verdict: Verdict
    reward: float | None
    answer: str | None = None
    """What was extracted from the completion."""
    detail: str = ""
    """The reason for the verdict, in a sentence for people to read."""
    cpu_seconds: float = 0.0
    tests: tuple[TestResult, ...] = ()
    subtasks: tuple[SubtaskResult, ...] = ()
    flags: tuple[str, ...] = ()
    """Values of `Flag`. They are text, so that a client can read those of a newer worker."""
    found_in: str | None = None
    """Where `answer` stood: `boxed`, `tags`, `hashes`, `line`, `json`, or `prose` if the completion did not mark it."""
    extras: dict[str, float] = field(default_factory=dict)
    """The numbers that a custom function returned beside its `score`."""
    run: RunResult | None = None
    """Private: it carries the outcome of `Client.run` from the worker."""
    value: str | None = None
    """Equal for answers of equal value. It is None where the answer's text or its verdict says as much."""

    def __hash__(self) -> int:  # the generated one would fail on `extras`
        return hash((self.verdict, self.reward, self.answer, self.detail))

    @classmethod
    def unscored(cls, detail: str) -> Result:
        """We could not grade the completion."""
        return cls(verdict=Verdict.UNSCORED, reward=None, detail=detail)

    @classmethod
    def bad_check(cls, detail: str) -> Result:
        """The check cannot grade anything."""
        return cls(verdict=Verdict.BAD_CHECK, reward=None, detail=detail)


def with_cut_off(result: Result, is_cut_off: bool) -> Result:
    """The result, flagged if its completion hit the token limit. The workers do that only if they read its answer."""
    if is_cut_off and Flag.CUT_OFF not in result.flags:
        return replace(result, flags=(*result.flags, Flag.CUT_OFF.value))
    return result


def is_flat(rewards: Iterable[float | None]) -> bool:
    """Whether the graded rewards are all equal."""
    return len({reward for reward in rewards if reward is not None}) <= 1


class Group(Struct, frozen=True, kw_only=True):
    """The results for one prompt's completions, in the order of the completions."""

    id: str
    results: list[Result]
    complete: bool = True
    """False when the deadline came first; what was missing then is `unscored`."""

    @property
    def rewards(self) -> list[float | None]:
        return [result.reward for result in self.results]

    @property
    def flat(self) -> bool:
        """Whether all graded rewards are equal, so that GRPO learns nothing from the group."""
        return is_flat(self.rewards)

    def advantages(self, *, epsilon: float = 1e-6, ddof: int = 1, scale: bool = True) -> list[float]:
        """`(reward - mean) / (std + epsilon)`. An ungraded completion gets 0 and is left out of both statistics.

        The deviation divides by `n - ddof`. With `scale=False` the rewards are only centred, as in Dr. GRPO.
        """
        if self.flat:
            return [0.0] * len(self.results)
        graded = [reward for reward in self.rewards if reward is not None]
        mean = math.fsum(graded) / len(graded)
        std = math.hypot(*(reward - mean for reward in graded)) / math.sqrt(len(graded) - ddof)
        divisor = std + epsilon if scale else 1.0
        return [0.0 if reward is None else (reward - mean) / divisor for reward in self.rewards]
