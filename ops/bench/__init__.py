"""Run rewardq and its baselines on the same work and cores, check that the verdicts agree, and print the ratios.

    python -m ops.bench [--math FILE...] [--humaneval FILE] [--livecodebench FILE] [--only CASE...] [--rounds 3]
                        [--chart FILE.svg]

`runner`, `cpp` and `files` are commands of their own, for parts that need no Redis or that measure memory.
"""
