"""Snippets, made ready to run once for what they print. `base` says what each language provides."""
