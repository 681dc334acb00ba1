"""One rank of a real GRPOTrainer run in which groups are split between ranks: `two_ranks.py URL FOLDER`."""

import json
import sys
from pathlib import Path

from datasets import Dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import GRPOConfig, GRPOTrainer

from rewardq.trainers.trl import reward
from tests.trainers.samples import MODEL, NUMBER, UNGRADED

# Three groups of four: the middle one is split, and only rank 1 holds its graded completions.
COMPLETIONS = [["1", "0", "0", "1", UNGRADED, UNGRADED], ["1", "0.5", UNGRADED, "1", "1", "1"]]


def main(url, folder):
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tiny = LlamaConfig(
        vocab_size=len(tokenizer), hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2
    )
    ours = reward(url=url, retries=0, timeout=240)

    def chosen_completions(completions, **kwargs):
        return ours(completions=COMPLETIONS[trainer.accelerator.process_index], **kwargs)

    def flat_bonus(completions, **kwargs):
        return [0.1] * len(completions)

    trainer = GRPOTrainer(
        model=LlamaForCausalLM(tiny),
        processing_class=tokenizer,
        reward_funcs=[chosen_completions, flat_bonus],
        train_dataset=Dataset.from_list([{"prompt": f"Number {n}:", "check": NUMBER} for n in range(6)]),
        args=GRPOConfig(
            folder,
            use_cpu=True,
            bf16=False,
            ddp_backend="gloo",
            gradient_checkpointing=False,
            max_steps=2,
            num_generations=4,
            per_device_train_batch_size=6,
            max_completion_length=2,
            logging_steps=1,
            report_to="none",
            save_strategy="no",
        ),
    )
    trainer.train()
    if trainer.accelerator.is_main_process:
        outcome = {"advantages": list(trainer._logs["advantages"]), "logs": trainer.state.log_history}
        Path(folder, "outcome.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(*sys.argv[1:])
