"""The `rewardq` command."""

from __future__ import annotations

import importlib
import pkgutil
import sys

import typer

from rewardq.cli import commands
from rewardq.display.escaping import plain
from rewardq.errors import RewardqError


def main() -> None:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Score math and code completions for GRPO.")(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)
    try:
        app(prog_name="rewardq")
    except RewardqError as error:
        print(f"rewardq: {plain(str(error))}", file=sys.stderr)
        sys.exit(2)
