"""Score a stored completion again, say where it failed, and save it as a row."""

from __future__ import annotations

import json
import sys

from rewardq import wire
from rewardq.checks import Check, from_fields
from rewardq.cli import views
from rewardq.cli.standalone import run_standalone
from rewardq.display import phrases
from rewardq.errors import InvalidInput
from rewardq.results import Result
from rewardq.settings import Settings
from rewardq.store.inspection_records import Entry
from rewardq.tables.writing import writing

_START_SECONDS = 120


def run(settings: Settings, check: Check, completion: str) -> Result:
    check = check.for_replay()
    # The program keeps the check's limits, which leave out waits for a CPU. This deadline is for one that hangs.
    deadline = _START_SECONDS + 4 * check.wall_limit
    return run_standalone("replay", settings, [wire.encode(check), completion], Result, seconds=deadline)


def show(name: str, entry: Entry, result: Result, failed: dict[str, str] | None) -> None:
    stored = f"{entry.result.verdict}, reward {phrases.reward(entry.result)}" if entry.result else entry.state
    outcome = views.fields(views.result_fields(result) | {"stored": stored})
    views.show(views.line(f"Replayed {name}", "bold"), outcome, views.failure(failed or {}))


def save(path: str, name: str, check: Check, completion: str) -> None:
    try:
        fields = json.loads(json.dumps(wire.decode(wire.encode(check))))
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"cannot save {name}: its check holds a value that JSON cannot ({error})") from None
    if wire.encode(from_fields(fields)) != wire.encode(check):
        print("rewardq: in the saved check, tuples have become lists and keys text, as JSON wants", file=sys.stderr)
    with writing(path) as write:
        write({"id": name, "check": fields, "completions": [completion]})
