"""The files of rows in a folder of shards."""

from __future__ import annotations

import re
from pathlib import Path

_ROWS = re.compile(
    r".+\.(?:jsonl|ndjson|json|parquet|pq|arrow|feather|csv|tsv)(?:\.(?:gz|bz2|xz|zst|zstd))?", re.IGNORECASE
)
# What `datasets` and the Hugging Face hub keep beside the shards.
_METADATA = {"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json"}
_NUMBER = re.compile(r"(\d+)", re.ASCII)


def shards_in(folder: Path) -> list[Path]:
    """The files at any depth that are named as files of rows, with `2.jsonl` before `10.jsonl`."""
    found = (path for path in folder.rglob("*") if _ROWS.fullmatch(path.name) and path.name not in _METADATA)
    return sorted((path for path in found if not path.is_dir() and not _is_hidden(path, folder)), key=_natural_order)


def _is_hidden(path: Path, folder: Path) -> bool:
    """Spark and Arrow start the names of their temporary and summary files with an underscore."""
    return any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)


def _natural_order(path: Path) -> list[int | str]:
    return [int(part) if place % 2 else part for place, part in enumerate(_NUMBER.split(str(path)))]
