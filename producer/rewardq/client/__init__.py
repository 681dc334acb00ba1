"""Submit groups and gather their results.

blocking, asynchronous   the public calls, which only wait in their own way
steps                    what each call does, written once for both
parts                    check and cut up what is submitted
session, tracker         the threads that talk to Redis for all of a client's callers, and what they remember
"""

from rewardq.client.asynchronous import AsyncClient
from rewardq.client.blocking import Client, connect

__all__ = ["AsyncClient", "Client", "connect"]
