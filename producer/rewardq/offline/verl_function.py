"""Run a reward function with verl's signature on the workers, as a `Custom` check.

The command names the file in the workers' environment, never in a check, so that a check cannot choose code to run.
"""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rewardq.checks import Custom
from rewardq.checks.verl_scorer import ARGUMENTS, bind_arguments, call_scorer
from rewardq.datasets.formats import verl
from rewardq.errors import InvalidInput
from rewardq.results import Verdict

if TYPE_CHECKING:
    from rewardq.client import Client

_VARIABLE = "REWARDQ_VERL_FUNCTION"
_PACKAGE = "pkg://"
_ENTRY = "rewardq.files.verl_function:call"


class VerlFunction:
    """The command's side. Make it before the client connects: a local cluster reads the environment as it starts."""

    def __init__(self, given: str) -> None:
        path, _, function = given.rpartition(":")
        if not (path and function.isidentifier()):
            path, function = given, "compute_score"
        source = b""
        if not path.startswith(_PACKAGE):
            try:
                source, path = Path(path).read_bytes(), str(Path(path).resolve())
            except OSError as error:
                raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
        # An edit changes the name, so a running cluster or saved results are never used for the new code. Users'
        # workers and resume files hold this name, which is why it is not the one that `VerlScorer` gives.
        self._name = f"{function}-{hashlib.sha256(source or path.encode()).hexdigest()[:12]}"
        self._target = f"{path}:{function}"
        self._custom = f"{self._name}={_ENTRY}"
        os.environ[_VARIABLE] = self._target
        os.environ["REWARDQ_CUSTOM"] = ",".join(filter(None, [os.environ.get("REWARDQ_CUSTOM"), self._custom]))

    def require_on_workers(self, client: Client, timeout: float) -> None:
        (result,) = client.score(Custom(name=self._name), [""], timeout=timeout).results
        if result.verdict is not Verdict.CORRECT:
            raise InvalidInput(
                f"no worker runs {self._target}: leave out --url and $REWARDQ_URL, or start the workers with"
                f" REWARDQ_CUSTOM={self._custom} {_VARIABLE}={self._target} ({result.detail})"
            )

    def check(self, columns: Mapping[str, Any]) -> Custom:
        for column in ("data_source", "reward_model"):
            if column not in columns:
                raise InvalidInput(f"--reward-function needs a `{column}` column; name it with --column {column}=...")
        params = {
            "data_source": columns["data_source"],
            "ground_truth": verl.ground_truth(columns),
            "extra_info": columns.get("extra_info"),
        }
        return self.calling(params)

    def calling(self, arguments: dict[str, Any], **fields: Any) -> Custom:
        """The check that calls the function with these `data_source`, `ground_truth` and `extra_info`."""
        return Custom(name=self._name, params=arguments, **fields)


def __getattr__(name: str) -> Callable[..., Any]:
    """The workers' side. They ask for `call` before they fork, so a slow import counts against no time limit."""
    if name != "call":
        raise AttributeError(name)
    function = _load(os.environ[_VARIABLE])
    bind_arguments(inspect.signature(function), *ARGUMENTS)
    return partial(_call, function)


def _call(function: Callable[..., Any], completion: str, **params: Any) -> Any:
    # `require_on_workers` sends no parameters, to learn whether the function has loaded.
    value = call_scorer(function, completion, **params) if params else 1.0
    return value.get("score", value) if isinstance(value, Mapping) else value


def _load(target: str) -> Any:
    path, _, name = target.rpartition(":")
    if path.startswith(_PACKAGE):
        module = importlib.import_module(path.removeprefix(_PACKAGE).replace("/", "."))
    else:
        spec = importlib.util.spec_from_file_location("rewardq_verl_function", path)
        if spec is None or spec.loader is None:
            raise ImportError(f"{path} is not a Python file")
        sys.path.append(str(Path(path).parent))  # for the modules beside it: workers start in an empty folder
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return getattr(module, name)
