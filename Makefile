PYTHON ?= python3
BIN := .venv/bin
AGENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5
MODULES := $(CURDIR)/.tools/agents/node_modules
ACP_AGENTS := @google/gemini-cli@0.72.0 @earendil-works/pi-coding-agent@1.11.0 pi-acp@0.0.34
ACP_BIN := $(CURDIR)/.tools/acp/node_modules/.bin
NODE_IS_NEW = node -e 'process.exit(+(process.versions.node.localeCompare("22.19", "en", {numeric: true}) < 0))' 2>/dev/null
NODE = $$($(NODE_IS_NEW) && command -v node || echo $(CURDIR)/.tools/node/bin/node)
GITHUB_SCHEMAS := @octokit/openapi@24.0.0 @octokit/graphql-schema@16.0.0
# For two cores: many tests wait for a program or a server, and the third worker uses that time.
WORKERS ?= -n 3 --dist loadgroup
LANEHERD_TEST_SPECS ?= $(abspath ../shared/specs)
export LANEHERD_TEST_SPECS
WITH_GITEA = LANEHERD_TEST_GITEA=$$(command -v gitea || echo $(CURDIR)/.tools/gitea/bin/gitea)
WITH_PROGRAMS = $(WITH_GITEA) \
	LANEHERD_TEST_CLAUDE=$$(ls $(MODULES)/@anthropic-ai/claude-code-*/claude | head -1) \
	LANEHERD_TEST_CODEX=$$(ls $(MODULES)/@openai/codex-*/vendor/*/bin/codex | head -1) \
	LANEHERD_TEST_OPENCODE=$$(ls -d $(MODULES)/opencode-*-* | head -1)/bin/opencode \
	LANEHERD_TEST_NODE=$(NODE) LANEHERD_TEST_GEMINI=$(ACP_BIN)/gemini \
	LANEHERD_TEST_PI=$(ACP_BIN)/pi LANEHERD_TEST_PI_ACP=$(ACP_BIN)/pi-acp
REAL_PYTEST = $(WITH_PROGRAMS) $(BIN)/pytest -o addopts=--import-mode=importlib

.PHONY: install browser tmux bubblewrap git-tools gitea postgres compilers node programs specs demo test test-real test-outage test-busy test-journal test-programs lint format docs bench bench-bernstein soak pins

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
	$(BIN)/pytest $(WORKERS)

browser: install
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| (apt-get update -qq && apt-get install -qq -y --no-install-recommends chromium)

# After the browser, since only one apt-get can run at a time.
tmux: browser
	@command -v tmux || (apt-get update -qq && apt-get install -qq -y tmux)

bubblewrap: tmux
	@command -v bwrap || (apt-get update -qq && apt-get install -qq -y bubblewrap)

gitea:
	@command -v gitea || $(MAKE) --no-print-directory .tools/gitea/bin/gitea

# The last has the C library's translations. Git brings its own.
git-tools: bubblewrap
	@(command -v git-crypt && command -v git-lfs && ls /usr/share/locale/de/LC_MESSAGES/libc.mo) \
		|| (apt-get update -qq && apt-get install -qq -y git-crypt git-lfs libc-l10n)

# After those, for the same reason. tests/support/postgres.py looks in these places.
postgres: git-tools
	@command -v initdb || ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null || ls .tools/postgres/bin/initdb 2>/dev/null \
		|| if command -v micromamba; then micromamba create -y -q -p $(CURDIR)/.tools/postgres -c conda-forge postgresql; \
		else apt-get update -qq && apt-get install -qq -y --no-install-recommends postgresql; fi

# For the tests that cheat in Go and Rust. After Gitea, since only one micromamba can run at a time.
compilers: gitea postgres
	@command -v go || ls .tools/go/bin/go 2>/dev/null || micromamba create -y -q -p $(CURDIR)/.tools/go -c conda-forge go-nocgo
	@command -v cargo || ls .tools/rust/bin/cargo 2>/dev/null || micromamba create -y -q -p $(CURDIR)/.tools/rust -c conda-forge rust

# For Gemini CLI and pi; pi needs 22.19. After the compilers, for the same reason.
node: compilers
	@$(NODE_IS_NEW) || ls .tools/node/bin/node 2>/dev/null || micromamba create -y -q -p $(CURDIR)/.tools/node -c conda-forge 'nodejs>=22.19'

programs:
	@$(MAKE) --no-print-directory -j4 tmux postgres gitea compilers node .tools/agents/.installed .tools/acp/.installed .tools/github/.installed

specs:
	@$(PYTHON) -I tests/support/specs.py

# The outage is two minutes of waiting, so it runs beside the others. Any more would overload two cores.
test-real: specs
	@$(MAKE) --no-print-directory programs
	@$(MAKE) --no-print-directory -j2 --keep-going test-outage test-busy

test-busy:
	@$(MAKE) --no-print-directory -j1 --keep-going test-journal test-programs

test-outage: install
	$(BIN)/pytest -q -o addopts=--import-mode=importlib tests/real/test_outage.py

test-journal: install
	LANEHERD_TEST_JOURNAL=postgres $(BIN)/pytest -q tests/journal

test-programs: install
	$(REAL_PYTEST) $(WORKERS) --ignore tests/real/test_outage.py tests/real

.tools/agents/.installed: Makefile
	npm install --silent --ignore-scripts --no-save --prefix .tools/agents $(AGENTS)
	@touch $@

.tools/acp/.installed: Makefile
	npm install --silent --ignore-scripts --no-save --prefix .tools/acp $(ACP_AGENTS)
	@touch $@

.tools/github/.installed: Makefile
	npm install --silent --ignore-scripts --no-save --prefix .tools/github $(GITHUB_SCHEMAS)
	@touch $@

.tools/gitea/bin/gitea:
	@command -v micromamba >/dev/null \
		|| { echo "These tests need Gitea: put gitea 1.25 on the PATH, or micromamba to install it with." >&2; exit 1; }
	micromamba create -y -q -p $(CURDIR)/.tools/gitea -c conda-forge 'gitea=1.25'

# Only the dashboard's benchmark needs the browser, and only the sandbox's bubblewrap.
bench: $(if $(filter dashboard,$(or $(ONLY),dashboard)),browser,install) $(if $(filter sandbox,$(or $(ONLY),sandbox)),bubblewrap)
	PYTHONPATH=tests $(BIN)/python -P -m bench $(ONLY)

# As shipped it starts two agents in ten seconds and fails any further task, and has no setting for that.
.tools/bernstein/.installed:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 12) and "Bernstein needs Python 3.12: add PYTHON=python3.12")'
	$(PYTHON) -m venv .tools/bernstein
	.tools/bernstein/bin/pip install --quiet bernstein==3.23.0
	sed -i 's/^DEFAULT_MAX_SPAWNS: int = 2$$/DEFAULT_MAX_SPAWNS: int = 100/' \
		.tools/bernstein/lib/python*/site-packages/bernstein/core/agents/spawn_rate_limiter.py
	@touch $@

bench-bernstein: bubblewrap .tools/bernstein/.installed
	PYTHONPATH=tests $(BIN)/python -P -m bench.bernstein

soak: install gitea .tools/agents/.installed
	$(WITH_PROGRAMS) PYTHONPATH=tests $(BIN)/python -P -m soak $(ONLY) $(SEED)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: install
	$(BIN)/python -P -m laneherd.ui.reference

pins:
	$(PYTHON) -m venv --clear .tools/pins
	.tools/pins/bin/pip install --quiet --editable '.[dev]'
	.tools/pins/bin/pip freeze --exclude-editable > constraints.txt
