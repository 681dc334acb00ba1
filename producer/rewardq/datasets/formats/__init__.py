"""A module for each dataset format. `FORMATS` in `resolve.py` lists them in order of priority. Each defines:

    recognises(row) -> bool      whether the row has this format's columns
    read(row) -> Check           raises InvalidInput, naming the column, if the row is malformed
    solutions(row) -> list[str]  optional: the row's reference solutions, as completions

A format whose rows name their source has these in place of `read`, so that users can route its rows:

    source(row) -> str
    ground_truth(row) -> Any
    ROUTES                       optional: the route of each source, if they are not verl's (see `routes.py`)

A row reaches them without its null columns.
"""
