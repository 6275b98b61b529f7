PYTHON ?= python3
BIN := .venv/bin
NEW_ENOUGH := import sys; sys.version_info >= (3, 11) or sys.exit("ipcqa needs Python 3.11 or later, and this is %d.%d. \
Install a newer one, and name it: make demo PYTHON=python3.13" % sys.version_info[:2])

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

# A .venv that is half made, or was made by too old a Python, is never left to fail the next run.
.venv/.made:
	@$(BIN)/python -m pip --version >/dev/null 2>&1 && $(BIN)/python -c '$(NEW_ENOUGH)' 2>/dev/null || { \
		$(PYTHON) -c '$(NEW_ENOUGH)' && { $(PYTHON) -m venv --clear .venv || { rm -rf .venv; exit 1; }; }; }
	@touch $@

.venv/.app: pyproject.toml | .venv/.made
	$(BIN)/pip install -e .
	touch $@

.venv/.dev: pyproject.toml | .venv/.made
	$(BIN)/pip install -e '.[dev]'
	touch $@ .venv/.app
