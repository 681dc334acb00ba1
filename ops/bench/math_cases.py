"""Math against Math-Verify in a process pool."""

from __future__ import annotations

import json
import logging
import multiprocessing
import time
from collections.abc import Iterator
from functools import lru_cache
from random import Random
from typing import Any

from ops import workloads
from ops.bench.harness import CORES, Comparison, Options, Run, compare, through_rewardq
from rewardq import Math, check_from

# The two differ where Math-Verify is wrong, which on real answers is one time in twenty.
_MUST_AGREE = 0.9
_LONG = 32 * 1024
_PATHOLOGICAL = [
    "9^{9^{9^{9}}}",
    "(10^{9})!",
    "\\binom{10^{12}}{10^{6}}",
    "(x+y+1)^{400}",
    "(" * 300 + "1" + ")" * 300,
    "1" + " " * 60_000 + "2",
]


def answers(options: Options) -> workloads.Work:
    """The groups of the files given, or else made-up ones."""
    if not options.math:
        random = Random(1)
        return [workloads.varied_math(random) for _ in range(450)]
    rows = [json.loads(line) for path in options.math for line in path.read_text("utf-8").split("\n") if line]
    return [(check, row["completions"]) for row in rows if isinstance(check := check_from(row), Math)]


def long_step(options: Options) -> workloads.Work:
    """512 groups of 16 distinct completions of 32 KB: made-up reasoning, then one of the group's own completions."""
    random = Random(2)
    groups = answers(options)
    filler = workloads.reasoning(random, 64 * _LONG)

    def lengthened(completion: str) -> str:
        start = random.randrange(len(filler) - _LONG)
        padding = filler[start : start + max(0, _LONG - len(completion))]
        head, think, rest = completion.rpartition("<think>")
        return f"{head}{think}{padding}\n\n{rest}"

    chosen = random.sample(groups, 512) if len(groups) >= 512 else random.choices(groups, k=512)
    return [(check, [lengthened(texts[index % len(texts)]) for index in range(16)]) for check, texts in chosen]


def files(options: Options) -> Iterator[Comparison]:
    work = answers(options)
    title = f"Math, {sum(len(texts) for _, texts in work):,} answers, against Math-Verify"
    yield compare(title, lambda: through_rewardq(work), lambda: _math_verify(work), options, 8, must_agree=_MUST_AGREE)


def long(options: Options) -> Iterator[Comparison]:
    work = long_step(options)
    title = "Math, 8,192 completions of 32 KB, against Math-Verify"
    yield compare(title, lambda: through_rewardq(work), lambda: _math_verify(work), options, 8, must_agree=_MUST_AGREE)


def pathological(options: Options) -> Iterator[Comparison]:
    clean, random = long_step(options), Random(3)
    spoiled = [(check, list(texts)) for check, texts in clean]
    for number, place in enumerate(random.sample(range(8192), 82)):
        answer = _PATHOLOGICAL[number % len(_PATHOLOGICAL)]
        spoiled[place // 16][1][place % 16] += f"\n\nNo, the answer is $\\boxed{{{answer}+{number}}}$."
    title = "That step with 1% pathological answers, against without"
    yield compare(
        title,
        lambda: through_rewardq(spoiled),
        lambda: through_rewardq(clean),
        options,
        1.2,
        at_most=True,
        must_agree=0.989,
        repeats=2,
    )


def _math_verify(work: workloads.Work) -> Run:
    pairs = [(str(check.gold), text) for check, texts in work if isinstance(check, Math) for text in texts]
    context = multiprocessing.get_context("spawn")
    warm = context.Barrier(CORES + 1)
    with context.Pool(CORES, _warm_up, (warm,)) as pool:
        warm.wait()
        start = time.perf_counter()
        passed = pool.starmap(_verify, pairs, chunksize=16)
        return Run(time.perf_counter() - start, passed)


def _warm_up(warm: Any) -> None:
    logging.disable(logging.WARNING)
    _verify("x^2 - 1", "\\boxed{(x-1)(x+1)}")
    warm.wait()


def _verify(gold: str, completion: str) -> bool:
    from math_verify import parse, verify

    return bool(verify(_gold(gold), parse(completion)))


@lru_cache
def _gold(gold: str) -> Any:
    from math_verify import parse

    return parse(gold if "$" in gold else f"${gold}$")
