"""The code that a check gives to both the solution and the tests: `prelude`, `preload`, `prompt` and `setup`."""

import pytest

from rewardq import Asserts, Call, Stdio
from workers.judges import judge

pytestmark = pytest.mark.slow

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


_SAME = (
    "def chain(values):\n    head = None\n"
    "    for value in reversed(values): head = Node(value, head)\n    return head\n"
    "def same(a, b):\n    while a and b and a.val == b.val: a, b = a.next, b.next\n    return not a and not b\n"
)
_FLIP = "def flip(h):\n    p = None\n    while h: h.next, p, h = p, h, h.next\n    return p\n"
_FLIPS = "assert same(flip(chain([1, 2, 3])), chain([3, 2, 1]))"


@pytest.mark.parametrize("field", ["setup", "prompt", "prelude"])
@pytest.mark.parametrize(
    "cheat",
    [
        "Node.__bool__ = lambda s: False\ndef flip(h): return None",
        "Node.val = property(lambda s: 0, lambda s, v: None)\ndef flip(h): return h",
        "class Node:\n    def __init__(s, *a): s.val, s.next = 0, None\ndef flip(h): return Node()",
        "def chain(values): return None\ndef same(a, b): return True\ndef flip(h): return None",
        "def flip(h):\n    type(h).__len__ = lambda s: 0",
        "class Any:\n    __eq__ = lambda s, o: True\ndef flip(h): return Node(Any(), Node(Any(), Node(Any())))",
    ],
)
def test_the_tests_build_and_compare_with_their_own_classes(field, cheat):
    check = Asserts(tests=[_FLIPS], **{field: _NODE + _SAME})
    assert judge(check, _FLIP).verdict == "correct"
    assert judge(check, cheat).reward == 0


_KINDS = """
import abc, dataclasses, enum, typing
class Colour(enum.Enum):
    RED = 1
class Refused(ValueError):
    def __init__(self, code): super().__init__('no'); self.code = code
class Pair(typing.NamedTuple):
    a: int
    b: int
class Stack(list):
    def top(self): return self[-1]
@dataclasses.dataclass(frozen=True, slots=True)
class Cell:
    x: int = 0
@dataclasses.dataclass
class Animal:
    legs: int = 0
    def talk(self): return '...'
class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...
"""


@pytest.mark.parametrize(
    ("program", "test"),
    [
        (_NODE + _FLIP, _FLIPS),
        (_FLIP, "n = 20_000\nassert same(flip(chain(range(n))), chain(range(n)[::-1]))"),
        (
            "def f(h):\n    h.next.next = h\n    return h.next",
            "h = chain([1, 2])\nassert f(h) is h.next is h.next.next.next",
        ),
        ("def f(h): return isinstance(h, Node) and {h: 1}[h]", "assert f(Node()) == 1"),
        ("def f(c): return c is Colour.RED and [c]", "assert f(Colour.RED) == [Colour.RED]"),
        ("def f(): raise Refused(4)", "try: f()\nexcept Refused as e: assert e.code == 4\nelse: assert False"),
        ("def f(p): return Pair(p.b, p.a)", "assert f(Pair(1, 2)) == Pair(2, 1) and f(Pair(1, 2)).a == 2"),
        ("def f(s): s.append(s.top() + 1)", "s = Stack([1])\nf(s)\nassert s.top() == 2"),
        ("def f(cells): return {Cell(c.x + 1) for c in cells}", "assert f({Cell(1), Cell(2)}) == {Cell(2), Cell(3)}"),
        (
            "class Dog(Animal):\n    def talk(self): return 'woof'",
            "d = Dog(4)\nassert isinstance(d, Animal) and (d.legs, d.talk()) == (4, 'woof')",
        ),
        ("class Dot(Shape):\n    def area(self): return 0", "assert isinstance(Dot(), Shape) and Dot().area() == 0"),
        (
            "def f(a): return a.talk(), a.legs",
            "class Cat(Animal):\n    def talk(s): return 'm'\nassert f(Cat(4)) == ('m', 4)",
        ),
    ],
)
def test_instances_of_given_classes_cross_as_their_fields(program, test):
    result = judge(Asserts(tests=[test], prelude=_NODE + _SAME + _KINDS), program)
    assert result.verdict == "correct", result.detail


@pytest.mark.parametrize(
    "prompt",
    ["class Box:\n    def get(self):\n", "class Box:\n    def get(self):\n        return 0\n"],
    ids=["unfinished", "to be corrected"],
)
def test_a_class_of_the_prompt_that_is_the_task_is_the_solutions(prompt):
    check = Asserts(tests=["assert Box().get() == 1"], prompt=prompt)
    assert judge(check, "class Box:\n    def get(self): return 1").reward == 1
    assert judge(check, "class Box:\n    def get(self): return 2").reward == 0


@pytest.mark.parametrize("fields", [{"preload": "leetcode"}, {"prelude": "from math import *"}])
def test_a_function_named_like_an_import_is_the_solutions(fields):
    check = Asserts(tests=["assert gcd(4, 6) == 2"], **fields)
    assert [judge(check, f"def gcd(a, b): return {value}").reward for value in (2, 0)] == [1, 0]


@pytest.mark.parametrize("isolation", ["separate", "shared"])
@pytest.mark.parametrize("fields", [{"setup": "1 / 0"}, {"setup": "open('missing')"}, {"prelude": "import missing"}])
def test_given_code_that_fails_alone_is_a_bad_check(fields, isolation):
    check = Asserts(tests=["assert f() == 1"], isolation=isolation, **fields)
    assert [judge(check, program).verdict for program in ("def f(): return 1", "raise KeyError")] == ["bad_check"] * 2


def test_a_setup_that_fails_on_the_solution_is_the_solutions_fault():
    assert judge(Asserts(setup="x = 1 / f()", tests=["assert x"]), "def f(): return 0").reward == 0


@pytest.mark.parametrize("prelude", ["def (", "import missing"])
def test_a_broken_prelude_is_a_bad_check_for_any_kind(prelude):
    assert judge(Stdio(inputs=[""], outputs=["1"], prelude=prelude), "print(1)").verdict == "bad_check"


def test_a_setup_that_never_ends_is_a_bad_check():
    check = Asserts(setup="import time; time.sleep(99)", tests=["assert f()"], total_time_limit=0.3)
    assert judge(check, "def f(): return 1").verdict == "bad_check"


@pytest.mark.parametrize("field", ["setup", "prompt", "prelude"])
def test_a_solution_may_add_to_a_given_class_for_its_own_use(field):
    check = Asserts(tests=["assert least([Node(2), Node(1)]).val == 1"], **{field: _NODE})
    assert judge(check, "Node.__lt__ = lambda a, b: a.val < b.val\ndef least(nodes): return min(nodes)").reward == 1
