"""`rewardq score`."""

from __future__ import annotations

import json
import sys
from typing import Annotated

import typer

from rewardq.cli import file_options
from rewardq.cli.options import JsonOption, UrlOption
from rewardq.errors import InvalidInput


def command(
    files: file_options.Files,
    out: Annotated[
        str | None,
        typer.Option(
            "-o", "--out", metavar="OUT", help="Where the results go: .jsonl, .json, .parquet, or - (stdout)."
        ),
    ] = None,
    keep_columns: Annotated[
        bool, typer.Option("--keep-columns", help="Write each row's own columns beside its results.")
    ] = False,
    ks: file_options.Ks = None,
    url: UrlOption = None,
    completions: file_options.Completions = None,
    gold: file_options.Gold = None,
    id_column: file_options.Id = None,
    column: file_options.Column = None,
    settings: file_options.Set = None,
    stop: file_options.Stop = None,
    route: file_options.Route = None,
    tests: file_options.Tests = None,
    reward_function: file_options.RewardFunction = None,
    fallback: file_options.Fallback = None,
    timeout: file_options.Timeout = None,
    restart: file_options.Restart = False,
    as_json: JsonOption = False,
) -> None:
    """Score the completions in files, and print the mean reward, the verdicts, pass@k and maj@k.

    Exit status: 0 all graded, 1 some reward is null, 2 the input or the call is wrong.
    """
    from rewardq.cli.process import command_client
    from rewardq.offline import reward_functions
    from rewardq.offline.grader import Grader
    from rewardq.offline.layout import Layout
    from rewardq.offline.score import score
    from rewardq.tables.reading import Inputs
    from rewardq.tables.replacing import is_stdout

    inputs = Inputs(files)
    if keep_columns and out is None:
        raise InvalidInput("--keep-columns goes with -o")
    function, own = reward_functions.locate_either(reward_function, fallback)
    names = {"completions": completions, "gold": gold, "id": id_column}
    layout = Layout(
        names,
        renames=column or (),
        fields=settings or (),
        stop=stop or (),
        routes=route or (),
        tests=tests or (),
        function=function,
        fallback=own,
    )
    with command_client(url) as client:
        reward_functions.require_on_workers(client, timeout, function, own)
        # A program that pipes rows in may be waiting for each result, which a group would hold back.
        is_filter = inputs.piped and out is not None and is_stdout(out)
        grader = Grader(client, layout, timeout, reuse=False, by_own_id=not is_filter)
        summary = score(grader, inputs, out, ks=ks or (), keep_columns=keep_columns, restart=restart)
    report = json.dumps(summary.figures(), indent=2) if as_json else summary.text()
    print(report, file=sys.stderr if out and is_stdout(out) else sys.stdout)
    raise typer.Exit(summary.exit_status)
