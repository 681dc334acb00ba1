"""The ways to add up the attempts at a check's tests: all of them, the fraction passed, or by subtask."""
