"""The SkyRL environment that runs in place of one which only grades."""

from __future__ import annotations

from typing import Any

from skyrl_gym.envs.base_text_env import BaseTextEnv


class OneTurn(BaseTextEnv):  # type: ignore[misc]
    """Ends after one reply. `Generator` replaces its reward, since an environment sees no group and cannot mask."""

    def __init__(self, **_: Any) -> None:
        super().__init__()

    def step(self, action: str) -> dict[str, Any]:
        return {"observations": [], "reward": 0.0, "done": True, "metadata": {}}
