"""Find a completion's query, run it on a SQLite database in the sandbox, and compare its rows with the gold's."""
