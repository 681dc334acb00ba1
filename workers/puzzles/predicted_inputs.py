"""Half of `codeio`'s entries ask for any input that gives an output, and show the code. The library pays only one."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from rewardq import Call, Puzzle

_CODE = re.compile(r"Can you predict a feasible input .*?not copy spans of code directly\.\n(.*)", re.DOTALL)
_CALLER = """
def run_with(text):
    import json

    def without_nulls(pairs):  # as in the check's metadata
        return {key: value for key, value in pairs if value is not None}

    return json.loads(json.dumps(main_solution(**json.loads(text))), object_pairs_hook=without_nulls)
"""
_TOLERANCE = 1e-9


def trial_of(check: Puzzle, answer: str) -> tuple[Call, str] | None:
    """A check and a program, which passes it if the entry's code gives the entry's output for this input.

    That code may evaluate its input, so it runs as any program does: in a process of its own, without the gold.
    """
    if check.task != "codeio" or not (code := _CODE.search(check.question or "")):
        return None
    with suppress(ValueError, LookupError, AttributeError, RecursionError):
        if json.loads(answer).keys() == json.loads(check.gold or "").keys():
            output = json.loads(str(check.metadata))["output_data"]
            call = Call(fn_name="run_with", inputs=[[answer]], outputs=[output], float_tolerance=_TOLERANCE)
            return call.with_fields(time_limit=check.cpu_limit), f"``````python\n{code[1]}\n{_CALLER}\n``````"
    return None
