PYTHON ?= python3
BIN := .venv/bin
RUNNABLE := .venv/runnable
INSTALLED := .venv/installed
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# The tests start roost hundreds of times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: bench demo test quick lint format reference mixed soak schemas

demo: $(RUNNABLE)
	$(BIN)/roost demo

# More workers than cores, since many tests wait on servers.
test: lint
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder -m 'not alone and not soak'
	$(BIN)/pytest -m alone tests/e2e

quick: lint
	$(BIN)/pytest --numprocesses auto --dist loadfile -m 'not server and not soak'

# make bench DESCHEDULER=path/to/descheduler OPENB=path/to/csv ONLY="plan zone"
# make bench ONLY=services BASELINE=path/to/e7c2e2c PROFILE=rebalancer OPTIONS="--case held"
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(if $(DESCHEDULER),--descheduler "$(DESCHEDULER)") \
		$(if $(OPENB),--openb "$(OPENB)") $(if $(BASELINE),--baseline "$(BASELINE)") \
		$(addprefix --profile=,$(PROFILE)) $(OPTIONS) $(ONLY)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Needs the repository's history, which a clone may lack.
mixed: $(INSTALLED)
	$(BIN)/pytest tests/mixed

soak: mixed
	DIFFERENTIAL_PLACEMENTS=5000 DIFFERENTIAL_SEED=2 $(BIN)/pytest -s tests/scheduling/differential
	$(BIN)/python -m tests.simulation
	SURGE_RACES=40 $(BIN)/pytest tests/surge/test_races.py
	FAULT_RUN=full $(BIN)/pytest -s tests/fleet
	VERDICT_SEEDS=10 $(BIN)/pytest tests/verdicts/test_one_verdict.py
	INCREMENTAL_SEEDS=1000 $(BIN)/pytest tests/planning/test_incremental.py
	$(BIN)/pytest -m soak
	$(BIN)/pytest tests/soak
	DASHBOARD_DEPLOYMENT=split $(BIN)/pytest tests/dashboard

schemas: $(INSTALLED)
	$(BIN)/python -m roost.bus.schemas schemas

reference: $(INSTALLED)
	$(BIN)/python -m tests.cli.reference

$(RUNNABLE): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) .
	touch $@

$(INSTALLED): $(RUNNABLE)
	$(PIP_INSTALL) '.[dev]'
	touch $@
