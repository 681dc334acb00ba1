"""Empty a folder whose content a hostile program chose: any depth, any modes."""

from __future__ import annotations

import os

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def empty(folder: int) -> None:
    """Remove everything under an open folder in which nothing is running.

    What subfolders hold is moved up, level by level, so depth costs neither stack nor descriptors.
    """
    while names := os.listdir(folder):
        for name in names:
            try:
                os.unlink(name, dir_fd=folder)
            except IsADirectoryError:
                _remove_level(name, folder)


def _remove_level(name: str, parent: int) -> None:
    """Remove a folder and its files, after moving its subfolders up into `parent`."""
    os.chmod(name, 0o700, dir_fd=parent)
    folder = os.open(name, _FOLDER, dir_fd=parent)
    try:
        for inner in os.listdir(folder):  # noqa: PTH208
            try:
                os.unlink(inner, dir_fd=folder)
            except IsADirectoryError:
                os.chmod(inner, 0o700, dir_fd=folder)
                os.rename(inner, os.urandom(12).hex(), src_dir_fd=folder, dst_dir_fd=parent)
    finally:
        os.close(folder)
    os.rmdir(name, dir_fd=parent)
