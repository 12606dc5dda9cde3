# Every target sets up what it needs in .venv. It takes Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
LAB := $(BIN)/python -m tests.live.lab
FM_LAB_PREFIX ?= $(HOME)/.cache/fm-lab
ZELLIJ_VERSION := 0.45.1
CMUX_TUI_VERSION := 0.13.4
CMUX_TUI := $(FM_LAB_PREFIX)/cmux-tui/bin/cmux
WITHOUT_AGENTS := $(BIN)/pytest -n 4 -m "not live and not packages and not routes"
LONG := $(addprefix tests/,crew docs hosts launching promised routes serving)

# The tests start Python thousands of times, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help docs demo test test-long test-routes test-guards test-packages promised lab examples zellij test-live test-soak test-agents test-versions bench lint format

help:
	@echo "make demo       show a delivery, a draft kept and a dialog left alone"
	@echo "make test       run the quicker tests that need no real agent"
	@echo "make test-long  the others: the manual, launching, queues, MCP, ssh and firstmate"
	@echo "make test-routes  end a send in every way, on every route"
	@echo "make test-guards  remove each safety guard from a copy, and see a test fail"
	@echo "make test-live  install the lab and test on real agents (Linux, micromamba)"
	@echo "make test-soak  the long runs on real agents"
	@echo "make test-agents  one live suite on every agent, or on those in ARGS (gigabytes)"
	@echo "make test-versions  a short live suite on old and new releases of four agents"
	@echo "make test-packages  install the wheel, the sdist and a git URL with pip and uv"
	@echo "make promised   record new public names, flags and fields as promised"
	@echo "make bench      measure speed on real agents (about 3 minutes)"
	@echo "make examples   install the example plugins, for their tests"
	@echo "make zellij     build zellij, for its tests (cargo; about 10 minutes, once)"
	@echo "make docs       write the generated pages of the manual"
	@echo "make lint       check style, types and layers"
	@echo "make format     fix style"

demo: .venv/installed
	@$(BIN)/fm-deliver demo

test: .venv/installed-test examples
	@echo '`make test-long` runs the longer tests, and `make test-live` those on real agents.'
	$(WITHOUT_AGENTS) $(addprefix --ignore=,$(LONG)) $(ARGS)

test-long: .venv/installed-test examples
	$(WITHOUT_AGENTS) $(LONG) $(ARGS)

test-routes: .venv/installed-test
	$(BIN)/pytest -n 2 tests/routes $(ARGS)

test-packages: .venv/installed-test $(BIN)/uv
	@command -v tmux >/dev/null || { echo "These tests send in tmux. Install it." >&2; exit 1; }
	$(BIN)/pytest -n 2 -m packages tests/packaging $(ARGS)

promised: .venv/installed-test
	$(BIN)/python -m tests.promised.record $(ARGS)

test-guards: .venv/installed-test
	$(BIN)/python tools/remove_guards.py $(ARGS)

lab: .venv/installed-test
	@test "$$(uname)" = Linux || { echo "The lab needs Linux, for its namespaces." >&2; exit 1; }
	@for need in unshare:util-linux ip:iproute2 git:git; do \
	    command -v "$${need%:*}" >/dev/null || { missing=1; \
	        echo "The lab needs $${need%:*}. Install the package $${need#*:}." >&2; }; \
	done; test -z "$$missing"
	$(LAB) install
	@$(MAKE) --no-print-directory --silent $(CMUX_TUI)

test-live: lab examples
	$(LAB) isolate -- $(BIN)/pytest -n 3 --dist loadgroup -m "live and not soak" $(ARGS)

test-soak: lab
	$(LAB) isolate -- $(BIN)/pytest -n 2 --dist loadgroup -m "live and soak" $(ARGS)

test-agents: lab
	$(BIN)/python -m tests.live.agents $(ARGS)

test-versions: lab
	$(BIN)/python -m tests.live.versions $(ARGS); status=$$?; \
	    $(MAKE) --no-print-directory docs && exit $$status

bench: lab
	@$(BIN)/python -m benchmarks.bench $(ARGS)

examples: .venv/examples

# In a folder of their own, so that only the tests that ask for them see these plugins.
.venv/examples: $(wildcard examples/*/pyproject.toml examples/*/*/*.py examples/*/*/*.toml) | $(BIN)/pip
	rm -rf $@
	$(PIP) --no-deps --target $@ $(dir $(wildcard examples/*/pyproject.toml))

zellij: $(FM_LAB_PREFIX)/zellij/bin/zellij

# Little optimisation, because the full release build takes several times as long.
$(FM_LAB_PREFIX)/zellij/bin/zellij:
	@command -v cargo >/dev/null || { echo "Building zellij needs cargo. Install Rust." >&2; exit 1; }
	CARGO_PROFILE_RELEASE_LTO=false CARGO_PROFILE_RELEASE_OPT_LEVEL=1 \
	    CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 \
	    cargo install --locked zellij --version $(ZELLIJ_VERSION) --root $(FM_LAB_PREFIX)/zellij

$(CMUX_TUI):
	$(BIN)/python -m venv $(FM_LAB_PREFIX)/cmux-tui
	$(@D)/pip install --quiet --disable-pip-version-check cmux==$(CMUX_TUI_VERSION)

docs: .venv/installed
	$(BIN)/python -m tools.reference

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy examples/kitty/fm_deliver_kitty
	$(BIN)/mypy examples/*.py
	$(BIN)/lint-imports --no-logo

format: .venv/installed-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	    { echo "fm-deliver needs Python 3.11 or later. Name one: make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv .venv

PIP := $(BIN)/pip install --quiet --disable-pip-version-check
INSTALL := $(PIP) --editable

$(BIN)/uv: | $(BIN)/pip
	$(PIP) "uv>=0.8"

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-test: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[test]"
	@touch $@ .venv/installed

.venv/installed-lint: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[test,lint]"
	@touch $@ .venv/installed .venv/installed-test
