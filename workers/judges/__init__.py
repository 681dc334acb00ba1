"""A module for each kind of check, with a function from a check and a completion to a result."""
