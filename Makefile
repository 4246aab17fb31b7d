# Each target first makes .venv, with the versions in requirements.txt.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
DEV_READY := .venv/dev-ready
INSTALL := $(BIN)/pip install --quiet --constraint requirements.txt --editable
FIGURES := fig2 fig3 fig4 fig5 fig6 fig7
COMMITTED := experiments/time-domain experiments/ensemble-teachers experiments/beyond

.PHONY: figures $(FIGURES) beyond check report verify test lint wheel-test bench error-rates

figures: $(READY)
	$(BIN)/repro all

$(FIGURES): $(READY)
	$(BIN)/repro $@

beyond: $(READY)
	$(BIN)/repro run beyond

check: $(READY)
	$(BIN)/repro check
	$(BIN)/repro check beyond

report: $(READY)
	$(BIN)/repro report

verify: $(READY)
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(BIN)/repro run $(COMMITTED) --no-cache --out "$$scratch" && \
	$(BIN)/repro compare "$$scratch" figures

test: $(DEV_READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: $(DEV_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

wheel-test: $(DEV_READY)
	.ci/try-wheel $(BIN)/python

bench: $(READY)
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.scaling

error-rates: $(READY)
	$(BIN)/python -m benchmarks.error_rates

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

$(DEV_READY): $(READY)
	$(INSTALL) '.[dev]'
	touch $@
