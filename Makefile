# Every target sets up what it needs in .venv. It takes Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
LAB := $(BIN)/python -m tests.live.lab

.PHONY: help demo test lab test-live test-soak lint format

help:
	@echo "make demo       show a delivery, a draft kept and a dialog left alone"
	@echo "make test       run the tests that need no real agent"
	@echo "make test-live  install the lab and test on real agents (Linux, micromamba)"
	@echo "make test-soak  the long runs on real agents"
	@echo "make lint       check style, types and layers"
	@echo "make format     mend style"

demo: .venv/installed
	@$(BIN)/fm-deliver demo

test: .venv/installed-test
	@echo 'Tests marked `live` are deselected: `make test-live` runs them.'
	$(BIN)/pytest -n 2 -m "not live" $(ARGS)

lab: .venv/installed-test
	@test "$$(uname)" = Linux || { echo "The lab needs Linux, for its namespaces." >&2; exit 1; }
	@for need in unshare:util-linux ip:iproute2 git:git; do \
	    command -v "$${need%:*}" >/dev/null || { missing=1; \
	        echo "The lab needs $${need%:*}. Install the package $${need#*:}." >&2; }; \
	done; test -z "$$missing"
	$(LAB) install

test-live: lab
	$(LAB) isolate -- $(BIN)/pytest -n 2 --dist loadgroup -m "live and not soak" $(ARGS)

test-soak: lab
	$(LAB) isolate -- $(BIN)/pytest -n 2 --dist loadgroup -m "live and soak" $(ARGS)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/installed-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	    { echo "fm-deliver needs Python 3.11 or later. Name one: make PYTHON=python3.11" >&2; exit 1; }
	$(PYTHON) -m venv .venv

INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --editable

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/installed-test: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[test]"
	@touch $@ .venv/installed

.venv/installed-lint: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[test,lint]"
	@touch $@ .venv/installed .venv/installed-test
