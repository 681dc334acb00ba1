"""The baseline that a first attempt would write: a Celery task for each completion, and the Redis result backend."""

from __future__ import annotations

import os

from celery import Celery

from rewardq import Math
from workers.judges import judge_now

app = Celery("plain", broker=os.environ.get("PLAIN_URL"), backend=os.environ.get("PLAIN_URL"), set_as_current=False)


@app.task(name="nothing")
def nothing() -> None:
    pass


@app.task(name="score")
def score(gold: int, completion: str) -> bool:
    """Score with rewardq's own checker, so that only the dispatch differs."""
    return judge_now(Math(gold=gold), completion).reward == 1
