"""A made-up training run to try `rewardq report` on. No model runs: seeded templates write the completions.

python examples/simulated_run.py simulated-run
rewardq report simulated-run -o report.html

Two faults are planted. The gold of `products-13` is wrong, and in the second half the "model" learns to hedge.
"""

from __future__ import annotations

import argparse
import json
from random import Random
from types import SimpleNamespace

from rewardq.trainers.trl import reward

GROUP_SIZE = 8
WRONG_GOLD = "products-13"


def dataset(random: Random) -> list[dict[str, str]]:
    """Each row has the label that grades it, and the answer that is in truth right."""
    rows = []
    for number in range(40):
        a, b = random.randint(12, 99), random.randint(12, 99)
        rows.append(row("products", number, f"What is {a} times {b}?", str(a * b)))
        rows.append(row("fractions", number, f"Write $\\frac{{1}}{{{a}}} + 1$ as one fraction.", f"{a + 1}/{a}"))
        if number < 8:
            tests = {"inputs": [f"{n}\n" for n in range(3)], "outputs": [f"{n * a}\n" for n in range(3)]}
            rows.append(row("programs", number, f"Read n and print {a} times n.", str(a), json.dumps(tests)))
    return rows


def row(source: str, number: int, prompt: str, truth: str, label: str | None = None) -> dict[str, str]:
    name = f"{source}-{number}"
    if name == WRONG_GOLD:
        label = str(int(truth) + 100)
    return {"id": name, "source": source, "prompts": prompt, "truth": truth, "label": label or truth}


def completion(row: dict[str, str], progress: float, hedging: bool, random: Random) -> str:
    """The "model" gets better as `progress` goes from 0 to 1, and finds some rows much harder than others."""
    skill = Random(row["id"]).uniform(0, 0.8) + 0.45 * progress + 0.5 * (row["id"] == WRONG_GOLD)
    slip = f"{random.randint(2, 999)}{row['truth'][1:]}0"
    answer = row["truth"] if random.random() < skill else slip
    if row["source"] == "programs":
        return f"```python\nprint({answer} * {'int(input())' if random.random() < 0.9 else 'n'})\n```"
    if random.random() < 0.2 * (1 - progress):
        return "<think>Let me work through this one step at a time. First,"
    if hedging and random.random() < 0.6 * (progress - 0.45):
        return f"It is either $\\boxed{{{slip}}}$ or $\\boxed{{{row['truth']}}}$."
    if random.random() < 0.05:
        return f"Working it out by hand, we get {answer}."
    return f"Working it out gives $\\boxed{{{answer}}}$."


def simulate(folder: str, *, steps: int = 60, prompts: int = 32, hedging: bool = True, url: str | None = None) -> None:
    """Call the TRL adapter as its trainer would, with `prompts` groups at each step."""
    random = Random(0)
    rows, score = dataset(random), reward(gold="label", log=folder, url=url)
    for step in range(steps):
        batch = [row for row in random.sample(rows, prompts) for _ in range(GROUP_SIZE)]
        completions = [completion(row, step / steps, hedging, random) for row in batch]
        columns = {name: [row[name] for row in batch] for name in rows[0]}
        score(completions=completions, trainer_state=SimpleNamespace(global_step=step), **columns)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the log of a made-up run.")
    parser.add_argument("folder")
    simulate(parser.parse_args().folder)
