"""A low hard limit on the stack, as GPU containers have, changes no verdict of a compiled program."""

import resource

import pytest

from tests.sandbox.test_host_faults import MIB, on_host

pytestmark = pytest.mark.slow

_DEEP = """#include <stdio.h>
int depth(int n) { volatile char frame[200]; frame[0] = 1; return n ? depth(n - 1) * frame[0] : 1; }
int main(void) { printf("%%d", depth(%d)); return %d; }
"""


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_a_compiled_program_recurses_up_to_its_memory_limit(tool, language):
    tool("g++")
    sources = _DEEP % (400_000, 0), _DEEP % (400_000, 3), _DEEP % (-1, 0)
    script = f"report(*(score(each, language={language!r}, memory_limit_mb=256) for each in {sources!r}))"
    assert on_host(script, limits={resource.RLIMIT_STACK: 8 * MIB}) == [1, 0, 0]
