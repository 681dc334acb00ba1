"""SkyRL's `main_base`, with its generator wrapped in ours."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import Any

import ray
from omegaconf import OmegaConf
from skyrl.train.entrypoints import main_base

from rewardq.scoring import Scorer
from rewardq.trainers.skyrl import Generator

_OURS = "rewardq."
_SETTINGS = {"url": "REWARDQ_URL", "namespace": "REWARDQ_NAMESPACE"}


class Experiment(main_base.BasePPOExp):  # type: ignore[misc]
    def __init__(self, cfg: Any, options: Mapping[str, Any]) -> None:
        super().__init__(cfg)
        self._options = options

    def get_generator(self, *arguments: Any, **named: Any) -> Generator:
        return Generator(super().get_generator(*arguments, **named), **self._options)


def main() -> None:
    ours = [argument.removeprefix(_OURS) for argument in sys.argv[1:] if argument.startswith(_OURS)]
    # The task may run on another node, which does not have this environment.
    options = {name: os.environ.get(variable) or None for name, variable in _SETTINGS.items()}
    options |= OmegaConf.to_container(OmegaConf.from_dotlist(ours))
    # A wrong option is then an error before any model is loaded.
    Scorer(**{name: value for name, value in options.items() if name not in ("envs", "tests")})
    theirs = [argument for argument in sys.argv[1:] if not argument.startswith((_OURS, "trainer.override_entrypoint="))]
    cfg = main_base.SkyRLTrainConfig.from_cli_overrides(theirs)
    main_base.validate_cfg(cfg)
    main_base.initialize_ray(cfg)
    ray.get(ray.remote(num_cpus=1)(_train).remote(cfg, options))


def _train(cfg: Any, options: Mapping[str, Any]) -> None:
    Experiment(cfg, options).run()
