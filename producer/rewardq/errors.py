"""What rewardq raises. Each message is a sentence that says what was wrong and, where it can, what to do."""


class RewardqError(Exception):
    """The base of every error that rewardq raises on purpose."""

    def __init__(self, *arguments: object, remedy: str = "") -> None:
        """A `remedy` is added to the message, which is then `problem`, a semicolon and the remedy."""
        self.problem, self.remedy = " ".join(map(str, arguments)), remedy
        super().__init__(*((f"{self.problem}; {remedy}",) if remedy else arguments))


class InvalidInput(RewardqError, ValueError):
    """A check, completion, row or setting is malformed or past a limit. Nothing was enqueued."""


class Unavailable(RewardqError, ConnectionError):
    """Redis cannot be reached or refuses us, or the local cluster did not start."""

    lasting = False
    """Whether waiting will not help, as with a wrong password."""


class Overloaded(RewardqError):
    """Too much is waiting to be scored, or Redis is full, and it did not ease before the deadline."""


class GroupConflict(RewardqError, ValueError):
    """The group id is taken by other content."""


class UnknownGroup(RewardqError, LookupError):
    """No group has this id: it was never submitted in this namespace, or it has expired."""
