"""The ways in which the sandbox itself fails. None of them says anything about the program."""


class RunnerLost(Exception):
    """Something outside ended or suspended a runner or its program, or removed its scratch folder. Try again."""


class NoSandbox(Exception):
    """This host cannot judge programs, at least for now. The message gives the reason and the remedy."""


class HostLimitTooLow(NoSandbox):
    """A hard resource limit of this host is below what one check allows. Checks that allow less can be judged here."""
