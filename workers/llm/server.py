"""Calls to the judge model's OpenAI-compatible server, with retries."""

from __future__ import annotations

import asyncio
import random
import time
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import aiohttp
import msgspec
from msgspec import Struct

from rewardq import limits
from rewardq.shortening import clipped
from workers.llm.prompts import verdict_in
from workers.llm.settings import JudgeSettings

_TRIES = 6
_FIRST_PAUSE = 0.5
_SHORTEST_TRY = 0.25
"""Of a whole one. A shorter try would time out, and hide why the earlier ones failed."""
_CONNECT_SECONDS = 10.0
_LONGEST_REPLY = 8 * limits.MIB
_SHOWN = 160
_PASSING = (408, 409, 425, 429)


class NoVerdict(Exception):
    """The server gave no verdict. The message is a sentence that says why, and holds no secret."""


class Refusal(NoVerdict):
    """The server will not take this request. The prompt may be the cause, as when it is too long."""


class _Outage(Exception):
    """A failure that may pass."""

    def __init__(self, what: str, retry_after: float = 0.0) -> None:
        super().__init__(what)
        self.retry_after = retry_after


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Reply(Struct):
    choices: list[_Choice]


class Server:
    """Belongs to the event loop on which it is made."""

    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        headers = {"Content-Type": "application/json"}
        self._headers = headers | ({"Authorization": f"Bearer {settings.key}"} if settings.key else {})
        url = urlsplit(settings.url)
        # aiohttp's `trust_env` would look this up in a thread for every request.
        self._proxy = None if urllib.request.proxy_bypass(url.netloc) else urllib.request.getproxies().get(url.scheme)
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self._closer = asyncio.create_task(self._close_with_the_loop())

    async def ask(self, prompt: str, deadline: float, seconds_a_try: float) -> tuple[bool, str]:
        """Whether the model accepts the answer, and its reasons. Raises `NoVerdict`, by `deadline` at the latest."""
        messages = [{"role": "user", "content": prompt}]
        body = msgspec.json.encode({**self._settings.options, "model": self._settings.model, "messages": messages})
        tries = 0
        while True:
            tries += 1
            try:
                return await self._try(body, max(0.01, min(seconds_a_try, deadline - time.monotonic())))
            except _Outage as outage:
                pause = outage.retry_after + _FIRST_PAUSE * 2 ** (tries - 1) * random.uniform(0.5, 1)
                if tries == _TRIES or time.monotonic() + pause + seconds_a_try * _SHORTEST_TRY >= deadline:
                    count = "one try" if tries == 1 else f"{tries} tries"
                    raise NoVerdict(f"The judge model gave no verdict in {count}: {outage}.") from None
            await asyncio.sleep(pause)

    async def _try(self, body: bytes, seconds: float) -> tuple[bool, str]:
        timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=_CONNECT_SECONDS, ceil_threshold=float("inf"))
        content = bytearray()
        try:
            async with self._session.post(
                self._settings.url,
                data=body,
                headers=self._headers,
                proxy=self._proxy,
                timeout=timeout,
                allow_redirects=False,
            ) as response:
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > _LONGEST_REPLY:
                        raise _Outage(f"its reply is longer than {_LONGEST_REPLY // limits.MIB} MiB")
        except aiohttp.ClientError as error:
            raise _Outage(f"the connection to its server failed ({self._shown(str(error))})") from None
        except asyncio.TimeoutError:
            raise _Outage(f"it did not reply within {seconds:.3g} s") from None
        if response.status != 200:
            raise self._failure(response.status, response.headers, content.decode(errors="replace"))
        return self._verdict(content)

    def _failure(self, status: int, headers: Mapping[str, str], body: str) -> Exception:
        if status in _PASSING or status >= 500:
            wait = _retry_after(headers.get("Retry-After", ""))
            asked = f", and asked for a pause of {wait:.0f} s" if wait else ""
            return _Outage(f"its server answered HTTP {status} ({self._shown(body)}){asked}", wait)
        refused = f"The judge model's server answered HTTP {status}"
        if status in (401, 403):  # the body may show a part of the key
            # Some gateways answer 403 to a prompt that their filter flags.
            return (NoVerdict if status == 401 else Refusal)(f"{refused}; check REWARDQ_JUDGE_KEY on the workers.")
        remedy = f"check REWARDQ_JUDGE_URL and REWARDQ_JUDGE_MODEL ({self._settings.model!r:.80}) on the workers"
        return (NoVerdict if status < 400 or status == 404 else Refusal)(f"{refused}; {remedy}: {self._shown(body)}")

    def _verdict(self, content: bytearray) -> tuple[bool, str]:
        try:
            choice = msgspec.json.decode(content, type=_Reply).choices[0]
        except (msgspec.DecodeError, UnicodeError, RecursionError, IndexError):
            raise _Outage(
                f"its reply is no chat completion ({self._shown(content.decode(errors='replace'))})"
            ) from None
        if choice.finish_reason == "content_filter":
            raise Refusal("The judge model's content filter stopped its reply.")
        if choice.finish_reason == "length":  # its last line may be a thought, or a quotation
            raise _Outage("its reply was cut off at the token limit")
        reply = self._settings.without_secrets(choice.message.content or "")
        if verdict := verdict_in(reply):
            return verdict
        raise _Outage(f"its reply does not end with a verdict line ({self._shown(reply[-_SHOWN:])})")

    def _shown(self, text: str) -> str:
        return clipped(" ".join(self._settings.without_secrets(text).split()), _SHOWN) or "empty"

    async def _close_with_the_loop(self) -> None:
        async with self._session:
            await asyncio.Event().wait()


def _retry_after(header: str) -> float:
    """The seconds that the header asks for, as a number or as a date. 0 if it is absent or unreadable."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0.0
