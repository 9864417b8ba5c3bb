PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: install system-packages validators run test lint check-deployment bench load

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt $(wildcard model/tuned/*.[ch])
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) ".[dev]"
	touch $@

.venv/bench-installed: .venv/installed
	$(PIP_INSTALL) ".[bench]"
	touch $@

system-packages:
	@.ci/system-packages redis-server chromium curl

validators:
	@.ci/validators

run: install
	$(BIN)/ctvae serve

test: system-packages install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy deploy/fetch_base_models.py hatch_build.py

check-deployment: validators install
	PATH="$(CURDIR)/.tools/bin:$$PATH" $(BIN)/pytest deploy

bench: .venv/bench-installed
	$(BIN)/python -m benchmarks.speed

load: install
	$(BIN)/python benchmarks/load.py
