"""Train a model with TRL's GRPOTrainer to use Python as a tool. rewardq runs its snippets and scores its answers.

pip install torch trl
python examples/trl_tool.py
"""

from __future__ import annotations

import argparse
import random
from typing import Any

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import rewardq
from rewardq.trainers.trl import reward

client = rewardq.connect()  # now, so that a wrong address stops the run and is not shown to the model


def python(code: str) -> str:
    """Run Python code. Returns what it prints, and the value of its last line.

    Args:
        code: The code to run.
    """
    # TRL builds the tool's description from the docstring, and shows the model whatever is returned or raised.
    return client.run(code, echo=True, time_limit=2, max_output=1000).text


def products(count: int) -> Dataset:
    """Products that a small model gets right only by running code."""
    generator = random.Random(0)
    pairs = [(generator.randint(1000, 9999), generator.randint(1000, 9999)) for _ in range(count)]
    question = "What is {} * {}? Work it out with Python, then give the answer in \\boxed{{}}."
    return Dataset.from_list(
        [{"prompt": [{"role": "user", "content": question.format(a, b)}], "solution": str(a * b)} for a, b in pairs]
    )


def trainer_for(model: Any, steps: int, output_dir: str) -> GRPOTrainer:
    return GRPOTrainer(
        model=model,
        tools=[python],
        reward_funcs=reward(gold="solution", simplified=True),  # so that repeating the product is not an answer
        train_dataset=products(256),
        args=GRPOConfig(
            output_dir=output_dir,
            max_steps=steps,
            per_device_train_batch_size=4,
            num_generations=4,
            max_completion_length=256,
            max_tool_calling_iterations=2,
            use_cpu=not torch.cuda.is_available(),
            bf16=False,
            gradient_checkpointing=False,
            logging_steps=1,
            report_to="none",
            save_strategy="no",
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="GRPO on products, with rewardq's sandbox as the model's tool.")
    parser.add_argument("--model", default="Qwen/Qwen2.5-0.5B-Instruct", help="its chat template must support tools")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--output-dir", default="trl-tool-output")
    args = parser.parse_args()
    trainer_for(args.model, args.steps, args.output_dir).train()


if __name__ == "__main__":
    main()
