"""Score and audit files, for `rewardq score` and `rewardq audit`."""
