"""Score the same completions twice, quietly and under injected faults, and show that nothing differs.

python -m ops.chaos [--completions 100000] [--faults 100] [--seed 1] [--sentinel]
"""
