"""`rewardq doctor`."""

from __future__ import annotations

import typer

from rewardq.cli.inspecting import RunningUrlOption, inspector_for, print_json, settings_for
from rewardq.cli.options import JsonOption


def command(url: RunningUrlOption = None, as_json: JsonOption = False) -> None:
    """Check Redis, the workers, the judge model, and this machine's sandbox and compilers.

    Each problem comes with its remedy. Exit status: 0 no problem (there may be warnings), 1 some problem.
    """
    from rewardq.cli.commands.doctor import findings

    settings = settings_for(url)
    found = findings.examine(inspector_for(settings), settings)
    healthy = all(finding.level != "problem" for finding in found)
    if as_json:
        print_json({"healthy": healthy, "findings": found})
    else:
        findings.show(found)
    raise typer.Exit(not healthy)
