PYTHON ?= python3
BIN := .venv/bin
# flows/ and tasks/ join the package only on install, so the checkers get the installed layout.
TREE := build/checked
FLOORS := build/floors
# Two test processes share the cores, so each keeps to one thread.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile
# An editable install is found by an import hook, which mypy and editors do not follow.
SHOW_TYPES = echo '$(CURDIR)/src' >"$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/pretextlab-src.pth"
# An editable install compiles nothing, and under PYTHONDONTWRITEBYTECODE every process would.
COMPILE = $(BIN)/python -m compileall -q src flows tasks

.PHONY: demo test quick floors lint bench-setup

demo: .venv/.base
	$(BIN)/pretextlab demo

test: lint
	$(COMPILE)
	$(PYTEST)

quick: .venv/.dev
	$(PYTEST) -m "not slow"

# The quick tests, with each dependency at the oldest version that pyproject.toml allows.
floors: BIN := $(FLOORS)/bin
floors: $(FLOORS)/.dev
	$(PYTEST) -m "not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(TREE) && mkdir -p $(TREE)
	cp -Rp src/pretextlab $(TREE)/ && cp -Rp flows tasks $(TREE)/pretextlab/
	$(BIN)/mypy $(TREE)/pretextlab
	PYTHONPATH=$(TREE) $(BIN)/lint-imports --no-cache

bench-setup: .venv/.bench

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -qq -c constraints.txt -e .
	$(SHOW_TYPES)
	$(COMPILE)
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -qq -c constraints.txt -e '.[$*]'
	$(SHOW_TYPES)
	$(COMPILE)
	touch $@ .venv/.base

# By uv, since pip's resolver backtracks for many minutes among the versions that suit such old pins.
$(FLOORS)/.dev: pyproject.toml
	$(PYTHON) -m venv --clear $(FLOORS)
	sed '1,/^dependencies/d; /^bench/,$$d' $< | grep -oE '[a-z0-9.-]+(\[[a-z,]+\])?>=[0-9.]+' \
		| sed -E 's/(\[.*\])?>=/==/' >$(FLOORS)/pins.txt
	$(FLOORS)/bin/pip install -qq uv
	$(FLOORS)/bin/uv pip install -q --python $(FLOORS) -c $(FLOORS)/pins.txt -e '.[dev]'
	touch $@
