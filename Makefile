PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BIOME := $(VENV)/node/node_modules/.bin/biome
BIOME_VERSION := 2.6.12

# Packages are installed uncompiled to save time, so let Python keep the bytecode that it needs.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: quickstart test lint-page install

quickstart: $(VENV)/.installed
	$(BIN)/python train.py --config=configs/quickstart.py --workdir=runs/quickstart

test: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(MAKE) --no-print-directory lint-page
	$(BIN)/python -m pytest -n 2 --dist loadfile -q

# The labelling page's JavaScript and CSS. Only this needs Node.js, so without it the step is skipped.
lint-page:
ifeq ($(shell command -v npm)$(UFO_JAX_REQUIRE_BROWSER),)
	@echo "npm was not found, so the labelling page is not linted"
else
	test -x $(BIOME) || npm install --silent --no-package-lock --no-save --prefix $(VENV)/node @biomejs/biome@$(BIOME_VERSION)
	$(BIOME) ci --error-on-warnings --colors=off
endif

install: $(VENV)/.installed

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

$(VENV)/.installed-test: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[test]'
	touch $@ $(VENV)/.installed
