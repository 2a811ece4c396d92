PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= .venv-lowest
LOWEST_TESTS ?= tests/cli tests/config tests/data tests/docs tests/stored tests/training \
	tests/models/test_classical.py tests/commands/test_predict.py tests/reporting

# A file's tests stay on one worker, so that its fixtures are built once.
WITHOUT_RAY := OMP_NUM_THREADS=1 $(BIN)/pytest -m "not ray and not s3" --numprocesses 2 --dist loadfile

.PHONY: demo test test-quick test-lowest lint install

demo: install
	$(BIN)/rra-ray tune search_spaces/fusion.yaml

# Ray takes every core, so its tests run alone. They run even if the others have failed.
test: install
	$(WITHOUT_RAY); status=$$?; $(BIN)/pytest -m "ray or s3" && exit $$status

test-quick: install
	$(WITHOUT_RAY)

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
