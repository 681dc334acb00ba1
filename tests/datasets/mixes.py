"""Rows in the shape of each open mix, each with a right and a wrong completion."""

import base64
import json
import pickle
import zlib
from typing import NamedTuple


class Case(NamedTuple):
    row: dict
    right: str
    wrong: str


def fenced(code):
    return f"```python\n{code}\n```"


def tagged(*answers):
    return [f"<answer>{answer}</answer>" for answer in answers]


def chat(text):
    return [{"role": "user", "content": text}]


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


def verl_row(source, ground_truth, **extra_info):
    return {
        "data_source": source,
        "prompt": chat("Solve it."),
        "reward_model": {"style": "rule", "ground_truth": ground_truth},
        "extra_info": {"index": 0, **extra_info},
    }


def gym_row(agent, **fields):
    agent_ref = {"agent_ref": {"type": "responses_api_agents", "name": f"{agent}_simple_agent"}} if agent else {}
    return {"responses_create_params": {"input": chat("Solve it.")}, **agent_ref, **fields}


def dolci_row(dataset, ground_truth):
    return {"messages": chat("Solve it."), "dataset": dataset, "ground_truth": ground_truth}


def intellect_row(answer, **info):
    return {"question": "Solve it.", "answer": answer, "info": json.dumps(info), "avg@8_qwen3_4b_instruct_2507": 0.5}


FOUR = (r"Hmm.</think>So \boxed{4}", r"Hmm.</think>So \boxed{5}")
LETTER = (r"\boxed{B}", r"\boxed{A}")
PRINTS = (fenced("print(int(input()) + 1)"), fenced("print(0)"))
FUNCTION = (fenced("def inc(n):\n    return n + 1"), fenced("def inc(n):\n    return 0"))
METHOD = tuple(
    fenced(f"class Solution:\n    def tail(self, xs: List[int]) -> List[int]:\n        return {value}")
    for value in ("xs[1:]", "[]")
)
LINKED = tuple(
    fenced(f"class Solution:\n    def rest(self, head: Optional[ListNode]) -> Optional[ListNode]:\n        return {it}")
    for it in ("head.next", "head")
)

STREAMS = {"inputs": ["1\n", "2\n"], "outputs": ["2\n", "3\n"]}
STREAM_CASES = [{"input": "1\n", "output": "2\n"}, {"input": "2\n", "output": "3\n"}]
CALLS = {"fn_name": "inc", "inputs": [[1], [2]], "outputs": [[2], [3]]}
CALLS_AS_TEXT = {"fn_name": "tail", "inputs": ["[1, 2]"], "outputs": ["[2]"]}
CALL_CASES = [{"input": "[1, 2]", "output": "[2]", "testtype": "functional"}]
PRIME_CALLS = [{"type": "function_call", "fn_name": "inc", "input": [1], "output": [2]}]
ASSERTS = ["assert inc(1) == 2", "assert inc(2) == 3"]
PYTEST = "from solution import inc\n\ndef test_inc():\n    assert inc(1) == 2\n"
HEADER = "from typing import *\n"
CHECK = "def check(candidate):\n    assert candidate(xs=[1, 2]) == [2]\n"
LINKED_CHECK = "def check(candidate):\n    assert is_same_list(candidate(list_node([1, 2])), list_node([2]))\n"
LINKED_TESTS = {"functional": f"{LINKED_CHECK}\ncheck(Solution().rest)"}
OPTIONS = [{"A": "one", "B": None}, {"A": None, "B": "two"}]
LEETCODE = {
    "prompt": HEADER,
    "entry_point": "Solution().tail",
    "test": CHECK,
    "input_output": [{"input": "xs = [1,2]", "output": "[2]"}],
}

ONCE, SUN = ["keywords:word_once"], {"keyword": "sun", "N": None}
SUNNY = "The sun is out.", "It is Sunday."
HOUSES = {"header": ["House", "Name"], "rows": [["1", "Al"], ["2", "Bo"]]}

