"""Submit groups and gather their results.

blocking, asynchronous   the public calls, which differ only in how they wait
validation               checks what is submitted, and makes it into parts of groups
operations               what each call does, written once for both
session                  the threads that talk to Redis for all of a client's callers; the other modules are its parts
"""

from rewardq.client.asynchronous import AsyncClient
from rewardq.client.blocking import Client, connect

__all__ = ["AsyncClient", "Client", "connect"]
