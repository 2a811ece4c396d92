PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= .venv-lowest
LOWEST_TESTS ?= tests/cli tests/config tests/data tests/docs tests/stored tests/training \
	tests/models/test_classical.py tests/commands/test_predict.py tests/reporting

.PHONY: demo test test-lowest lint install

demo: install
	$(BIN)/rra-ray tune search_spaces/fusion.yaml

test: install
	$(BIN)/pytest

# The oldest release of each direct dependency that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv hatchling hypothesis jsonschema pytest pytest-timeout selenium
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)/bin/python \
		--resolution lowest-direct --editable .
	$(LOWEST)/bin/pytest $(LOWEST_TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0 --editable '.[dev]'
	touch $@
