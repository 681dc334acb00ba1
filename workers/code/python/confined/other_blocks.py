"""Take from an answer's other code blocks what its main block needs, and leave their examples of use behind."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Collection, Sequence
from types import CodeType
from typing import Any, NamedTuple

OTHER_BLOCK = "<another block>"
_TALKING = frozenset(("print", "input", "open", "exit", "unittest", "pytest"))


class _Statement(NamedTuple):
    code: CodeType
    binds: set[str]
    reads: set[str]
    """Global names, also those that its functions read."""
    kind: str
    """The name of its class in `ast`."""

    @property
    def is_definition(self) -> bool:
        return self.kind in ("FunctionDef", "AsyncFunctionDef", "ClassDef", "Import", "ImportFrom")


def supporting_code(
    main: Sequence[CodeType], before: Sequence[str], after: Sequence[str], wanted: Collection[str], take_all: bool
) -> tuple[list[CodeType], list[CodeType]]:
    """The code to run before and after `main`, which is the program with what the check puts before it.

    A block is taken if it defines a name that the program, or the tests in `wanted`, would otherwise lack.
    """
    blocks = [_statements(source) for source in (*before, *after)]
    own = set().union(*(_names(code)[0] for code in main))
    reads = _names(main[-1])[1]
    bound, needed = set(own), reads | set(wanted)
    taken: dict[int, list[_Statement]] = {}

    def take(index: int) -> None:
        statements = [each for each in blocks[index] if not _is_example(each, own, needed, take_all)]
        taken[index] = statements
        bound.update(*(each.binds for each in statements))
        needed.update(*(each.reads for each in statements))

    # Of two blocks that define a name, the later is the correction.
    while supplier := [i for i, block in enumerate(blocks) if i not in taken and _supplies(block, needed - bound)]:
        take(supplier[-1])
    for index in range(len(blocks)):
        if index not in taken and (take_all or (index < len(before) and _is_star_import(blocks[index]))):
            take(index)
    first: list[CodeType] = []
    last: list[CodeType] = []
    for index, statements in sorted(taken.items()):
        runs_first = index < len(before) or any(each.binds & reads - own for each in statements)
        (first if runs_first else last).extend(each.code for each in statements)
    return first, last


def _supplies(block: list[_Statement], missing: set[str]) -> bool:
    """An example's variable that is named like a builtin, such as `max`, is not what the program means by it."""
    variables = missing - vars(builtins).keys()
    return any(each.binds & (missing if each.is_definition else variables) for each in block)


def _is_star_import(block: list[_Statement]) -> bool:
    return any(each.kind == "ImportFrom" and not each.binds for each in block)


def _is_example(statement: _Statement, own: set[str], needed: set[str], take_all: bool) -> bool:
    """Whether it shows the program in use, or is a draft of what the program, which binds `own`, defines again."""
    is_import = statement.kind in ("Import", "ImportFrom")
    if is_import and "solution" in statement.code.co_names:
        return True
    if statement.is_definition:
        repeats = statement.kind != "Import" and bool(statement.binds) and statement.binds <= own
        return repeats and (is_import or not take_all)
    if statement.kind == "Assert" or "__name__" in statement.reads:
        return True
    uses_program = statement.reads & own - sys.stdlib_module_names
    return bool(uses_program or statement.reads & _TALKING) and not statement.binds & needed - own


def _statements(source: str) -> list[_Statement]:
    """Empty for a block that does not compile, such as pseudocode or a fragment."""
    import ast

    try:
        nodes: list[Any] = ast.parse(source).body
        codes = [compile(ast.Module([node], []), OTHER_BLOCK, "exec", dont_inherit=True) for node in nodes]
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        return []
    return [_Statement(code, *_names(code), type(node).__name__) for node, code in zip(nodes, codes, strict=True)]


def _names(module: CodeType) -> tuple[set[str], set[str]]:
    """The global names that the code binds, and those that it reads."""
    import dis

    binds, reads, pending = set(), set(), [module]
    while pending:
        code = pending.pop()
        pending += (constant for constant in code.co_consts if isinstance(constant, CodeType))
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
                reads.add(step.argval)
            elif step.opname == "STORE_GLOBAL" or (step.opname == "STORE_NAME" and code is module):
                binds.add(step.argval)
    return binds, reads
