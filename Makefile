# Each target first makes .venv, with the versions in requirements.txt.
BIN := .venv/bin
PYTHON ?= $(firstword $(realpath $(BIN)/python) python3)
# A .venv of another Python is made anew. Otherwise it keeps what you have added to it.
CLEAR := $(if $(filter $(PYTHON),$(realpath $(BIN)/python)),,--clear)
READY := .venv/ready
DEV_READY := .venv/dev-ready
# The Pythons for which all those versions have wheels. Any Python can run this test.
SUPPORTED := import platform, sys; \
    newest = 13 if (sys.platform, platform.machine()) == ("darwin", "x86_64") else 14; \
    (3, 11) <= sys.version_info[:2] <= (3, newest) or sys.exit( \
    "make needs Python 3.11 to 3.%d, and this is %s. Name another, as in: make PYTHON=python3.13" \
    % (newest, platform.python_version()))
INSTALL := install --quiet --only-binary :all: --no-compile --constraint requirements.txt
# The libraries are not byte-compiled at set-up, so Python must keep what it compiles on first use.
# Our own files are, or else numba would compile the engines once before that, and again after.
unexport PYTHONDONTWRITEBYTECODE
FIGURES := fig2 fig3 fig4 fig5 fig6 fig7
COMMITTED := experiments/time-domain experiments/ensemble-teachers experiments/beyond

.PHONY: figures $(FIGURES) beyond check report verify test lint wheel-test bench error-rates

figures: $(READY)
	$(BIN)/repro all

$(FIGURES): $(READY)
	$(BIN)/repro $@

beyond: $(READY)
	$(BIN)/repro run beyond

check: $(DEV_READY)
	$(BIN)/repro check
	$(BIN)/repro check beyond --fail-on mismatch
	$(BIN)/pytest --quiet -m slow

report: $(READY)
	$(BIN)/repro report

verify: $(READY)
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(BIN)/repro run $(COMMITTED) --no-cache --out "$$scratch" && \
	$(BIN)/repro compare "$$scratch" figures

test: $(DEV_READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(DEV_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

wheel-test: $(DEV_READY)
	.ci/try-wheel $(BIN)/python

bench: $(READY)
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.costly_theory
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.random_specs

error-rates: $(READY)
	$(BIN)/python -m benchmarks.error_rates

$(READY): pyproject.toml requirements.txt
	@$(PYTHON) -c '$(SUPPORTED)'
	$(PYTHON) -m venv $(CLEAR) .venv
	$(BIN)/pip $(INSTALL) --editable .
	$(BIN)/python -m compileall -q ensemble_repro
	touch $@

$(DEV_READY): $(READY)
	$(BIN)/pip $(INSTALL) --editable '.[dev]'
	touch $@
