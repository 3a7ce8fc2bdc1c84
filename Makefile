PYTHON ?= python3
BIN := .venv/bin
PACKAGES := $(patsubst %/__init__.py,%,$(wildcard */__init__.py))

.PHONY: demo test gpu lint install constraints

demo: install
	$(BIN)/prae demo
	@echo "To have the prae command, first run: source .venv/bin/activate"

# Two files at a time, since many tests spend their time waiting for Ray or for a robot's clock.
test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# It needs no install: only torch, numpy, safetensors and pytest, as on a borrowed machine.
gpu:
	$(PYTHON) -m pytest tests/fast_path
	$(PYTHON) benchmarks/step.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/layout/prae && ln -sf $(PACKAGES:%=../../../%) .venv/layout/prae/
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info[:2] in [(3, 11), (3, 12)] or sys.exit("prae needs Python 3.11 or 3.12. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pin whatever is in .venv now, after upgrading something there.
constraints:
	{ echo '# The versions that `make` installs. `make constraints` writes this file.'; \
	  $(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//'; } > constraints.txt
