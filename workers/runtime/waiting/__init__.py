"""Checks that wait on a service.

A worker has a *waiter* for each workload that waits: its judge model, and each `async def` custom function. That is a
process beside the pool, with an event loop that holds many leased tasks at once. The worker's parent keeps it to its
limits and recovers its leases, as it does for a pool child.
"""
