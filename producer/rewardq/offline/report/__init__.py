"""`rewardq report`: what the rewards of a run are doing, from its log."""
