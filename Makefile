PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-trainers lint bench chaos

demo: .venv/.installed
	$(BIN)/rewardq score examples/rollouts.jsonl

test: .venv/.installed
	$(BIN)/python -m compileall -q producer workers  # tests start many interpreters, which may not write bytecode
	$(BIN)/pytest

test-trainers:
	.ci/trainers

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m ops.bench

chaos: .venv/.installed
	$(BIN)/python -m ops.chaos

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
