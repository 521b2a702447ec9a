PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
WORKERS ?= 2

# uv is used if it is there, since it installs in seconds.
UV := $(shell command -v uv)
INSTALL = $(if $(UV),$(UV) pip install --quiet --python $(BIN)/python,$(BIN)/python -m pip install)
COMPILE = $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make pins"

.PHONY: run install test lint bench limits migrations pins

run: $(VENV)/.example
	$(BIN)/python manage.py runserver $(ARGS)

install: $(VENV)/.dev

# By default xdist leaves the files with few tests for last, and those are the slow ones.
test: install
	$(BIN)/python -m pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python -m tools.makemigrations --check

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

limits: install
	$(BIN)/python -m benchmarks.limits $(ARGS)

migrations: install
	$(BIN)/python -m tools.makemigrations
	$(BIN)/ruff format --quiet traces/store/migrations

pins: install
	$(COMPILE) --all-extras --group lint --group test --output-file requirements-dev.txt $(ARGS)
	$(COMPILE) --group example --constraints requirements-dev.txt --output-file requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Warlock needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(if $(UV),$(UV) venv --quiet --python $(PYTHON),$(PYTHON) -m venv) $(VENV)

$(VENV)/.example: requirements.txt pyproject.toml | $(BIN)/python
	$(INSTALL) -r requirements.txt --editable .
	@touch $@

$(VENV)/.dev: requirements-dev.txt pyproject.toml | $(BIN)/python
	$(INSTALL) -r requirements-dev.txt --editable .
	@touch $@
