PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint screenshot

demo: .venv/.app
	$(BIN)/python app.py

test: .venv/.dev
	$(BIN)/python -m pytest

screenshot: .venv/.dev
	$(BIN)/python -m ipcqa_train.screenshot docs/screenshot.webp

# The page's scripts and styles need Node's npx here, and nowhere else.
# mypy finds packages by folder name, so it gets links that carry the installed names.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	npx --yes @biomejs/biome@2.6.12 lint --error-on-warnings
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
