"""`rewardq report`."""

from __future__ import annotations

import json
from typing import Annotated

import typer

from rewardq.cli.options import JsonOption


def command(
    logs: Annotated[
        list[str],
        typer.Argument(metavar="LOG...", help="An adapter's log folder, an experience log, or scored rows."),
    ],
    out: Annotated[
        str | None, typer.Option("-o", "--out", metavar="PAGE.html", help="Also write the report as a page with plots.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many prompts each list shows.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """Show what a run's rewards are doing: by step and source, likely wrong golds, failures and signs of gaming.

    Exit status: 0 done, 2 some of the log cannot be read.
    """
    import msgspec

    from rewardq.cli import sections
    from rewardq.errors import InvalidInput
    from rewardq.offline.report import wording
    from rewardq.offline.report.run import read_report
    from rewardq.offline.sections import Section
    from rewardq.tables.reading import Inputs
    from rewardq.tables.replacing import is_stdout, replacing

    inputs = Inputs(logs)
    if out is None:
        report = read_report(inputs, top=top)
    elif inputs.include(out):
        raise InvalidInput(f"{out} is part of the log; name another file for the page")
    else:
        from rewardq.offline.report.page import page

        with replacing(out) as stream:
            report = read_report(inputs, top=top)
            stream.write(page(report, ", ".join(logs)).encode())
    if as_json:
        print(json.dumps(msgspec.to_builtins(report), indent=2))
    elif not (out and is_stdout(out)):
        findings = [(finding,) for finding in wording.findings(report)] or [("Nothing stands out.",)]
        shown = [Section("Findings", "", ("",), findings), *wording.sections(report, examples=1)]
        sections.show(wording.summary(report), shown)
    raise typer.Exit(2 if report.malformed_rows else 0)
