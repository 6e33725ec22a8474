PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

# A round on a copy of the example project. Running it again adds a round to the same copy.
demo: .venv/installed
	test -d demo || cp -R data/example_project demo
	$(BIN)/pal select --project demo

test: .venv/installed-test
	$(BIN)/python -m pytest

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
