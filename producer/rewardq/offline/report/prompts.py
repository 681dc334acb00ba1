"""What became of each prompt over a whole run."""

from __future__ import annotations

from msgspec import Struct

from rewardq.offline.report.lines import Line
from rewardq.offline.sections import one_line
from rewardq.offline.votes import vote_of
from rewardq.results import Verdict

_FEWEST_SAMPLES = 4
"""With fewer, "always" and "most" say nothing."""
_MOST_RIGHT = 0.1
"""A wrong gold is still hit now and then, by mistake."""
_ANSWERS_KEPT = 8


class PromptHistory(Struct, kw_only=True):
    id: str
    source: str
    question: str = ""
    """The problem. It is filled in at the end, for the prompts that are shown."""
    gold: str | None
    samples: int = 0
    graded: int = 0
    correct: int = 0
    cpu_seconds: float = 0.0
    answered: int = 0
    """The samples that gave one answer, without hedging or copying the question."""
    wrong_answers: dict[str, tuple[str, int]] = {}
    """A few of the commonest, by value: each as it was written, and a count that may be low."""

    def add(self, line: Line) -> None:
        for result in line.results:
            self.samples += 1
            self.graded += result.reward is not None
            self.correct += result.verdict is Verdict.CORRECT
            self.cpu_seconds += result.cpu_seconds
            if (vote := vote_of(result)) is not None:
                self.answered += 1
                if result.verdict is Verdict.WRONG:
                    self._count(vote, result.answer or "")

    @property
    def always_wrong(self) -> bool:
        return self.graded >= _FEWEST_SAMPLES and not self.correct

    @property
    def always_right(self) -> bool:
        return self.correct == self.graded >= _FEWEST_SAMPLES

    @property
    def commonest_wrong_answer(self) -> tuple[str, int]:
        return max(self.wrong_answers.values(), key=lambda its: its[1], default=("", 0))

    @property
    def gold_is_doubtful(self) -> bool:
        """Whether most answers agree on something else, and hardly any on the gold."""
        agreeing = self.commonest_wrong_answer[1]
        enough = self.graded >= _FEWEST_SAMPLES and agreeing >= _FEWEST_SAMPLES - 1
        return enough and 2 * agreeing > self.answered and self.correct <= _MOST_RIGHT * self.answered

    def _count(self, vote: str, answer: str) -> None:
        answers, key = self.wrong_answers, one_line(vote)
        if key not in answers and len(answers) == _ANSWERS_KEPT:
            del answers[min(answers, key=lambda other: answers[other][1])]  # the oldest of the rarest
        written, count = answers.get(key) or (one_line(answer), 0)
        answers[key] = written, count + 1
