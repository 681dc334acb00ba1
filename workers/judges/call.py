"""Judge a function by what it returns. The program is given the arguments, and never the expected value."""

from __future__ import annotations

import json
import marshal
import re
import reprlib
from collections.abc import Iterable
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

from msgspec.structs import replace

from rewardq.checks import Call
from rewardq.results import Result, Verdict
from rewardq.shortening import brief, clipped
from workers.code.attempts import Attempt, count_tests
from workers.code.checkers.compare import close, close_to_integer
from workers.code.checkers.excerpts import common_start
from workers.code.languages import python
from workers.code.program import Submission
from workers.code.python.confined import call
from workers.code.python.confined.descriptors import ARGUMENTS, RESULT, in_order
from workers.code.python.confined.quick.serve import CALL
from workers.code.python.program import PythonProgram
from workers.code.python.shared_process import SharedTests, run_together
from workers.code.python.source import defines
from workers.code.quick_tests import RunTogether
from workers.code.scorers.numbered import scorer_for
from workers.code.slot import NO_SLOT, Slot
from workers.grading import BadCheck
from workers.sandbox import Box, Limits, MemoryFile

# Parsing multiplies a text's size, so one that is far longer than the right answer is not parsed.
_SPARE_RESULT_BYTES = 1 << 20
_RESULT_GROWTH = 8


def judge(check: Call, completion: str, slot: Slot = NO_SLOT) -> Result:
    scorer = scorer_for(check, count_tests(len(check.inputs), len(check.outputs)))
    if not re.fullmatch(r"\w{1,200}", check.fn_name):
        raise BadCheck(f"`fn_name` is not a name: {check.fn_name!r:.60}.")
    code = python.find_code(check, completion, defines([check.fn_name]))
    found = Submission(code, lambda code: PythonProgram(code, check.preload, check.prelude))
    return found.run(check, scorer, slot, partial(_run_test, check), partial(_together, check))


def _together(check: Call, program: PythonProgram) -> RunTogether:
    def attempt(index: int, printed: bytes, returned: bytes) -> Attempt:
        return Attempt(verdict=_compare(check.outputs[index], returned, check.float_tolerance).verdict, output=printed)

    tests = SharedTests(CALL, check.fn_name, lambda index: _marshal(list(check.inputs[index])), attempt)
    return partial(run_together, program, tests)


def _run_test(check: Call, program: PythonProgram, index: int, limits: Limits) -> Attempt:
    expected = check.outputs[index]
    limits = replace(limits, output_bytes=limits.output_bytes + _longest_result(expected))
    with MemoryFile(_marshal(list(check.inputs[index]))) as arguments, MemoryFile() as result:
        files = in_order({ARGUMENTS: arguments.fileno(), RESULT: result.fileno()})
        with Box(program.profile()) as box:
            run = box.run(program.function(call.__name__, check.fn_name), limits, extra=files)
        if failure := program.failure(run.outcome, run.stderr):
            found = _Compared(failure.verdict, failure.detail)
        else:
            found = _compare(expected, result.read(), check.float_tolerance)
        attempt = Attempt.of(found.verdict, found.detail, run.outcome, run.stdout)
        return replace(attempt, actual=found.actual, expected=found.expected)


def _longest_result(expected: Any) -> int:
    return _SPARE_RESULT_BYTES + _RESULT_GROWTH * len(_marshal(expected))


def _marshal(value: Any) -> bytes:
    try:
        # Version 2 has no back-references, so lists that are one object in the check are separate in the program.
        return marshal.dumps(value, 2)
    except ValueError:
        raise BadCheck("A test holds a value that is not plain data.") from None


class _Compared(NamedTuple):
    verdict: Verdict
    detail: str = ""
    actual: str = ""
    expected: str | None = None


def _compare(expected: Any, result: bytes, tolerance: float | None) -> _Compared:
    if not result:
        return _Compared(Verdict.RUNTIME_ERROR, "the program exited before its function returned")
    got, parts = f"a value of {len(result):,} bytes", None
    try:
        if len(result) <= _longest_result(expected):
            tree = json.loads(result.decode("utf-8", "surrogatepass"))
            if _same(expected, tree, tolerance):
                return _Compared(Verdict.CORRECT)
            got = _show(_value(tree, most=20))
            if "..." in brief(expected) + got:  # either is shown shortened
                parts = _wrong_parts(expected, tree, tolerance)
    except (ValueError, TypeError, OverflowError, RecursionError):
        got = "something that is not plain data"
    wanted, given = parts or (None, got)
    return _Compared(Verdict.WRONG, f"expected {_show(expected)} but got {got}", given, wanted)


