"""Judge a contest problem: `judge` runs its tests, `subtasks` adds them up, `communication` has the manager."""
