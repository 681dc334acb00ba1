"""What `rewardq score` and `rewardq audit` are made of. Nothing here is public.

A row's way through: `reading` (by way of `json_rows` or `parquet`) -> `columns` -> `pipeline` -> `writing`.
"""

__all__: list[str] = []
