"""Judge programs: find the code in a completion, run it in the sandbox, and compare outside it."""
