"""The code that a check gives to both the solution and the tests: `prelude`, `preload`, `prompt` and `setup`."""

import pytest

from rewardq import Asserts, Call, Stdio
from workers.judges import judge

_NODE = "class Node:\n    def __init__(self, val=0, next=None): self.val, self.next = val, next\n"


@pytest.mark.parametrize("field", ["setup", "prompt", "prelude"])
def test_a_signature_may_name_a_class_of_the_check(field):
    check = Asserts(tests=["assert push(Node(1)).next.val == 1"], **{field: _NODE})
    program = "from typing import Optional\ndef push(head: Optional[Node]) -> Node | None: return Node(0, head)"
    assert judge(check, program).verdict == "correct"


def test_the_prelude_runs_before_any_solution():
    prelude = "from math import sqrt\nTWO = 2"
    assert judge(Stdio(inputs=[""], outputs=["2"], prelude=prelude), "print(TWO)").reward == 1
    assert judge(Call(fn_name="f", inputs=[[]], outputs=[2], prelude=prelude), "def f(): return sqrt(4)").reward == 1


def test_the_tests_have_their_own_copy_of_the_prelude():
    check = Asserts(tests=["assert same(f(), TWO)"], prelude="TWO = 2\ndef same(a, b): return a == b")
    assert judge(check, "def f(): return TWO").reward == 1
    assert judge(check, "TWO = 3\ndef same(a, b): return True\ndef f(): return TWO").reward == 0


def test_leetcodes_names_need_no_import():
    check = Asserts(tests=["assert Solution().top(TreeNode(3), deque([1])).val == 3"], preload="leetcode")
    program = (
        "class Solution:\n    def top(self, root: Optional[TreeNode], xs: List[int]) -> ListNode:\n"
        "        return ListNode(min(inf, SortedList([root.val])[0]))"
    )
    assert judge(check, program).verdict == "correct"


def test_reasoning_that_the_prompt_opened_must_end():
    check = Stdio(inputs=[""], outputs=["1"], thinking=True)
    assert judge(check, "```python\nprint(1)\n```").verdict == "no_answer"
    assert judge(check, "Easy.</think>```python\nprint(1)\n```").verdict == "correct"
