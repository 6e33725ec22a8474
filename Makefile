PYTHON ?= python3
BIN := .venv/bin
TOOLS := .tools/node_modules/.bin

.PHONY: demo test test-all lint wheels browser-tools

# A round on a copy of the example project. Running it again adds a round to the same copy.
demo: .venv/installed
	test -d demo || cp -R data/example_project demo
	$(BIN)/pal select --project demo

PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

test: .venv/installed-test
	$(PYTEST) --quick --dist worksteal

# Also browsers, encoders, Dask, spaCy, git, the exhaustive tests, and more examples for each property
test-all: .venv/installed-test .venv/installed-test-all
	$(PYTEST) --dist loadfile

# The scripts that predate the linter and the type checker. Every other one passes both.
UNCHECKED_JS := $(addprefix pal/web/static/, $(addsuffix .js, app connection dialogs direction \
	document-screen drawing editor find-screen frame keys list-screen marking memory mentions palette \
	passage pointing sentence-screen sheet surface)) \
	$(addprefix tests/web/scripts/, editor.test.mjs input.test.mjs support.mjs)
SOURCE_JS := $(filter-out $(UNCHECKED_JS), $(wildcard pal/web/static/*.js pal/web/static/*.d.ts benchmarks/*.mjs))
TEST_JS := $(filter-out $(UNCHECKED_JS), $(wildcard tests/web/scripts/*.mjs tests/web/browser/*.js))

lint: .venv/installed-lint .tools/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(TOOLS)/biome check --error-on-warnings $(SOURCE_JS) $(TEST_JS)
	$(TOOLS)/tsc --checkJs --allowJs --noEmit --strict --target es2023 --module nodenext \
		--typeRoots .tools/node_modules/@types --types node $(SOURCE_JS)

# Where PAL and its extras install with no compiler. The README has the answer in words.
wheels: .venv/installed-wheels
	$(BIN)/python benchmarks/wheels.py

# What the page's tests need besides the browsers and Node.js
browser-tools: .tools/installed
	command -v geckodriver || test -x .tools/gecko/bin/geckodriver || \
		micromamba create --quiet --yes --prefix $(CURDIR)/.tools/gecko --channel conda-forge geckodriver

.tools/installed: Makefile
	npm install --silent --no-save --no-package-lock --prefix .tools \
		axe-core@4 typescript@5.9 @types/node@20 @biomejs/biome@2.3
	touch $@

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
