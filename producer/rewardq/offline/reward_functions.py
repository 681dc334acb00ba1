"""Make the user's own function ready for a command, as `--reward-function` or as `--fallback`."""

from __future__ import annotations

from rewardq.client import Client
from rewardq.errors import InvalidInput
from rewardq.results import Verdict
from rewardq.reward_function import RewardFunction

_TIMEOUT = 600.0


def locate(given: str) -> RewardFunction:
    """Call this before the client connects, since a local cluster reads the environment as it starts."""
    function = RewardFunction.locate(given)
    function.add_to_local_cluster()
    return function


def locate_either(function: str | None, fallback: str | None) -> tuple[RewardFunction | None, RewardFunction | None]:
    """The function that grades every row, and the fallback. At most one may be given."""
    if function and fallback:
        raise InvalidInput("--reward-function grades every row, so it leaves none for --fallback; give one of them")
    return locate(function) if function else None, locate(fallback) if fallback else None


def require_on_workers(client: Client, timeout: float | None, *functions: RewardFunction | None) -> None:
    """Stop with one error, and not one for each row, if the workers cannot run these versions of the functions."""
    for function in filter(None, functions):
        (result,) = client.score(function.check({}), [""], timeout=timeout or _TIMEOUT).results
        if result.verdict is Verdict.BAD_CHECK:
            raise InvalidInput(f"{function.target} does not take the arguments of a verl scorer: {result.detail}")
        if result.verdict is not Verdict.CORRECT:
            raise InvalidInput(
                f"no worker runs {function.target}: leave out --url and $REWARDQ_URL, or start the workers with"
                f" REWARDQ_CUSTOM={function.name}={function.target} ({result.detail})"
            )
