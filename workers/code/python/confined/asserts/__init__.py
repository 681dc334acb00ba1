"""The confined parts of an `Asserts` check: planning its tests, running one, and serving the solution to it."""
