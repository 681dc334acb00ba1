"""Give each row of a file its check, as the command line's options say."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import asdict

from rewardq.checks import Check
from rewardq.checks.custom import arguments_of
from rewardq.datasets.columns import Row, listed
from rewardq.datasets.errors import UnknownFormat
from rewardq.datasets.formats import own, verl
from rewardq.datasets.resolve import resolve, verl_arguments
from rewardq.datasets.routes import route_for
from rewardq.datasets.side_tables import SideTables
from rewardq.errors import InvalidInput
from rewardq.field_settings import FieldSettings, kinds_with
from rewardq.reward_function import RewardFunction
from rewardq.tables import experience


class RowChecks:
    """`fields` are set on the checks, and their `kind` is the route of every label. `routes` go by a row's source.

    The user's `function` grades every row, and the `fallback` those that have no other check.
    """

    def __init__(
        self,
        fields: Mapping[str, str],
        routes: Mapping[str, str],
        tests: SideTables | None,
        function: RewardFunction | None,
        fallback: RewardFunction | None,
    ) -> None:
        self._routes = {source: route_for(route) for source, route in routes.items()}
        self._label_route = route_for(fields["kind"]) if "kind" in fields else None
        self._tests, self.function, self._fallback = tests, function, fallback
        self.settings = _field_settings({key: text for key, text in fields.items() if key != "kind"})
        self.unused_settings = set(self.settings.values)

    def check(self, row: Row, label: Any, without_completions: Callable[[Row], Row]) -> Check:
        """A function of the user's gets the row `without_completions`, as it would from a trainer."""
        if self.function:
            arguments = function_arguments(without_completions(row), label)
            if arguments["ground_truth"] is None and "check" in row:
                arguments["ground_truth"] = truth_in(row, own.read(row))
            if arguments["ground_truth"] is None:
                raise InvalidInput(f"--reward-function needs a ground truth (the row has {listed(row)}); use --gold")
            check: Check = self.function.check(arguments)
        elif label is None and "check" in row and experience.is_logged(row):
            check = self._as_logged(row)
        else:
            check = self._resolved(without_completions(row) if self._fallback else row, label)
        check = self.settings.apply(check)
        if self.unused_settings:
            self.unused_settings -= self.settings.used_on(check)
        return check

    def _as_logged(self, row: Row) -> Check:
        """The check as it was scored, with nothing filled in from the prompt."""
        logged = own.read(row)
        arguments = arguments_of(logged)
        return self._fallback.check(arguments) if self._fallback and arguments else logged

    def _resolved(self, row: Row, label: Any) -> Check:
        try:
            return resolve(
                row,
                label=label,
                route=self._label_route,
                routes=self._routes,
                fallback=self._fallback,
                tests=self._tests,
            )
        except UnknownFormat as error:
            raise InvalidInput(f"{error}; name the column of answers or tests with --gold") from None


def function_arguments(row: Row, label: Any) -> dict[str, Any]:
    """What a trainer would pass to a function of the user's, for a row without its completions."""
    arguments = verl_arguments(row, label)
    if "reward_model" in row and label is None:  # also in a row that has a check of its own
        return arguments | {"ground_truth": verl.ground_truth(row), "extra_info": row.get("extra_info")}
    return arguments | {"extra_info": row.get("extra_info")} if experience.is_logged(row) else arguments


def truth_in(row: Row, check: Check) -> Any:
    """The ground truth of a row that has no label: its gold, or its tests as MBPP or APPS would have them."""
    if check.known_gold is not None:
        return check.known_gold
    if own_tests := row.get("input_output") or row.get("test_list"):
        return own_tests
    fields = asdict(check)
    if {"inputs", "outputs"} <= fields.keys():
        return json.dumps(
            {name: fields[name] for name in ("fn_name", "inputs", "outputs") if name in fields}, default=str
        )
    tests = fields.get("tests")
    return list(tests) if tests and all(isinstance(test, str) for test in tests) else None


def _field_settings(texts: Mapping[str, str]) -> FieldSettings:
    """Refuse a wrong `--set` once, and not for each row."""
    settings = FieldSettings(texts, as_text=True)
    for key, text in texts.items():
        refusal = InvalidInput(f"--set {key}={text}: no check has a field `{key}`")
        for kind in kinds_with(key):
            try:
                settings.value(kind, key)
                break
            except InvalidInput as error:
                refusal = error
        else:
            raise refusal
    return settings
