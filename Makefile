PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.product
	$(BIN)/strandline demo

test: .venv/.tools
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.tools: .venv/.product
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@
