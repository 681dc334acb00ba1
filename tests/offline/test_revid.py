import json

import pytest

from rewardq import Result
from rewardq.datasets.formats import revid

pytestmark = pytest.mark.slow


@pytest.fixture
def execute(rewardq):
    def execute(*items, status=0):
        path = rewardq.folder / "outputs.json"
        path.write_text(json.dumps(items, indent=2, ensure_ascii=False), errors="surrogatepass")
        rewardq("score", path, "-o", path, status=status)
        return json.loads(path.read_text())

    return execute


def test_function_items_get_a_boolean_for_each_program_and_test(execute):
    programs = {
        "    def inc(x):\n        return x + 1": [True, True, True],
        'def inc(x):\n    """\n```python\ninc(1)\n```\n<think>"""\n    return x + 1': [True, True, True],
        "def inc(x):\n    return 2": [True, False, False],
        "def inc(x):\n    while x == 2: pass\n    return x + 1": [True, False, True],
        "import sys\nsys.exit(0)": [False, False, False],
        "def inc(x):\n    raise SystemExit": [False, False, False],
        "We can not extract the code in the output.": [False, False, False],
        "": [False, False, False],
    }
    tests = [f"assert inc({x}) == {x + 1}" for x in (1, 2, 3)]
    item = {"question": "é\ud83d", "none": None, "extracted_output": [*programs], "test_list": tests}
    expected = [*programs.values()]
    assert execute(item) == [item | {"execution_result": expected, "correctness": expected, "step_map": []}]


def test_stdio_items_get_what_was_printed(execute):
    item = {
        "test_method": "stdio",
        "extracted_output": ["print(' ', 2 // int(input()))", "print(7)", "while True: pass"],
        "test_input": ["1\n", "0\n"],
        "test_output": ["2", "7\n"],
        "test_time_limit": 0.3,
        "step_map": [[1, 0]],
    }
    (scored,) = execute(item)
    assert scored.items() >= item.items()
    assert scored["correctness"] == [[True, False], [False, True], [False, False]]
    (printed, error), *others = scored["execution_result"]
    assert (printed, others) == ("  2\n", [["7\n", "7\n"], ["Timeout Error", "Timeout Error"]])
    assert error.startswith("error: ")
    assert "ZeroDivisionError" in error


def test_other_methods_are_untouched_and_no_programs_is_no_error(execute):
    other = {"test_method": "manual", "extracted_output": ["x"]}
    empty = {"extracted_output": [], "test_list": ["pass"]}
    assert execute(other, empty) == [other, empty | {"execution_result": [], "correctness": [], "step_map": []}]


def test_a_malformed_item_is_kept_and_can_be_mended(execute):
    (item,) = execute({"extracted_output": ["x = 1"]}, {"extracted_output": [], "test_list": []}, status=2)[:1]
    assert "`test_list`" in item["rewardq_error"]
    (item,) = execute(item | {"test_list": ["assert x"]})
    assert (item["correctness"], "rewardq_error" in item) == ([[True]], False)


def test_what_was_not_graded_is_null_and_never_false():
    assert revid.outcome({"test_list": ["a", "b"]}, [Result.unscored("no worker")])["correctness"] == [[None, None]]
