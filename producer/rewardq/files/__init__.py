"""A released module path. The code is in `rewardq.tables` and `rewardq.offline`."""
