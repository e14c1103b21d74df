PYTHON ?= python3
INSTALLED := .venv/.installed
export PATH := $(CURDIR)/.venv/bin:$(PATH)
# uv installs no bytecode, so Python must be able to cache it; otherwise every process compiles torch again.
unexport PYTHONDONTWRITEBYTECODE
# One thread per worker: most tests wait for imports or tiny models, which use one core.
PYTEST := OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadgroup

.PHONY: run test test-e2e test-all lint settings

run: $(INSTALLED)
	.venv/bin/dvc repro

test: $(INSTALLED)
	$(PYTEST) tests/unit tests/integration

test-e2e: $(INSTALLED)
	$(PYTEST) tests/e2e

test-all: test test-e2e

lint: $(INSTALLED)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

settings: $(INSTALLED)
	.venv/bin/python -m docs.generate_settings

$(INSTALLED): pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt uv
	.venv/bin/uv pip install --quiet --python .venv/bin/python --constraint constraints.txt --editable '.[dev]'
	touch $@
