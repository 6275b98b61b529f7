PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.app
	$(BIN)/python app.py

test: .venv/.dev
	$(BIN)/python -m pytest

# mypy finds packages by folder name, so it gets links that carry the installed names.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typed
	ln -sfn ../../train .venv/typed/ipcqa_train
	ln -sfn ../../assets .venv/typed/ipcqa_assets
	MYPYPATH=.venv/typed $(BIN)/mypy -m app -p ipcqa_core -p ipcqa_train

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e '.[dev]'
	touch $@ .venv/.app
