# Each target makes its own environment; all they need is Python 3.11 or later.
PYTHON ?= python3
# Packages are installed uncompiled, which is quicker as long as Python may cache what it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test

demo: .venv-demo/ready
	.venv-demo/bin/mmhar demo

test: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	OMP_NUM_THREADS=1 .venv/bin/pytest -n auto --maxprocesses 4 --dist loadfile

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet -e .
	touch $@

# Torch goes first and pinned: left to the package's range, pip may fetch a CUDA build of several GB.
.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --no-compile torch==2.13.0
	.venv/bin/pip install --quiet --no-compile -e '.[dev]'
	touch $@
