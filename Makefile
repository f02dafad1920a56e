PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint faults bench image tools

demo: .venv/installed
	@$(BIN)/forgetwatch demo

test: .venv/installed-dev tools
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

faults: .venv/installed-dev tools
	FORGETWATCH_FAULTS=long $(BIN)/pytest tests/faults tests/replicas/test_outages.py -rP \
		--timeout 3600 $(ARGS)

bench: .venv/installed-dev tools
	$(BIN)/python -m tests.bench $(ARGS)

# Needs root, buildah, debootstrap and micromamba.
image:
	tests/deploy/image.sh

# The real programs that the tests and benchmarks run against.
tools:
	@tests/peers/debian.sh
	@tests/peers/install.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,postgres]'
	@touch .venv/installed $@
