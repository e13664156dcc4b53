PYTHON ?= python3
BIN := .venv/bin
CLAUDE_VERSION := 2.1.358
CLAUDE := .tools/claude-$(CLAUDE_VERSION)

.PHONY: install demo test test-real lint format bench pins

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "laneherd needs Python 3.11 or later: make PYTHON=python3.12")'
	@echo "Installing into .venv; this takes a minute or two."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: install
	$(BIN)/laneherd demo

test: install
	$(BIN)/pytest

test-real: install $(CLAUDE)/.installed
	$(BIN)/pip install --quiet --constraint constraints.txt playwright
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| (apt-get update -qq && apt-get install -qq -y chromium)
	LANEHERD_TEST_CLAUDE=$$(ls $(CURDIR)/$(CLAUDE)/node_modules/@anthropic-ai/claude-code-*/claude | head -1) \
		$(BIN)/pytest -o addopts=--import-mode=importlib tests/real

$(CLAUDE)/.installed:
	npm install --silent --ignore-scripts --no-save --prefix $(CLAUDE) @anthropic-ai/claude-code@$(CLAUDE_VERSION)
	@touch $@

bench: install
	PYTHONPATH=tests $(BIN)/python -P tests/bench/steps.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

pins:
	$(PYTHON) -m venv --clear .tools/pins
	.tools/pins/bin/pip install --quiet --editable '.[dev,real]'
	.tools/pins/bin/pip freeze --exclude-editable > constraints.txt
