"""Pass a task to another worker if this one lacks its kind of check, a package or a database."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from rewardq.results import Result
from rewardq.store.for_worker import WorkerStore
from rewardq.store.records import Task
from workers import judges
from workers.runtime import placement
from workers.runtime.jobs import ScoringJob
from workers.runtime.recovery import Interrupted, persist, unable


class PassedOn(Exception):
    """The task is no longer this worker's. The argument says what the worker lacks."""


class Router:
    """Its methods return if the work should be done here, which is also so when no worker has what it needs."""

    def __init__(self, work: WorkerStore, kinds: Collection[str], packages: Collection[str]) -> None:
        self._work, self._kinds, self._packages = work, kinds, frozenset(packages)

    def require_kind(self, task: Task) -> None:
        if task.kind not in self._kinds and persist(self._work, partial(self._work.pass_on, task)):
            raise PassedOn(f"the kind {task.kind}")

    def require_for_job(self, task: Task, job: ScoringJob, isolate: Callable[[], None] = lambda: None) -> None:
        """`isolate` leaves the task with this job alone. An import that no worker has is the program's own fault."""
        if job.check and (lacking := judges.lacks(job.check)):
            isolate()
            if persist(self._work, partial(self._work.pass_on, task)):
                raise PassedOn(lacking)
        imports = placement.imports(job.check, job.text) if job.check else frozenset[str]()
        if imports <= self._packages:
            return
        needed = persist(self._work, partial(self._work.offered_packages, imports))
        if lacking := self._lacking(needed):
            isolate()
            if persist(self._work, partial(self._work.pass_on, task, needed)):
                raise PassedOn(lacking)
        if task.passed_on and (lacking := self._lacking(task.packages)):
            raise Interrupted(unable(Result.unscored(f"The program needs {lacking}, and the worker for it has gone.")))

    def _lacking(self, packages: Collection[str]) -> str:
        return ", ".join(package for package in packages if package not in self._packages)
