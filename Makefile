PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all lint browser-tools

# A round on a copy of the example project. Running it again adds a round to the same copy.
demo: .venv/installed
	test -d demo || cp -R data/example_project demo
	$(BIN)/pal select --project demo

PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

test: .venv/installed-test
	$(PYTEST) --quick

# Also browsers, encoders, Dask, spaCy, git, the exhaustive tests, and more examples for each property
test-all: .venv/installed-test .venv/installed-test-all
	$(PYTEST) --dist loadfile

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# What the page's tests need besides the browsers and Node.js
browser-tools:
	npm install --silent --no-save --no-package-lock --prefix .tools axe-core@4
	command -v geckodriver || test -x .tools/gecko/bin/geckodriver || \
		micromamba create --quiet --yes --prefix $(CURDIR)/.tools/gecko --channel conda-forge geckodriver

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