ACTION = {"type": "function_call", "name": "inc", "arguments": '{"n": 1}'}
TOOL_CALLS = [f'<tool_call>\n{{"name": "{name}", "parameters": {{"n": 1}}}}\n</tool_call>' for name in ("inc", "dec")]

NAMES = "SELECT name FROM items"
QUERIES = f"```sql\n{NAMES} ORDER BY price\n```", f"<solution>{NAMES} LIMIT 1</solution>"

MIXES = {
    "DAPO-Math-17k": [Case(verl_row("math_dapo", "34"), "Answer: 34", "Answer: 35")],
    "DeepScaleR": [Case({"problem": "2+2?", "answer": "4", "solution": ""}, *FOUR), Case(verl_row("", "4"), *FOUR)],
    "DeepCoder": [
        Case({"problem": "?", "tests": json.dumps(STREAM_CASES)}, *PRINTS),
        Case({"problem": "?", "tests": json.dumps(STREAMS)}, *PRINTS),
        Case({"problem": "?", "tests": json.dumps(CALLS)}, *FUNCTION),
        Case({"problem": "?", "tests": json.dumps(PRIME_CALLS)}, *FUNCTION),
        Case({"problem": "?", "tests": json.dumps(CALL_CASES), "metadata": {"func_name": "tail"}}, *METHOD),
        Case({"problem": "?", "tests": LINKED_TESTS}, *LINKED),
        *(Case(verl_row(source, json.dumps(STREAMS)), *PRINTS) for source in ("taco", "apps", "code_contests")),
        Case(verl_row("codeforces", json.dumps(STREAM_CASES)), *PRINTS),
        Case(verl_row("primeintellect", json.dumps(PRIME_CALLS)), *FUNCTION),
        Case(verl_row("livecodebench", json.dumps([{**CALL_CASES[0], "metadata": {"func_name": "tail"}}])), *METHOD),
        Case(verl_row("leetcode", json.dumps(LINKED_TESTS)), *LINKED),
        Case(verl_row("kodcode", json.dumps(PYTEST)), *FUNCTION),
        Case(verl_row("humanevalplus", json.dumps("def check(f):\n    assert f(1) == 2\ncheck(inc)")), *FUNCTION),
    ],
    "Skywork-OR1": [
        Case(verl_row("train-math-deepscaler", '["7", "4"]'), *FOUR),
        Case(verl_row("test-math-aime24", "[7, 4]"), *FOUR),
        Case(verl_row("train-code-taco-hard", json.dumps({**STREAMS, "fn_name": None, "assert_case": None})), *PRINTS),
        Case(verl_row("train-code-taco-easy", json.dumps(CALLS_AS_TEXT)), *METHOD),
        Case(verl_row("train-code-taco-easy", json.dumps({"inputs": None, "assert_case": ASSERTS})), *FUNCTION),
        Case(
            verl_row(
                "train-code-leetcode-Easy",
                json.dumps({"import_prefix": HEADER, "entry_point": "Solution().tail", "test_code": CHECK}),
            ),
            *METHOD,
        ),
    ],
    "Eurus-2-RL-Data": [
        Case(verl_row("numina_cn_k12", "4"), *FOUR),
        Case(verl_row("codecontests", json.dumps(STREAMS)), *PRINTS),
    ],
    "Guru-92k": [
        Case(verl_row("math__deepscaler_preview", "4"), *FOUR),
        Case(verl_row("stem__gpqa_diamond", "B"), *LETTER),
        Case(verl_row("codegen__kodcode", json.dumps({"pytest": PYTEST})), *FUNCTION),
        Case(
            verl_row("codegen__taco", json.dumps({"inputs": [""], "outputs": ["YES 0.5"]})),
            *map(fenced, ("print('yes', 0.5000001)", "print('yes', 0.500005)")),
        ),
        Case(
            verl_row("codegen__leetcode2k", json.dumps({"functional": "assert f() == STEP"}), prefix="STEP = 3"),
            *map(fenced, ("def f(): return STEP", "def f(): return -STEP")),
        ),
        Case(verl_row("ood__ifeval", [SUN], instruction_id_list=ONCE), *SUNNY),
        Case(verl_row("table__hitab", "4|oslo"), r"\boxed{Oslo | 4.0}", r"\boxed{4}"),
        Case(verl_row("logic__graph_logical_dataset", "blue"), *tagged("Blue", "red")),
        Case(verl_row("logic__ordering_puzzle_dataset", ["owl", "jay"]), *tagged("[owl, jay]", "[jay, owl]")),
        Case(verl_row("logic__zebra_puzzle_dataset", HOUSES), *tagged(json.dumps(HOUSES), "{}")),
        Case(verl_row("simulation__arcagi1", [[0, 1]]), *tagged("[[0, 1]]", "[[1, 0]]")),
        Case(verl_row("simulation__codeio", '"output": "3"'), '{"output": "3"}', '{"output": 3}'),
    ],
    "Tulu 3 RLVR, Dolci": [
        Case(dolci_row("MATH", "4"), *FOUR),
        Case(dolci_row(["gsm8k"], ["4"]), *FOUR),
        Case(dolci_row("code", ASSERTS), *FUNCTION),
        Case(dolci_row(["code"], [json.dumps(ASSERTS)]), *FUNCTION),
        Case(dolci_row("code_stdio", STREAM_CASES[:1]), *PRINTS),
        Case(dolci_row(["code_stdio"], [packed(STREAM_CASES)]), *PRINTS),
        Case(dolci_row(["ifeval"], [str([{"instruction_id": ONCE, "kwargs": [SUN]}])]), *SUNNY),
        Case(dolci_row("ifeval", json.dumps({"func_name": "verify_keywords", "keyword_list": ["sun"]})), *SUNNY),
        Case(dolci_row(["string_f1"], ["Paris"]), "Paris", "Lyon"),
        Case(dolci_row("string_matcher", "Paris"), *tagged("Paris", "Lyon")),
        Case(dolci_row("puzzle", "Paris"), "Paris.", "Lyon."),
    ],
    "Nemotron RL blends": [
        Case(gym_row("math_with_judge", question="2+2?", expected_answer="4"), *FOUR),
        Case(gym_row(None, question="2+2?", expected_answer=r"\sqrt{16}"), *FOUR),
        Case(gym_row("code_gen", verifier_metadata={"unit_tests": STREAMS}), *PRINTS),
        Case(gym_row(None, verifier_metadata={"unit_tests": CALLS_AS_TEXT}), *METHOD),
        Case(gym_row("mcqa", options=OPTIONS, expected_answer="B"), r"\boxed{B}", "Answer: B"),
        Case(
            gym_row("mcqa", options=OPTIONS, expected_answer="B", grading_mode="lenient_answer_colon"),
            *("Answer: B", "Answer: A"),
        ),
        Case(gym_row("instruction_following", instruction_id_list=ONCE, kwargs=[SUN]), *SUNNY),
        Case(gym_row(None, verifier_metadata={"instruction_id_list": ONCE, "kwargs": [SUN]}), *SUNNY),
    ],
    "Nemotron's schemas": [
        Case(gym_row("structured_outputs", schema_str='{"properties": {"n": {}}}'), '{"n": 1}', "{}"),
    ],
    "Nemotron's tool calls": [
        Case(gym_row("single_step_tool_use_with_argument_comparison", expected_action=ACTION), *TOOL_CALLS),
    ],
    "xLAM": [Case(gym_row("xlam_fc", expected_answers=[{"name": "inc", "arguments": {"n": 1}}]), *TOOL_CALLS)],
    "ToolRL": [Case(verl_row("rlla", f"<think>Call it.</think>\n{TOOL_CALLS[0]}"), *TOOL_CALLS)],
    "BFCL": [
        Case(
            {"question": [chat("?")], "function": [{"name": "inc"}], "ground_truth": [{"inc": {"n": [1]}}]}, *TOOL_CALLS
        ),
    ],
    "Dolci, several verifiers": [
        Case(
            dolci_row(["math", "ifeval"], ["4", str([{"instruction_id": ONCE, "kwargs": [SUN]}])]),
            *(f"{answer}. {words}" for words, answer in zip(SUNNY, FOUR, strict=True)),
        ),
    ],
    "Reasoning Gym, in Nemotron and Guru": [
        Case(gym_row("reasoning_gym", answer="8", metadata={"source_dataset": "leg_counting"}), *tagged(8, 6)),
        Case(verl_row("reasoning_gym", "8", task="leg_counting", metadata="{}"), *tagged(8, 6)),
    ],
    "SkyRL-SQL, Nemotron's `bird_sql`, BIRD": [
        Case({"db_id": "shop", "data": "spider", "reward_spec": {"ground_truth": NAMES}}, *QUERIES),
        Case(gym_row("bird_sql", db_id="shop", gt_sql=NAMES), *QUERIES),
        Case({"db_id": "shop", "question": "Which?", "SQL": NAMES}, *QUERIES),
    ],
    "AceCode-87K": [
        Case({"question": "Add one.", "test_cases": ASSERTS}, *FUNCTION),
        Case({"question": "Add one.", "tests": ASSERTS}, *FUNCTION),
    ],
    "KodCode": [
        Case({"question": "Add one.", "solution": "inc = lambda n: n + 1", "test": PYTEST}, *FUNCTION),
        Case(verl_row("code", json.dumps({"pytest": PYTEST})), *FUNCTION),
    ],
    "INTELLECT-3-RL": [
        Case(intellect_row("4"), *FOUR),
        Case({**intellect_row("4"), "info": None}, *FOUR),
        Case(intellect_row("", source="taco", tests=json.dumps({**STREAMS, "fn_name": None})), *PRINTS),
        Case(intellect_row("", tests=json.dumps({"fn_name": "inc", "inputs": ["1"], "outputs": ["2"]})), *FUNCTION),
    ],
    "Search-R1": [
        Case(verl_row("searchR1_nq", {"target": ["Paris", "Lutetia"]}), *tagged("paris", "Lyon")),
        Case(verl_row("hotpotqa", {"target": ["yes"]}), "<answer>Yes.</answer>", "yes"),
    ],
    "IFEval": [
        Case({"key": 1, "prompt": "Say sun.", "instruction_id_list": ONCE, "kwargs": [SUN]}, *SUNNY),
    ],
    "LeetCodeDataset": [
        Case(LEETCODE, *METHOD),
        Case({**LEETCODE, "prompt": chat("?"), "entry_point": "Solution().rest", "test": LINKED_CHECK}, *LINKED),
    ],
}

