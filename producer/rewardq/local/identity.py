"""Which processes share a local cluster, and where it lives."""

from __future__ import annotations

import hashlib
import os
import socket
import sys
import tempfile
from pathlib import Path

from rewardq.settings import NOT_FOR_WORKERS, Settings
from rewardq.store.address import Address

REDIS_SOCKET = "redis.sock"
WORKER_LOG = "worker.log"

# The cluster has a URL of its own, and `folder_for` reads the other two with their paths made absolute.
_IGNORED = NOT_FOR_WORKERS | {"REWARDQ_URL", "REWARDQ_CUSTOM", "REWARDQ_SQL_DATABASES"}
# A Unix socket's path has at most 107 bytes.
_LONGEST_TEMPORARY_FOLDER = 60


def folder_for(settings: Settings) -> Path:
    """The folder of the cluster for this user, Python environment, Slurm job and worker settings."""
    variables = sorted(
        (name, value)
        for name, value in os.environ.items()
        if name.startswith("REWARDQ_") and name not in _IGNORED and value
    )
    parent = _temporary_folder()
    # Containers can share abstract socket names but not their temporary folders, so the folder's inode counts too.
    place = parent.stat()
    facts = (
        sys.prefix,
        os.environ.get("SLURM_JOB_ID"),
        settings.custom_functions,
        settings.sql_folder,
        variables,
        place.st_dev,
        place.st_ino,
    )
    return parent / f"rewardq-{os.getuid()}-{hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]}"


def address_in(folder: Path) -> Address:
    return Address(scheme="unix", path=str(folder / REDIS_SOCKET))


def running_cluster(settings: Settings) -> Address | None:
    """The cluster that this process would join if that is running, else this user's newest, else None."""
    found = [
        folder for parent in {_temporary_folder(), Path("/tmp")} for folder in parent.glob(f"rewardq-{os.getuid()}-*")
    ]
    started = {folder: since for folder in found if (since := _running_since(folder))}
    if not started:
        return None
    own = folder_for(settings)
    return address_in(own if own in started else max(started, key=started.__getitem__))


def default_address(settings: Settings) -> Address:
    """For a worker, Flower or an inspecting command: the URL, else a running local cluster, else Redis on localhost."""
    if settings.url:
        return Address.parse(settings.url)
    return running_cluster(settings) or Address.parse("redis://localhost:6379/0")


def _running_since(folder: Path) -> float | None:
    try:
        status = folder.lstat()
        if status.st_uid != os.getuid() or status.st_mode & 0o077:  # anyone can make a folder of that name
            return None
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(1)
            probe.connect(str(folder / REDIS_SOCKET))
    except OSError:
        return None
    return status.st_mtime


def _temporary_folder() -> Path:
    folder = Path(tempfile.gettempdir())
    return folder if len(os.fsencode(folder)) <= _LONGEST_TEMPORARY_FOLDER else Path("/tmp")