def _wrong_parts(expected: Any, tree: Any, tolerance: float | None, path: str = "") -> tuple[str, str] | None:
    """What was expected and given at the first place inside a value that is wrong. None if it is wrong as a whole."""
    pairs: Iterable[tuple[Any, Any, Any]] = ()
    if isinstance(expected, (list, tuple)) and isinstance(tree, list):
        pairs = ((at, *pair) for at, pair in enumerate(zip_longest(expected, tree, fillvalue=_NOTHING)))
    elif isinstance(expected, dict) and isinstance(tree, dict) and isinstance(tree.get(call.DICT), list):
        actual = {_key(key, expected): item for key, item in tree[call.DICT]}
        pairs = ((key, expected.get(key, _NOTHING), actual.get(key, _NOTHING)) for key in expected | actual)
    elif isinstance(expected, str) and isinstance(tree, str) and (start := common_start(expected, tree) - 10) > 0:
        path, expected, tree = f"{path}[{start}:]", expected[start:], tree[start:]
    for key, want, got in pairs:
        if want is _NOTHING or got is _NOTHING or not _same(want, got, tolerance):
            return _wrong_parts(want, got, tolerance, f"{path}[{_show(key)}]")
    place = clipped(path, 200)
    return (f"at {place}: {_show(expected)}", f"at {place}: {_show(_value(tree, most=20))}") if path else None


def _same(expected: Any, tree: Any, tolerance: float | None) -> bool:
    """Walks the expected value and not the tree, so a hostile tree costs no more than a right one."""
    if isinstance(expected, (list, tuple)):
        if not isinstance(tree, list) or len(tree) != len(expected):
            return False
        return expected == tree or all(_same(want, got, tolerance) for want, got in zip(expected, tree, strict=True))
    if isinstance(expected, dict):
        pairs = _members(tree, call.DICT, len(expected))
        if pairs is None:
            return False
        actual = {_key(key, expected): item for key, item in pairs}
        return actual.keys() == expected.keys() and all(_same(expected[key], actual[key], tolerance) for key in actual)
    if isinstance(expected, (set, frozenset)):
        members = _members(tree, call.SET, len(expected))
        return members is not None and expected == set(map(_hashable, members))
    actual = _value(tree, most=0)
    if isinstance(expected, float) and isinstance(actual, float) and expected != expected:
        return actual != actual
    return bool(expected == actual) or _within(expected, actual, tolerance)


def _within(expected: Any, actual: Any, tolerance: float | None) -> bool:
    if not tolerance or not {type(expected), type(actual)} <= {int, float}:
        return False
    if isinstance(expected, int):
        return type(actual) is float and close_to_integer(expected, actual, tolerance)
    return close(expected, actual, tolerance)


def _members(tree: Any, tag: str, count: int) -> list[Any] | None:
    members = tree.get(tag) if isinstance(tree, dict) else None
    return members if isinstance(members, list) and len(members) == count else None


def _key(tree: Any, expected: dict[Any, Any]) -> Any:
    """JSON has made the expected keys into text."""
    key = _hashable(tree)
    return key if isinstance(tree, (str, list, dict)) or key in expected else json.dumps(key)


def _hashable(tree: Any) -> Any:
    if isinstance(tree, list):
        return tuple(map(_hashable, tree))
    if isinstance(tree, dict) and call.SET in tree:
        return frozenset(map(_hashable, tree[call.SET][:1000]))
    return _value(tree, most=0)


def _value(tree: Any, most: int) -> Any:
    """The value of a tree, with at most `most` members of each container."""
    if isinstance(tree, list):
        return [_value(item, most) for item in tree[: most + 1]]
    if not isinstance(tree, dict):
        return tree
    ((tag, content),) = tree.items()
    if tag == call.DICT:
        return {_hashable(key): _value(item, most) for key, item in content[:most]}
    if tag == call.SET:
        return set(map(_hashable, content[:most]))
    if tag == call.INTEGER:
        return int(content, 16)
    if tag == call.BYTES:
        return bytes.fromhex(content)
    return complex(*content) if tag == call.COMPLEX else _Other(str(content))


class _Other:
    """An object of the program's own class. It equals nothing."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"<{self._name}>"


_NOTHING = _Other("nothing")


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 3
        self.maxstring = self.maxother = 80
        self.maxlist = self.maxtuple = self.maxset = self.maxdict = 20

    def repr_int(self, x: int, level: int) -> str:
        return super().repr_int(x, level) if x.bit_length() < 2000 else f"<an integer of {x.bit_length():,} bits>"


def _show(value: Any) -> str:
    return clipped(_Brief().repr(value), 200)
