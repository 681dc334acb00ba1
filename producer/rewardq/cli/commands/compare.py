"""`rewardq compare`."""

from __future__ import annotations

import json
from typing import Annotated

import typer

from rewardq.cli import file_options
from rewardq.cli.options import JsonOption, UrlOption
from rewardq.errors import InvalidInput


def command(
    files: file_options.Files,
    reward_function: Annotated[
        str | None, typer.Option(metavar="PATH[:NAME]", help="The other scorer: a function with verl's signature.")
    ] = None,
    ks: file_options.Ks = None,
    pass_score: Annotated[float, typer.Option(help="The function's lowest score for a right answer.")] = 1.0,
    function_time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, max=86_400, help="CPU time for one call of the function.")
    ] = 60.0,
    data_source: Annotated[
        str | None, typer.Option(metavar="NAME", help="The data_source that the function gets for a row with none.")
    ] = None,
    examples: Annotated[int, typer.Option(metavar="N", min=0, help="Examples of each kind of disagreement.")] = 3,
    url: UrlOption = None,
    completions: file_options.Completions = None,
    gold: file_options.Gold = None,
    id_column: file_options.Id = None,
    column: file_options.Column = None,
    settings: file_options.Set = None,
    stop: file_options.Stop = None,
    route: file_options.Route = None,
    tests: file_options.Tests = None,
    fallback: file_options.Fallback = None,
    timeout: file_options.Timeout = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two files of the same prompts, or rewardq with your own scorer.

    With two files, show how pass@k and maj@k change from the first to the second, with paired intervals.

    With --reward-function, score a log or a dump with both scorers, and show where they differ.

    Exit status: 0 all compared, 1 a scorer could not grade some sample, 2 the input or the call is wrong.
    """
    from rewardq.cli import sections
    from rewardq.cli.process import command_client
    from rewardq.offline import reward_functions
    from rewardq.offline.compare import OtherFunction, compare
    from rewardq.offline.differences import Differences
    from rewardq.offline.grader import Grader
    from rewardq.offline.layout import Layout
    from rewardq.offline.paired import compare_files
    from rewardq.tables.reading import Inputs

    if not reward_function and len(files) != 2:
        raise InvalidInput("give two files to compare, or your own scorer with --reward-function")
    if reward_function and ks:
        raise InvalidInput("-k is for two files, and does not go with --reward-function")
    inputs = Inputs(files)
    function = reward_functions.locate(reward_function) if reward_function else None
    own = reward_functions.locate(fallback) if fallback else None
    names = {"completions": completions, "gold": gold, "id": id_column}
    layout = Layout(
        names,
        renames=column or (),
        fields=settings or (),
        stop=stop or (),
        routes=route or (),
        tests=tests or (),
        fallback=own,
        with_labels=bool(function),
    )
    with command_client(url) as client:
        reward_functions.require_on_workers(client, timeout, function, own)
        if function is None:
            grader = Grader(client, layout, timeout, reuse=True)
            comparison = compare_files(grader, Inputs(files[:1]), Inputs(files[1:]), ks or ())
            print(json.dumps(comparison.figures(), indent=2) if as_json else comparison.text())
            raise typer.Exit(grader.exit_status)
        other = OtherFunction(function, function_time_limit, data_source)
        differences = Differences(pass_score, examples)
        compare(client, inputs, layout, other, differences, timeout=timeout)
    if as_json:
        print(json.dumps(differences.figures(), indent=2))
    else:
        sections.show(differences.summary(), differences.sections())
    raise typer.Exit(differences.exit_status)
