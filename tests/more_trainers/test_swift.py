"""Real ms-swift training on the CPU."""

import json
import os
import subprocess
import sys

import pytest

from rewardq.trainers import loop
from tests.trainers.pages import ROOT, save_files
from tests.trainers.samples import MODEL, NUMBER, UNGRADED, group_of

pytestmark = [pytest.mark.trainers, pytest.mark.timeout(600)]

SMALL = (
    "--rlhf_type grpo --use_hf true --check_model false --model_type llama --template chatml --use_cpu true"
    " --torch_dtype float32 --bf16 false --fp16 false --gradient_checkpointing false --beta 0 --max_steps 1"
    " --logging_steps 1 --report_to none --save_strategy no --dataloader_num_workers 0 --dataset_shuffle false"
    " --gradient_accumulation_steps 1 --output_dir output --add_version false --log_completions true"
    " --dataset rows.jsonl"
)


def train(folder, url, rows, arguments, launcher=()):
    """Run `swift rlhf`, and give the lines of its log."""
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    variables = {"REWARDQ_URL": url, "PYTHONPATH": str(ROOT), "MODELSCOPE_CACHE": str(folder), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, *launcher, "-m", "swift.cli.rlhf", *SMALL.split(), *arguments.split()]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-6000:]
    return [json.loads(line) for line in (folder / "output/logging.jsonl").read_text().splitlines()]


def asking(text, **columns):
    return {"messages": [{"role": "user", "content": text}], **columns}


def downloaded():
    from huggingface_hub import hf_hub_download

    return os.path.dirname(hf_hub_download(MODEL, "config.json", local_files_only=True))  # noqa: PTH120


def test_the_manuals_plugin_reaches_a_gradient(url, tmp_path):
    save_files("docs/trainers/more.md", tmp_path)
    rows = [asking(f"What is {n} + 1? Answer in one short sentence.", solution=str(n + 1)) for n in (1, 2)]
    arguments = (
        f"--model {downloaded()} --external_plugins plugin.py --reward_funcs rewardq --num_generations 8"
        " --per_device_train_batch_size 16 --max_completion_length 16"
    )
    step = train(tmp_path, url, rows, arguments)[0]
    assert 0 < step["reward"] < 1
    assert step["grad_norm"] > 0
    assert step["rewardq/verdict/correct"] == step["rewards/rewardq/mean"] == step["reward"]
    assert step["rewardq/cut_off"] == step["completions/clipped_ratio"]


# Three groups of four: the middle one is split, and only rank 1 holds its graded completions.
TRAINING = [["1", "0", "0", "1", UNGRADED, UNGRADED], ["1", "0.5", UNGRADED, "1", "1", "1"]]
# One group of two, split as well.
EVALUATION = [[UNGRADED], ["0.25"]]
CHOSEN = f"""
import os
from swift.rewards import orms
from rewardq.trainers.swift import reward

ours = reward(retries=0, timeout=240)

def chosen(completions, **columns):
    texts = {TRAINING} if len(completions) > 1 else {EVALUATION}
    return ours(texts[int(os.environ["RANK"])], **columns)

def bonus(completions, **columns):
    return [0.1] * len(completions)

orms.update(chosen=lambda args: chosen, bonus=lambda args: bonus)
"""


def test_on_two_ranks_an_ungraded_completion_has_no_advantage_beside_a_second_reward(url, tmp_path):
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(tmp_path / "tiny")
    tokenizer.save_pretrained(tmp_path / "tiny")
    (tmp_path / "chosen.py").write_text(CHOSEN)
    (tmp_path / "held_out.jsonl").write_text(json.dumps(asking("Last:", check=NUMBER)))
    arguments = (
        "--model tiny --external_plugins chosen.py --reward_funcs chosen bonus --ddp_backend gloo --num_generations 4"
        " --per_device_train_batch_size 6 --max_completion_length 2 --val_dataset held_out.jsonl"
        " --num_generations_eval 2 --per_device_eval_batch_size 1 --eval_strategy steps --eval_steps 1"
    )
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]
    logs = train(tmp_path, url, [asking(f"Number {n}:", check=NUMBER) for n in range(3)], arguments, launcher)
    filled = [group_of(rewards) for rewards in ([1, 0, 0, 1], [0.75, 0.75, 1, 0.5], [1, 1, 1, 1])]
    expected = [value for group in loop.advantages(filled, like="trl") for value in group]
    table = json.loads((tmp_path / "output/completions.jsonl").read_text().splitlines()[0])
    assert table["advantages"] == pytest.approx(expected, abs=1e-5)
    (evaluation,) = (line for line in logs if "eval_reward" in line)
    assert (evaluation["eval_rewards/chosen/mean"], evaluation["eval_rewardq/verdict/bad_check"]) == (0.25, 1)
