"""The two ways in which the sandbox itself fails. Neither says anything about the program."""


class RunnerLost(Exception):
    """A runner or a confined process was ended from outside, or the host refused to start one. Try again."""


class NoSandbox(Exception):
    """This host cannot confine programs. The message gives the reason and the remedy."""
