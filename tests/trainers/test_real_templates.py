"""Real chat templates, as TRL ships them, and a real GRPOTrainer that is made to generate chosen completions."""

import os.path
from importlib.resources import files

import pytest

from rewardq.reasoning import UnfinishedReasoning, after_reasoning, opens_reasoning
from rewardq.trainers.trl import format_reward, reward
from tests.trainers.samples import MODEL

pytestmark = [pytest.mark.trainers, pytest.mark.timeout(600)]

CHAT = [{"role": "user", "content": "What is 2 + 2?"}]


def templates():
    folder = files("trl") / "chat_templates"
    return {file.name.removesuffix(".jinja"): file.read_text() for file in folder.iterdir() if "jinja" in file.name}


@pytest.fixture
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(MODEL)


def test_every_template_that_writes_reasoning_is_read(tokenizer):
    from jinja2 import TemplateError

    reply = {"role": "assistant", "reasoning_content": "DRAFT", "thinking": "DRAFT", "content": "FINAL"}
    answers = {}
    for name, template in templates().items():
        settings = {"chat_template": template, "tokenize": False, "enable_thinking": True}
        try:
            prompt = tokenizer.apply_chat_template(CHAT, add_generation_prompt=True, **settings)
            whole = tokenizer.apply_chat_template([*CHAT, reply], **settings)
        except (TemplateError, TypeError):  # it needs images, or other inputs
            continue
        if "DRAFT" in whole and "training" not in name:
            completion = whole[len(os.path.commonprefix([prompt, whole])) :]  # noqa: RUF071 (not paths)
            answers[name] = after_reasoning(completion, opens_reasoning(prompt)).strip()
            with pytest.raises(UnfinishedReasoning):
                after_reasoning(completion.partition("DRAFT")[0] + "DRAFT", opens_reasoning(prompt))
    assert {"qwen3", "gptoss", "glm4moe"} <= answers.keys()
    assert answers == dict.fromkeys(answers, "FINAL")


def train(tokenizer, completions, url, folder):
    """The answer and format rewards of one step."""
    import torch
    from datasets import Dataset
    from transformers import LlamaConfig, LlamaForCausalLM
    from trl import GRPOConfig, GRPOTrainer

    def generate(input_ids, **_):
        ids = tokenizer(completions, padding=True, padding_side="right", return_tensors="pt")["input_ids"]
        return torch.cat([input_ids, ids], dim=1)

    def boxed(**kwargs):
        return format_reward(ends_with="boxed", **kwargs)

    model = LlamaForCausalLM(
        LlamaConfig(
            vocab_size=len(tokenizer), hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2
        )
    )
    model.generate = generate
    sizes = dict.fromkeys(("num_generations", "per_device_train_batch_size"), len(completions))
    trainer = GRPOTrainer(
        model=model,
        processing_class=tokenizer,
        reward_funcs=[reward(gold="gold", url=url), boxed],
        train_dataset=Dataset.from_list([{"prompt": CHAT, "gold": "4"}]),
        args=GRPOConfig(
            str(folder), use_cpu=True, bf16=False, max_steps=1, report_to="none", save_strategy="no", **sizes
        ),
    )
    trainer.train()
    return [list(trainer._logs["rewards"][name]) for name in ("rewardq_gold", "boxed")]


@pytest.mark.parametrize(
    ("template", "opens", "closes", "special", "parsed"),
    [
        ("qwen3_5_think", "", "</think>", [], False),
        ("qwen3_5_think", "", "</think>", ["</think>"], False),
        ("qwen3_5_think", "", "</think>", [], True),
        ("qwen3", "<think>", "</think>", [], True),
        ("gptoss", "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>", [], True),
        ("qwen2_5", "[THINK]", "[/THINK]", ["[THINK]", "[/THINK]"], False),
        ("qwen2_5", "<|open|>think<|sep|>", "<|close|>think<|sep|>", ["<|open|>", "<|close|>", "<|sep|>"], False),
        ("gemma4", "<|channel>thought\n", "<channel|>", ["<|channel>", "<channel|>"], False),
    ],
    ids=[
        "opened by the template",
        "special marks",
        "parsed",
        "opened by the model",
        "gpt-oss",
        "Magistral",
        "Kimi",
        "Gemma",
    ],
)
def test_with_no_option_only_the_answer_is_paid(tokenizer, url, tmp_path, template, opens, closes, special, parsed):
    from trl.chat_template_utils import add_response_schema

    tokenizer.chat_template = templates()[template]
    tokenizer.add_tokens(special, special_tokens=True)
    if parsed:
        add_response_schema(tokenizer)
    box = r"\boxed{4}"
    completions = [f"{opens}Yes.{closes}{box}", f"{opens}Maybe {box}, but", f"{opens}Maybe {box}.{closes}No idea."]
    assert train(tokenizer, completions, url, tmp_path) == [[1, 0, 0]] * 2


def test_empty_reasoning_that_the_parser_dropped_still_ends(tokenizer, url, tmp_path):
    from trl.chat_template_utils import add_response_schema

    tokenizer.chat_template = templates()["qwen3_5_think"]
    add_response_schema(tokenizer)
    assert train(tokenizer, [r"</think>\boxed{4}", r"\boxed{4}"], url, tmp_path) == [[1, 0]] * 2
