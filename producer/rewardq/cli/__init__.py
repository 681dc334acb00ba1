"""The `rewardq` command."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from importlib.util import find_spec

from rewardq._version import __version__
from rewardq.display.escaping import plain
from rewardq.errors import RewardqError


def main() -> None:
    if sys.argv[1:] == ["--version"]:  # answered here, so that it works where only the client is installed
        _print_version(True)
    try:
        _run_command()
    except RewardqError as error:
        print(f"rewardq: {plain(str(error))}", file=sys.stderr)
        sys.exit(2)


def _run_command() -> None:
    if not (find_spec("typer") and find_spec("rich")):
        raise RewardqError(
            "only the client library is installed, and the commands need Typer and Rich",
            remedy="run `pip install typer rich`, or install all of rewardq with `pip install .`"
            " at the root of its repository",
        )
    import typer

    from rewardq.cli import commands
    from rewardq.cli.help import Command, Group

    app = typer.Typer(cls=Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def options(
        version: bool = typer.Option(False, "--version", help="Print the version and exit.", callback=_print_version),
    ) -> None:
        """Score math and code completions for GRPO."""

    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name, cls=Command)(importlib.import_module(f"{commands.__name__}.{module.name}").command)
    app(prog_name="rewardq")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"rewardq {__version__}")
        sys.exit()