WITHOUT_A_CHECK = {
    "another guru puzzle": verl_row("logic__knights", ["owl", "jay"]),
    "ifbench": gym_row("ifbench", instruction_id_list=["words:alphabet"], kwargs=[{}]),
    "dolci with two verifiers": dolci_row(["math", "general-quality"], ["4", "Four."]),
    "nemotron judge": gym_row("equivalence_llm_judge", question="How many?", expected_answer="4"),
    "nemotron judge without an agent": gym_row(None, question="Who?", expected_answer="Darwin"),
    "nemotron judge with short words": gym_row(None, question="What?", expected_answer="the sun"),
    "nemotron search without an agent": {
        "responses_create_params": {"input": [], "tools": [{"type": "function", "name": "search"}]},
        "question": "By how much did sales grow?",
        "expected_answer": "51%",
    },
    "intellect logic": intellect_row("4", task="sudoku", game_data_str="{}"),
    "reasoning gym": {"question": "Legs?", "answer": "8", "metadata": {"source_dataset": "my_own_task"}},
    "java": {"problem": "?", "tests": STREAM_CASES, "language": "Java"},
    "rust in extra_info": verl_row("taco", json.dumps(STREAMS), language="rust"),
    "c++ asserts": {"entry_point": "f", "test": "int main() { assert(f()); }", "language": "cpp"},
}
