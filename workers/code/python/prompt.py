"""Join a completion to the start of a program, as HumanEval gives one."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Callable, Collection
from functools import lru_cache

from workers.code.python.source import defines
from workers.grading import BadCheck

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
# Where a base model, having finished the function, goes on to something else.
_NEXT_THING = re.compile(r"\n(?=[^\s#])")


def readings(prompt: str, code: str, entry_points: Collection[str], wanted: Collection[str]) -> list[tuple[str, str]]:
    """The pairs of the prompt's code and a program that the code may mean, the likeliest first.

    A whole program still gets the prompt's imports and helpers, but not its empty entry point.
    """
    prompt = prompt if prompt.rstrip(" \t").endswith("\n") or code.startswith("\n") else f"{prompt}\n"
    whole = (_without(prompt, lambda node: node.name in entry_points), textwrap.dedent(code))
    body = ("", prompt + code)
    first = next((line for line in code.split("\n") if line.strip() and not line.lstrip().startswith("#")), "")
    if first[:1] not in " \t":
        if defines(wanted)(code):
            return [whole]
        # A body that lost its indentation: all of it or, through `strip`, that of its first line.
        indent = _body_indent(prompt)
        return [("", prompt + textwrap.indent(code, indent)), ("", prompt + indent + code.lstrip()), whole]
    if defines(entry_points)(first):
        return [whole, body]
    return [body, ("", prompt + _NEXT_THING.split(code, maxsplit=1)[0])]


def helpers(prompt: str, entry_points: Collection[str]) -> str:
    """What the prompt gives in full, for the tests, which must not use a solution's versions of it."""
    left_out: set[str] = set()

    def is_the_solutions(node: _Definition) -> bool:
        is_class = isinstance(node, ast.ClassDef)
        parts = [node, *(member for member in node.body if is_class and isinstance(member, _Definition))]
        extends_one = any(ast.unparse(base) in left_out for base in getattr(node, "bases", ()))
        if extends_one or any(part.name in entry_points or _is_stub(part) for part in parts):
            left_out.add(node.name)
        return node.name in left_out

    return _without(prompt, is_the_solutions)


def _is_stub(node: _Definition) -> bool:
    """Whether it is a function that the solution is to write."""
    if isinstance(node, ast.ClassDef) or "abstract" in "".join(map(ast.unparse, node.decorator_list)):
        return False
    return all(
        isinstance(statement, ast.Pass)
        or (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
        or ast.unparse(statement).startswith("raise NotImplementedError")
        for statement in node.body
    )


def _without(prompt: str, is_left_out: Callable[[_Definition], bool]) -> str:
    """The prompt's source, less some of its functions and classes."""
    source, module = _parse(prompt)
    lines = source.split("\n")
    for node in module.body:
        if isinstance(node, _Definition) and is_left_out(node):
            start = min(part.lineno for part in (node, *node.decorator_list)) - 1
            lines[start : node.end_lineno] = [""] * len(lines[start : node.end_lineno])
    return "\n".join(lines).strip()


@lru_cache(maxsize=64)
def _parse(prompt: str) -> tuple[str, ast.Module]:
    prompt = prompt.replace("\r\n", "\n").rstrip()
    for source in (prompt, f"{prompt}\n{_body_indent(prompt)}pass"):
        try:
            return source, ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    raise BadCheck("`prompt` is not the start of a Python program.")


def _body_indent(prompt: str) -> str:
    last = prompt.rstrip().rpartition("\n")[2]
    if last.endswith(":"):
        return last[: len(last) - len(last.lstrip())] + "    "
    header = re.findall(r"^[ \t]*def .*\n(?:.*:[ \t]*\n)??\s*?^([ \t]+)\S", prompt, re.MULTILINE)
    return header[-1] if header else "    "
