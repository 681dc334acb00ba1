"""Transformers' own OpenAI-compatible server, with a tiny model. This shows the protocol, and nothing of accuracy."""

import json
import os
import sys

import pytest

from rewardq import LLMJudge, Math
from tests.processes import Program, free_port, wait_for

pytestmark = [pytest.mark.trainers, pytest.mark.timeout(600)]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class TransformersServer(Program):
    def __init__(self, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}/v1"
        serve = ["serve", MODEL, "--host", "127.0.0.1", "--port", port, "--device", "cpu", "--dtype", "float32"]
        command = [sys.executable, "-m", "transformers.cli.transformers", *serve]
        super().__init__(command, folder, os.environ | {"HF_HUB_OFFLINE": "1"})


def options_that_force(reply):
    """The model is too small to follow the prompt, so the server is told to favour this reply's tokens."""
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json", local_files_only=True))
    tokens = tokenizer.encode(reply + "<|im_end|>").ids
    bias = [[tokens[:length], 100.0 * length] for length in range(1, len(tokens) + 1)]
    return json.dumps({"max_tokens": 16, "generation_config": json.dumps({"sequence_bias": bias})})


def test_a_real_server_gives_verdicts_and_refuses_a_wrong_model(started, start_worker, own_client):
    server = started(TransformersServer)
    settings = {"REWARDQ_JUDGE_URL": server.url, "REWARDQ_JUDGE_OPTIONS": options_that_force("Verdict: correct")}
    mistaken = start_worker("-c", "1", REWARDQ_JUDGE_MODEL="no-such-model", **settings)
    wait_for(lambda: not server.alive or "Uvicorn running" in server.log, "the server to start", seconds=300)
    checks = [LLMJudge(gold="Paris", time_limit=40), Math(gold=7, second_opinion=True, time_limit=40)]
    completions = ["It is Paris.", r"\boxed{\text{as many as a week has days}}"]

    for result in own_client.score_each(checks, completions):
        assert result.verdict == "unscored"
        assert "REWARDQ_JUDGE_MODEL ('no-such-model')" in result.detail
    mistaken.process.terminate()
    mistaken.process.wait()

    start_worker("-c", "1", REWARDQ_JUDGE_MODEL=MODEL, **settings)
    results = own_client.score_each(checks, completions)
    assert [(result.reward, result.flags) for result in results] == [(1, ("judged",))] * 2, results
