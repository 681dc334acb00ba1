"""How large an input may be. Past a limit there is a quick error that names it, and nothing is enqueued."""

MIB = 1 << 20

COMPLETION_BYTES = 4 * MIB
CHECK_BYTES = 512 * MIB
SUBMISSION_BYTES = 512 * MIB
"""The completions that one call gives one group. A larger group can come in parts."""
GROUP_SIZE = 65_536
GROUP_ID_LENGTH = 512
NESTING = 200
"""Levels of lists and objects, in JSON and in the values of a `Call`."""
SECONDS = 86_400
"""The longest time limit that a check may have."""
