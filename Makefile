# Each target makes its own environment; all they need is Python 3.11 or later.
PYTHON ?= python3
HOME_ASSISTANT ?= .venv-home-assistant
# Packages are installed uncompiled, which is quicker as long as Python may cache what it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test home-assistant

demo: .venv-demo/ready
	.venv-demo/bin/mmhar demo

test: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	OMP_NUM_THREADS=1 .venv/bin/pytest -n auto --maxprocesses 4 --dist loadfile

# The alarms and the blueprint in a real Home Assistant, whose core needs Python 3.14. It also needs mosquitto.
home-assistant: .venv/ready $(HOME_ASSISTANT)/ready
	MMHAR_HOME_ASSISTANT=$(abspath $(HOME_ASSISTANT))/bin/python .venv/bin/pytest tests/live/test_real_home_assistant.py

$(HOME_ASSISTANT)/ready:
	micromamba create --yes --quiet --prefix $(abspath $(HOME_ASSISTANT)) --channel conda-forge python=3.14 pip
	$(HOME_ASSISTANT)/bin/pip install --quiet --no-compile homeassistant paho-mqtt aiohasupervisor
	touch $@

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
