"""`rewardq select`."""

from __future__ import annotations

import json
import sys
from enum import Enum
from typing import Annotated

import typer

from rewardq.cli import file_options
from rewardq.cli.options import JsonOption, UrlOption
from rewardq.errors import InvalidInput


class Keep(str, Enum):
    MIXED = "mixed"
    RIGHT = "right"


def command(
    files: file_options.Files,
    out: Annotated[str, typer.Option("-o", "--out", metavar="OUT", help="Where the selection goes, or - (stdout).")],
    keep: Annotated[
        Keep,
        typer.Option(
            help="mixed: the prompts that are neither always right nor always wrong, as they were read."
            " right: the right completions, as chat rows."
        ),
    ] = Keep.MIXED,
    min_pass_rate: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Keep prompts with at least this share of right samples.")
    ] = None,
    max_pass_rate: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Keep prompts with at most this share of right samples.")
    ] = None,
    per_prompt: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="With --keep right, the most completions of one prompt.")
    ] = None,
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
    """Keep the prompts that are worth training on, or the right completions, from scored or unscored files and logs.

    Exit status: 0 all graded, 1 some sample is ungraded, 2 the input or the call is wrong.
    """
    from rewardq.cli.process import command_client
    from rewardq.offline import reward_functions
    from rewardq.offline.grader import Grader
    from rewardq.offline.layout import Layout
    from rewardq.offline.select import PassRates, Selection
    from rewardq.tables.reading import Inputs
    from rewardq.tables.replacing import is_stdout

    rates = PassRates(min_pass_rate, max_pass_rate)
    if per_prompt and keep is not Keep.RIGHT:
        raise InvalidInput("--per-prompt goes with --keep right")
    inputs = Inputs(files, keep_text=keep is Keep.MIXED)
    function, own = reward_functions.locate_either(reward_function, fallback)
    layout = Layout(
        {"completions": completions, "gold": gold, "id": id_column},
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
        grader = Grader(client, layout, timeout, reuse=True)
        selection = Selection(grader, inputs, out, restart=restart)
        if keep is Keep.MIXED:
            selection.write_prompts(rates)
        else:
            selection.write_right(rates, per_prompt)
    report = json.dumps(selection.figures(), indent=2) if as_json else selection.text()
    print(report, file=sys.stderr if is_stdout(out) else sys.stdout)
    raise typer.Exit(grader.exit_status)
