PYTHON ?= python3
BIN := .venv/bin
# Tests spend about half their time waiting, so three processes suit two cores.
JOBS ?= 3
PYTEST := $(BIN)/pytest --numprocesses $(JOBS) --dist loadfile

.PHONY: demo test test-fast test-trainers lint format bench chaos soak bytecode

demo: .venv/.installed
	$(BIN)/rewardq score examples/rollouts.jsonl

test: bytecode
	$(PYTEST) -m 'not alone and not trainers'
	$(BIN)/pytest -m alone tests/faults

test-fast: bytecode
	$(PYTEST) -m 'not slow and not trainers'

# Tests start many interpreters, which may not write bytecode.
bytecode: .venv/.installed
	$(BIN)/python -m compileall -q producer workers

test-trainers:
	.ci/trainers

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	luacheck --quiet producer

format: .venv/.installed
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

bench: .venv/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m ops.bench

chaos: .venv/.installed
	$(BIN)/python -m ops.chaos

soak: .venv/.installed
	$(BIN)/python -m ops.soak

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
