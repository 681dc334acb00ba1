"""The Celery side of a worker: the task, its time limits, the heartbeat and recovery."""
