"""Grade answers to Reasoning Gym's entries. `confined` runs in the sandbox, and `scorer` calls it."""
