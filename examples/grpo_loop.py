"""GRPO in plain PyTorch. Workers score each group while the model is generating the next. It runs on a CPU.

pip install torch transformers
python examples/grpo_loop.py
"""

from __future__ import annotations

import argparse
import json
import random
import time
from typing import NamedTuple

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

import rewardq
from rewardq.trainers import loop


class Rollout(NamedTuple):
    question: str
    completions: list[str]
    tokens: torch.Tensor
    """For each completion, the prompt's tokens and then its own."""
    prompt_length: int


def generate(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, question: str, count: int) -> Rollout:
    chat = [{"role": "user", "content": question}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt", return_dict=True)
    tokens = model.generate(
        **prompt.to(model.device), do_sample=True, top_k=0, max_new_tokens=16, num_return_sequences=count
    )
    length = prompt["input_ids"].shape[1]
    return Rollout(question, tokenizer.batch_decode(tokens[:, length:], skip_special_tokens=True), tokens, length)


def loss(model: PreTrainedModel, rollout: Rollout, advantages: list[float], end_token: int) -> torch.Tensor:
    """With one update for each batch the policy ratio is 1, so GRPO's clipped objective has this gradient."""
    generated = rollout.tokens[:, rollout.prompt_length :]
    logits = model(rollout.tokens[:, :-1], logits_to_keep=generated.shape[1]).logits
    log_probs = logits.log_softmax(-1).gather(-1, generated.unsqueeze(-1)).squeeze(-1)
    ends = (generated == end_token).long()
    counted = ends.cumsum(1) - ends == 0  # up to the first end token; the rest is padding
    return -(log_probs.new_tensor(advantages) * (log_probs * counted).sum(1) / counted.sum(1)).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description="A plain GRPO loop on sums, rewarded by rewardq.")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--prompts", type=int, default=2, help="groups in a step")
    parser.add_argument("--group-size", type=int, default=8)
    parser.add_argument("--log", default="experience.jsonl")
    args = parser.parse_args()

    random.seed(0)
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-6)
    log = loop.ExperienceLog(args.log)

    with rewardq.connect() as client:
        for step in range(args.steps):
            rollouts, checks = {}, {}
            for _ in range(args.prompts):
                a, b = random.randint(1, 9), random.randint(1, 9)
                rollout = generate(model, tokenizer, f"What is {a} + {b}?", args.group_size)
                check = rewardq.Math(gold=a + b, simplified=True)  # so that repeating "3 + 4" is not an answer
                group_id = client.submit(check, rollout.completions)  # returns at once
                rollouts[group_id], checks[group_id] = rollout, check

            started = time.monotonic()
            groups = client.gather(list(rollouts), timeout=60)  # only the last group may still be waiting
            metrics = loop.metrics(groups, seconds=time.monotonic() - started)
            for group in groups:
                rollout = rollouts[group.id]
                log.write(group, rollout.completions, check=checks[group.id], step=step, prompt=rollout.question)

            mixed = loop.drop_flat(groups)
            for group, advantages in zip(mixed, loop.advantages(mixed), strict=True):
                (loss(model, rollouts[group.id], advantages, tokenizer.eos_token_id) / len(mixed)).backward()
            grad_norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            print(json.dumps({"step": step, "grad_norm": float(grad_norm), **metrics}), flush=True)


if __name__ == "__main__":
    main()
