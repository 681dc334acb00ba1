"""`rewardq audit`."""

from __future__ import annotations

import json
import sys
from typing import Annotated

import typer

from rewardq.cli.terminal import JsonOption, UrlOption
from rewardq.files import options


def command(
    files: options.Files,
    out: Annotated[
        str | None, typer.Option("-o", "--out", metavar="OUT", help="Write the clean rows here, as they were read.")
    ] = None,
    url: UrlOption = None,
    solutions: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of gold solutions: a list, or just one.")
    ] = None,
    gold: options.Gold = None,
    id_column: options.Id = None,
    column: options.Column = None,
    settings: options.Set = None,
    route: options.Route = None,
    tests: options.Tests = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="PROBLEM", help="A problem that leaves a row clean, such as near_limit.")
    ] = None,
    timeout: options.Timeout = None,
    as_json: JsonOption = False,
) -> None:
    """Check a dataset: golds that do not parse, gold solutions that fail or are slow, tests that pass with no code.

    Exit status: 0 all rows are clean, 1 some are not, 2 the input or the call is wrong.
    """
    from rewardq.files.auditing import audit
    from rewardq.files.columns import Layout
    from rewardq.files.process import command_client
    from rewardq.files.reading import Inputs
    from rewardq.files.replacing import is_stdout

    inputs = Inputs(files)
    names = {"solutions": solutions, "gold": gold, "id": id_column}
    layout = Layout(names, renames=column or (), fields=settings or (), routes=route or (), tests=tests or ())
    with command_client(url) as client:
        report = audit(client, inputs, layout, out, ignored=ignore or (), patience=timeout)
    text = json.dumps(report.figures(), indent=2, default=str) if as_json else report.text()
    print(text, file=sys.stderr if out and is_stdout(out) else sys.stdout)
    raise typer.Exit(report.exit_status)
