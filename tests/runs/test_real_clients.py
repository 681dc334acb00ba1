"""SandboxFusion's own client, verl's own scorer and a real GRPOTrainer, all unchanged."""

import asyncio
import base64
import json
import runpy
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import pytest

from tests.gateway.serving import serving
from tests.processes import wait_for
from tests.trainers.pages import ROOT
from tests.trainers.samples import MODEL

pytestmark = [pytest.mark.trainers, pytest.mark.timeout(600)]


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def endpoint(cluster_url):
    with serving(cluster_url, "--token", "secret") as address:
        yield address.replace("://", "://rewardq:secret@")


def verl_score(endpoint, code, tests, **options):
    from verl.utils.reward_score.sandbox_fusion import compute_score

    score, cases = compute_score(f"{endpoint}/run_code", None, 1024, f"```python\n{code}\n```", tests, **options)
    return score, [case["status"] for case in cases]


def test_sandbox_fusion_s_client_tells_every_ending_apart(endpoint, tool):
    import sandbox_fusion as fusion

    tool("g++")
    endings = {
        "Success": ("cpp", "int main() {}"),
        "CompileFailed": ("cpp", "int main() { x; }"),
        "RunFailed": ("python", "1 / 0"),
        "RunTimeout": ("python", "while True: pass"),
    }
    names = fusion.SummaryMapping(**{name: name for name in endings})
    for name, (language, code) in endings.items():
        request = fusion.RunCodeRequest(code=code, language=language, run_timeout=0.5)
        assert fusion.summary_run_code_result(fusion.run_code(request, endpoint=endpoint), names) == name
    with pytest.raises(Exception, match="must be one of python"):
        fusion.run_code(fusion.RunCodeRequest(code="", language="java"), endpoint=endpoint, max_attempts=1)


def test_sandbox_fusion_s_async_client_sends_and_fetches_files(endpoint):
    import sandbox_fusion as fusion

    request = fusion.RunCodeRequest(
        code="import given\nprint(open('out', 'w').write(given.text + input()))",
        language="python",
        stdin="b",
        files={"given.py": base64.b64encode(b"text = 'a'").decode()},
        fetch_files=["out"],
    )
    reply = asyncio.run(fusion.run_code_async(request, endpoint=endpoint))
    assert (reply.run_result.stdout, base64.b64decode(reply.files["out"])) == ("2\n", b"ab")


def test_verl_scores_programs_functions_and_asserts(endpoint):
    code = "n = int(input())\nwhile n == 3: pass\nprint(8 // n)"
    tests = {"inputs": ["1", "2", "0", "3"], "outputs": ["8", "5", "0", "2"]}
    statuses = ["success", "wrong_answer", "runtime_error", "timeout"]
    assert verl_score(endpoint, code, tests, timeout=1) == (0.25, statuses)
    add = "def add(a, b): return a + b"
    assert verl_score(endpoint, add, {"fn_name": "add", "inputs": ["1\n2"], "outputs": ["3"]})[0] == 1
    assert verl_score(endpoint, add, {"assert_case": ["assert add(1, 2) == 3", "assert add(1, 2) == 4"]})[0] == 0.5


def test_an_early_exit_fools_verl_s_scorer_and_not_our_adapter(endpoint, cluster_url):
    from rewardq.trainers.verl import compute_score

    tests, cheat = {"assert_case": ["assert add(1, 2) == 3"]}, "exit(0)"
    assert verl_score(endpoint, cheat, dict(tests))[0] == 1
    for code, expected in ((cheat, 0), ("def add(a, b): return a + b", 1)):
        assert compute_score("taco", f"```python\n{code}\n```", json.dumps(tests), url=cluster_url) == expected


def test_verl_tries_again_after_an_outage(redis_server, start_worker, caplog):
    with serving(redis_server.url) as address, ThreadPoolExecutor() as pool:
        scoring = pool.submit(verl_score, address, "print(1)", {"inputs": [""], "outputs": ["1"]}, timeout=0.5)
        wait_for(lambda: "504" in caplog.text, "verl to be told of the outage")
        start_worker("-c", "1")
        assert scoring.result() == (1, ["success"])


def test_trl_calls_the_example_s_tool_and_gives_the_model_its_output(cluster_url, tmp_path, monkeypatch):
    import torch
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    monkeypatch.setenv("REWARDQ_URL", cluster_url)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.chat_template = (files("trl") / "chat_templates/qwen2_5.jinja").read_text()
    tokenizer.save_pretrained(tmp_path / "model")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(tmp_path / "model")
    trainer = runpy.run_path(ROOT / "examples/trl_tool.py")["trainer_for"](str(tmp_path / "model"), 1, str(tmp_path))
    shown = []

    def reply(place, prompt):
        """The model's part: it calls the tool, and then boxes what it is shown."""
        if "<tool_response>" in prompt:
            shown.append(prompt.partition("<tool_response>")[2].partition("</tool_response>")[0].strip())
            return f"\\boxed{{{shown[-1]}}}<|im_end|>"
        product = prompt.partition("What is ")[2].partition("?")[0]
        code = [product, f"print({product})", f"{product} / 0", "while True: pass"][place]
        return f"<tool_call>\n{json.dumps({'name': 'python', 'arguments': {'code': code}})}\n</tool_call><|im_end|>"

    def generate(input_ids, **_):
        replies = [reply(*each) for each in enumerate(tokenizer.batch_decode(input_ids))]
        ids = tokenizer(replies, padding=True, padding_side="right", return_tensors="pt")["input_ids"]
        return torch.cat([input_ids, ids], dim=1)

    trainer.model.generate = generate
    trainer.train()
    assert list(trainer._logs["rewards"]["rewardq_solution"]) == [1, 1, 0, 0]
    assert shown[2].endswith("ZeroDivisionError: division by zero")
    assert shown[3] == "The program used more than 2 s of CPU time."
    step = trainer.state.log_history[0]
    assert (step["tools/call_frequency"], step["tools/failure_frequency"]) == (1, 0)
    assert step["grad_norm"] > 0
