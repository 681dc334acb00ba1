"""Grade an output: `grading` runs a checker, and `protocols` knows how each kind is called and answers."""
