"""The options that the commands that read files share. `rewardq --help` imports this, so it stays light."""

from __future__ import annotations

from typing import Annotated

import typer

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...", help="JSONL, JSON, Parquet, Arrow, CSV or a folder of them. - is standard input."
    ),
]
Completions = Annotated[
    str | None, typer.Option("--completions", metavar="COLUMN", help="The column of completions: a list, or just one.")
]
Id = Annotated[
    str | None,
    typer.Option(
        "--id", metavar="COLUMN", help="The column of row ids. Rows of one completion that share an id are one group."
    ),
]
Gold = Annotated[
    str | None, typer.Option("--gold", metavar="COLUMN", help="Grade against this column: a math answer, or tests.")
]
Column = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=COLUMN", help="Read COLUMN as if it were called NAME. May be repeated."),
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="[KIND.]FIELD=VALUE",
        help="Set a field of every check that has it, or of one kind, as in code.time_limit=2.",
    ),
]
Stop = Annotated[
    list[str] | None,
    typer.Option("--stop", metavar="TEXT", help="A completion also ends at this text. May be repeated."),
]
Route = Annotated[
    list[str] | None,
    typer.Option("--route", metavar="SOURCE=ROUTE", help="Grade the rows of a source by a route, as in mine=math."),
]
Tests = Annotated[
    list[str] | None,
    typer.Option("--tests", metavar="PATH", help="A file or folder with the tests of IOI or Codeforces rows."),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        "--timeout",
        metavar="SECONDS",
        min=0.1,
        max=86_400,
        help="Give up after this long without any result. Default: 600, plus the longest check's time limit.",
    ),
]
Fallback = Annotated[
    str | None,
    typer.Option(
        "--fallback",
        metavar="PATH[:NAME]",
        help="A function of verl's signature, for the rows that have no other check.",
    ),
]
RewardFunction = Annotated[
    str | None,
    typer.Option(
        "--reward-function", metavar="PATH[:NAME]", help="Grade every row with this function of verl's signature."
    ),
]
Restart = Annotated[bool, typer.Option("--restart", help="Drop what an unfinished run saved.")]
Ks = Annotated[
    list[int] | None,
    typer.Option(
        "-k", "--k", metavar="K", min=1, help="Give pass@K and maj@K. May be repeated. Default: powers of two, and all."
    ),
]
