# Needs only make and Python 3.11 or later. To choose the interpreter: make test PYTHON=python3.13
# Every path is relative, so the checkout's own path may hold spaces.
PYTHON ?= python3
PY := .venv/bin/python
READY := .venv/.installed

.PHONY: install test lint lab reproduce publish bench

install: $(READY)

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("paperlib needs Python 3.11 or later: set PYTHON")'
	$(PY) -m pip --version 2>/dev/null || $(PYTHON) -m venv .venv
	$(PY) -m pip install --quiet --disable-pip-version-check -c requirements.txt -e '.[test]'
	touch $@

test: $(READY)
	$(PY) -m pytest -q -n auto --maxprocesses 4 --dist worksteal
	$(PY) -m pytest -q -n auto --maxprocesses 4 --dist loadscope --nbval --nbval-current-env notebooks/*.ipynb

lint: $(READY)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy paperlib scripts

lab: $(READY)
	PATH="$$PWD/.venv/bin:$$PATH" $(PY) -m jupyterlab notebooks/00_overview.ipynb --notebook-dir .

reproduce: $(READY)
	$(PY) scripts/reproduce.py

publish: $(READY)
	$(PY) scripts/publish.py

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

bench: $(READY) .venv-peers/.installed
	$(PY) -m pip install --quiet --disable-pip-version-check -c requirements.txt -e '.[bench]'
	$(PY) benchmarks/run.py --peers .venv-peers/bin/python
	$(PY) benchmarks/bbob.py
