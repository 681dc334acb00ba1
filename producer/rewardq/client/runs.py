"""Validate the snippets that a caller wants run, and turn their results into what it is given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from rewardq import wire
from rewardq.checks.languages import BY_ALIAS
from rewardq.checks.run import Run
from rewardq.client import validation
from rewardq.errors import InvalidInput
from rewardq.results import Result, RunResult
from rewardq.store.batching import Part

Snippet = str | Mapping[str, Any]
"""Code, or a mapping of `code` and that snippet's own options."""


class RunOptions(TypedDict, total=False):
    """The fields of `checks.run.Run`, as a caller may give them. None stands for the default."""

    language: str | None
    stdin: str | bytes | None
    files: Mapping[str, str | bytes] | None
    fetch_files: Sequence[str] | None
    cells: Sequence[str] | None
    echo: bool | None
    buffered: bool | None
    time_limit: float | None
    wall_time_limit: float | None
    memory_limit_mb: int | None
    max_output: int | None


def one_part(code: str, options: RunOptions) -> Part:
    return validation.one_part(_check(options), [_code(code)], None)


def flat_parts(snippets: Iterable[Snippet], options: RunOptions) -> tuple[list[Part], list[tuple[str, int]]]:
    """As `validation.flat_parts`. A snippet's own options take the place of `options`."""
    if isinstance(snippets, str | bytes | Mapping) or not isinstance(snippets, Iterable):
        raise InvalidInput(f"snippets must be a list, not one {type(snippets).__name__}")
    common, checks, codes = _check(options), [], []
    for place, snippet in enumerate(snippets):
        own = dict(snippet) if isinstance(snippet, Mapping) else {"code": snippet}
        try:
            codes.append(_code(own.pop("code", None)))
            checks.append(_check({**options, **own}) if own else common)
        except InvalidInput as error:
            raise InvalidInput(f"snippet {place}: {error}") from None
    return validation.flat_parts(checks, codes)


def outcome(result: Result) -> RunResult:
    """A result without `run` is ours and not the snippet's: its worker died, or its deadline came."""
    return result.run or RunResult(verdict=result.verdict, detail=result.detail)


def _code(code: object) -> str:
    if not isinstance(code, str):
        raise InvalidInput(f"`code` must be text, not {type(code).__name__}")
    return code


def _check(options: Mapping[str, Any]) -> Run:
    for name in options.keys() - set(Run.__struct_fields__):
        raise InvalidInput(f"unknown option {name!r:.60}: the options are {', '.join(Run.__struct_fields__)}")
    fields = {name: value for name, value in options.items() if value is not None}
    if isinstance(language := fields.get("language"), str):
        fields["language"] = BY_ALIAS.get(language.lower(), language)
    if "stdin" in fields:
        fields["stdin"] = _bytes("`stdin`", fields["stdin"])
    if not isinstance(files := fields.get("files", {}), Mapping):
        raise InvalidInput(f"`files` must map file names to their content, and is a {type(files).__name__}")
    fields["files"] = {name: _bytes(f"the file {name!r:.60}", content) for name, content in files.items()}
    for name in fields.keys() & {"fetch_files", "cells"}:
        texts = fields[name]
        if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
            raise InvalidInput(f"`{name}` must be a list of texts, not {texts!r:.60}")
        fields[name] = tuple(texts)
    return Run(**fields)


def _bytes(what: str, content: object) -> bytes:
    if isinstance(content, str):
        return wire.encode_text(content)
    if isinstance(content, bytes | bytearray | memoryview):
        return bytes(content)
    raise InvalidInput(f"{what} must be text or bytes, not {type(content).__name__}")
