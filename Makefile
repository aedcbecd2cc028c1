# Every target first sets up its own environment in .venv.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: demo test lint analyses bench calibration convergence interruptions scoring false-alarms modes peer-check standard-models real-data
.PHONY: compatibility null-effects default-priors

.venv/%.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	touch $@

demo: .venv/base.installed
	$(BIN)/cartsfit fit data_samples/car.yaml --force
	$(BIN)/cartsfit fit data_samples/switching.yaml --force

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Both papers' analyses, on simulated studies.
analyses: .venv/base.installed
	$(MAKE) -C configs CARTSFIT='$(abspath $(BIN)/cartsfit)'

# Rewrites the tables in docs/benchmarks.md. Run it with nothing else running.
bench: .venv/peers.installed
	$(BIN)/python -m benchmarks $(PARTS)

# The long studies behind docs/validation.md.
calibration convergence interruptions scoring: .venv/base.installed
	$(BIN)/python studies/$@.py

false-alarms: .venv/base.installed
	$(BIN)/python studies/false_alarms.py

null-effects: .venv/base.installed
	$(BIN)/python studies/null_effects.py

default-priors: .venv/base.installed
	$(BIN)/python studies/default_priors.py '$(DATA)'

peer-check: .venv/peers.installed .venv/test.installed
	$(BIN)/python -m studies.formula_peer

# RELEASE is a checkout of 0.2.0, for the part that compares costs.
modes: .venv/base.installed
	$(BIN)/python studies/modes.py '$(DATA)' $(if $(RELEASE),--release '$(RELEASE)') $(PARTS)

real-data: .venv/base.installed
	$(BIN)/python studies/real_data.py '$(DATA)'
	$(BIN)/python studies/real_fits.py '$(DATA)'

standard-models: .venv/base.installed
	$(BIN)/python studies/standard.py '$(DATA)' $(PARTS)

# The newest Python with the newest libraries, and then the lowest versions that pyproject.toml declares.
NEWEST_PYTHON ?= 3.15
compatibility: .venv/base.installed
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) .venv/newest
	$(BIN)/uv pip install --quiet --python .venv/newest --editable .
	.venv/newest/bin/python studies/compatibility.py
	$(BIN)/uv venv --quiet --clear .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --only-binary :all: --requirement pyproject.toml
	PYTHONPATH=. .venv/lowest/bin/python studies/compatibility.py
