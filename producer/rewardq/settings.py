"""The `REWARDQ_*` environment variables that clients and workers share."""

from __future__ import annotations

import math
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from rewardq.errors import InvalidInput

DEAD_AFTER_SECONDS, SHORTEST_DEAD_AFTER_SECONDS = 10.0, 2.0
NOT_FOR_WORKERS = frozenset(
    f"REWARDQ_{name}"
    for name in "NAMESPACE RETENTION MAX_PENDING_MB RESULTS_MB TOKEN SLURM_HOST SLURM_PORT SLURM_MAXMEMORY".split()  # noqa: SIM905
)
"""The variables that no worker reads. Any other may matter to one, as a package's kind may have settings too."""


class Settings(Struct, frozen=True, kw_only=True):
    """Each field is read from `REWARDQ_` and its name in capitals. An empty variable counts as unset."""

    url: str = ""
    namespace: str = "default"
    retention: float = 3600.0
    """Seconds for which a group outlasts its submission, its last result and its last waiting gatherer."""
    max_pending_mb: float = 1024.0
    """How much a namespace may have unscored before `submit` waits."""
    results_mb: float = 1024.0
    """How much of results a namespace may have ungathered before `submit` waits, and how much is kept once gathered."""
    keep_mb: float = 256.0
    """How much scored text and how many checks' tests are kept for `inspect` and `replay`."""
    custom: str = ""
    custom_path: str = ""
    """More folders, separated by colons, from which custom functions import."""
    sql_databases: str = ""
    """The folder that holds the databases of `Sql` checks."""
    drain: float = 20.0
    """Seconds for which a worker that was told to stop lets its tasks run before it hands them back."""
    dead_after: float = DEAD_AFTER_SECONDS
    """Seconds of silence after which this worker loses its tasks, or this client the work of its `score` calls."""

    def __post_init__(self) -> None:
        if ":" in self.namespace or not self.namespace.isprintable() or not 0 < len(self.namespace) <= 128:
            raise InvalidInput(
                f"a namespace is 1 to 128 printable characters with no colon, not {self.namespace!r:.60}"
            )
        for name in ("retention", "max_pending_mb", "results_mb", "keep_mb", "drain", "dead_after"):
            least = {"retention": 1, "dead_after": SHORTEST_DEAD_AFTER_SECONDS}.get(name, 0)
            if not least <= getattr(self, name) <= 1e9:
                raise InvalidInput(f"REWARDQ_{name.upper()} must be a number from {least:g} to 1e9")

    @property
    def custom_functions(self) -> dict[str, tuple[str, str]]:
        """For each name in `custom`, its module or the absolute path of its file, and its function."""
        functions = {}
        for entry in filter(None, map(str.strip, self.custom.split(","))):
            name, _, target = (word.strip() for word in entry.partition("="))
            source, _, function = target.rpartition(":")
            if not (name and source and function):
                raise InvalidInput(f"REWARDQ_CUSTOM wants name=path/to/file.py:function, not {entry!r}")
            functions[name] = (
                str(Path(source).expanduser().absolute()) if source.endswith(".py") else source,
                function,
            )
        return functions

    @property
    def sql_folder(self) -> str:
        """`sql_databases` as an absolute path, or nothing."""
        return self.sql_databases and str(Path(os.path.expanduser(self.sql_databases)).absolute())  # noqa: PTH111

    @classmethod
    def from_environment(cls) -> Settings:
        values: dict[str, str | float] = {}
        for field in msgspec.structs.fields(cls):
            if text := os.environ.get(f"REWARDQ_{field.name.upper()}", "").strip():
                values[field.name] = _number(text) if field.type is float else text
        return cls(**values)  # type: ignore[arg-type]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
