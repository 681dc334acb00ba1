"""Run a slow program's later tests ahead of their turn, on the worker's idle slots."""
