"""The installed packages that programs may import.

The rest of site-packages stays hidden: packages such as human-eval and evalplus carry a dataset's answers.
"""

from __future__ import annotations

import importlib.util
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from rewardq.errors import InvalidInput
from workers.sandbox.settings import settings

# Each with what it imports. One that is not installed is left out.
_USUAL = {
    "numpy": "",
    "sortedcontainers": "",
    "networkx": "",
    "typing_extensions": "",
    "scipy": "numpy",
    "sympy": "mpmath",
    "pandas": "numpy dateutil pytz tzdata six",
    "pytest": "_pytest py pluggy iniconfig packaging pygments exceptiongroup tomli",
}
_DISTRIBUTION_OF = {"dateutil": "python-dateutil", "_pytest": "pytest", "py": "pytest"}


class Package(NamedTuple):
    """What one top-level import gives."""

    version: str
    """Empty for a module that no installer put there."""
    paths: tuple[Path, ...]
    needs: tuple[str, ...] = ()
    """The import names of its dependencies."""


def allowed() -> dict[str, Package]:
    """By import name. Raises `InvalidInput` if REWARDQ_SANDBOX_PACKAGES names something that is not installed."""
    return _allowed(settings().packages)


def versions() -> dict[str, str]:
    return {name: package.version for name, package in sorted(allowed().items())}


def paths_needed_by(distribution: str) -> list[Path]:
    """What a profile must read to import a library that programs may not. Raises `PackageNotFoundError`."""
    packages = _with_dependencies([Requirement(distribution)])
    return list(dict.fromkeys(path for _, package in packages for path in package.paths))


@cache
def _allowed(requested: tuple[str, ...]) -> dict[str, Package]:
    found = {}
    for name in " ".join([*_USUAL, *_USUAL.values()]).split():
        if paths := _paths_of(name):
            found[name] = Package(_version_of(name), paths, tuple(_USUAL.get(name, "").split()))
    for word in requested:
        packages = dict(_requested(word))
        found |= {name: package._replace(needs=tuple(packages)) for name, package in packages.items()}
    return found


def _requested(word: str) -> Iterator[tuple[str, Package]]:
    """A distribution's packages and those of its dependencies. The word may also be an import name."""
    try:
        requirement = Requirement(word)
        metadata.distribution(requirement.name)
    except (InvalidRequirement, metadata.PackageNotFoundError):
        if not (paths := _paths_of(word)):
            raise _not_installed(f"{word!r:.80}") from None
        yield word, Package("", paths)
        wanted = list(map(Requirement, metadata.packages_distributions().get(word, ())))
    else:
        wanted = [requirement]
    try:
        yield from _with_dependencies(wanted)
    except metadata.PackageNotFoundError as error:
        raise _not_installed(f"{word!r:.80}, which needs {error.name!r}") from None


def _with_dependencies(wanted: list[Requirement]) -> Iterator[tuple[str, Package]]:
    seen = set()
    while wanted:
        requirement = wanted.pop()
        distribution = metadata.distribution(requirement.name)
        if (identity := (distribution.name, frozenset(requirement.extras))) not in seen:
            seen.add(identity)
            yield from _packages_in(distribution)
            wanted += _dependencies(distribution, requirement.extras)


def _dependencies(distribution: metadata.Distribution, extras: set[str]) -> Iterator[Requirement]:
    for line in distribution.requires or ():
        with suppress(InvalidRequirement):
            requirement = Requirement(line)
            if not requirement.marker or any(requirement.marker.evaluate({"extra": each}) for each in ("", *extras)):
                yield requirement


def _packages_in(distribution: metadata.Distribution) -> Iterator[tuple[str, Package]]:
    entries = {file.parts[0] for file in distribution.files or ()} - {"..", "/", "__pycache__"}
    folder = Path(str(distribution.locate_file("")))
    # A package may read its own metadata as it loads, and a wheel keeps its shared libraries in a folder beside it.
    beside = [folder / each for each in entries if each.endswith((".dist-info", ".libs"))]
    found: dict[str, tuple[Path, ...]] = {
        name: (folder / entry,)
        for entry in entries
        if (name := entry.partition(".")[0]) == entry or entry.endswith((".py", ".so"))
        if not name.startswith("__editable__")
    }
    if not found:  # it is editable, or its installer kept no list of files
        names = (distribution.read_text("top_level.txt") or distribution.name.replace("-", "_")).split()
        found = {name: paths for name in names if (paths := _paths_of(name))}
    for name, paths in found.items():
        yield name, Package(distribution.version, (*paths, *beside))


def _paths_of(name: str) -> tuple[Path, ...]:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return ()
    if spec is None:
        return ()
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else [])
    return tuple(path for place in places for path in (Path(place), Path(f"{place}.libs")) if path.exists())


def _version_of(name: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(_DISTRIBUTION_OF.get(name, name))
    return ""


def _not_installed(what: str) -> InvalidInput:
    return InvalidInput(
        f"REWARDQ_SANDBOX_PACKAGES names {what}, which is not installed",
        remedy="install it beside the worker, or leave it out",
    )
