"""Train a small model with TRL's GRPOTrainer, rewarded by rewardq. It runs on a CPU.

pip install torch trl
python examples/trl_grpo.py
torchrun --standalone --nproc-per-node 2 examples/trl_grpo.py --batch-size 4
"""

from __future__ import annotations

import argparse
import random

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from rewardq.trainers.trl import reward


def sums(count: int) -> Dataset:
    """Sums that a model of this size gets right some of the time: GRPO learns only from mixed groups."""
    generator = random.Random(0)
    pairs = [(generator.randint(1, 9), generator.randint(1, 9)) for _ in range(count)]
    return Dataset.from_list(
        [{"prompt": [{"role": "user", "content": f"What is {a} + {b}?"}], "solution": str(a + b)} for a, b in pairs]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="GRPO on sums, rewarded by rewardq.")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=8, help="completions for each rank; a group has 8")
    parser.add_argument("--output-dir", default="trl-grpo-output")
    args = parser.parse_args()

    trainer = GRPOTrainer(
        model=args.model,
        reward_funcs=reward(
            gold="solution",
            simplified=True,  # so that repeating "3 + 4" is not an answer
            log=f"{args.output_dir}/samples",  # for `rewardq report`
        ),
        train_dataset=sums(256),
        args=GRPOConfig(
            output_dir=args.output_dir,
            max_steps=args.steps,
            per_device_train_batch_size=args.batch_size,
            num_generations=8,
            max_completion_length=16,
            use_cpu=not torch.cuda.is_available(),
            bf16=False,
            gradient_checkpointing=False,
            logging_steps=1,
            report_to="none",
            save_strategy="no",
        ),
    )
    trainer.train()
    trainer.save_state()  # trainer_state.json has each step's metrics


if __name__ == "__main__":
    main()
