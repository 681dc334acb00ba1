"""The judge model's environment variables, read once.

They are kept apart from Celery's configuration, which Flower shows. No message here repeats the URL or the key.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import msgspec

from rewardq.errors import InvalidInput

_PATH = "/chat/completions"
_MOST_CALLS = 10_000


@dataclass(frozen=True)
class JudgeSettings:
    url: str = field(repr=False)
    """Where requests are posted, or empty if the worker has no judge model."""
    model: str
    key: str = field(repr=False)
    concurrency: int
    """The most calls that a waiter has in flight."""
    options: dict[str, Any]
    """The fields of each request, apart from the model and the messages."""

    def without_secrets(self, text: str) -> str:
        parts = urlsplit(self.url)
        for secret in filter(None, (self.key, parts.query)):
            text = text.replace(secret, "***")
        return text


@cache
def judge_settings() -> JudgeSettings:
    url, model, key = map(_read, ("REWARDQ_JUDGE_URL", "REWARDQ_JUDGE_MODEL", "REWARDQ_JUDGE_KEY"))
    if url and not model:
        raise InvalidInput("REWARDQ_JUDGE_URL is set, so REWARDQ_JUDGE_MODEL must name the model to ask")
    if not re.fullmatch(r"[ -~]*", key):
        raise InvalidInput("REWARDQ_JUDGE_KEY must be one line of ASCII")
    concurrency = _read("REWARDQ_JUDGE_CONCURRENCY") or "256"
    if not (re.fullmatch(r"[0-9]{1,9}", concurrency) and 1 <= int(concurrency) <= _MOST_CALLS):
        raise InvalidInput(f"REWARDQ_JUDGE_CONCURRENCY must be a whole number from 1 to {_MOST_CALLS:,}")
    return JudgeSettings(url and _endpoint(url), model, key, int(concurrency), _options())


def _read(name: str) -> str:
    return os.environ.get(name, "").strip()


def _endpoint(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
            return parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
    raise InvalidInput("REWARDQ_JUDGE_URL must look like http://host:8000/v1, with any key in REWARDQ_JUDGE_KEY")


def _options() -> dict[str, Any]:
    try:
        given = msgspec.json.decode(_read("REWARDQ_JUDGE_OPTIONS") or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidInput(f"REWARDQ_JUDGE_OPTIONS must be a JSON object ({error})") from None
    return {name: value for name, value in {"temperature": 0, **given}.items() if value is not None}
