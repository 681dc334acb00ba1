"""The one version number. Both `pyproject.toml` files read it from here."""

__version__ = "0.1.0"
