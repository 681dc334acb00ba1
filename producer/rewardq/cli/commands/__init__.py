"""One module for each subcommand, named for it, with a Typer function called `command`."""
