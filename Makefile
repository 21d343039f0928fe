PYTHON ?= python3
PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --upgrade \
	--python-version $(PYTHON_VERSION) --no-header --no-annotate

.PHONY: install demo test lint bench pins airflow cluster test-cluster docs

install: .venv/runtime

demo: .venv/runtime
	$(BIN)/logdiff demo

test: .venv/development
	$(BIN)/pytest -n auto --dist loadfile

airflow: .venv/development
	exec $(BIN)/python -m infra.local

cluster: .venv/cluster
	exec $(BIN)/python -m infra.cluster

test-cluster: .venv/cluster
	LOGDIFF_TEST_CLUSTER=1 $(BIN)/pytest tests/infra

docs: .venv/runtime
	$(BIN)/python -m logdiff.cli.reference_docs > docs/reference.md
	$(BIN)/python -m logdiff.store.data_dictionary > docs/data-dictionary.md

lint: .venv/development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/peers
	$(BIN)/python -m benchmarks

pins: .venv/created
	$(COMPILE) --extra airflow --group dev --output-file infra/requirements-dev.txt
	$(COMPILE) --constraint infra/requirements-dev.txt --output-file infra/requirements.txt
	$(COMPILE) --constraint infra/requirements-dev.txt --extra cluster \
		--output-file infra/requirements-cluster.txt

# Any Python can install uv, which then finds or downloads the version in .python-version.
.venv/created: .python-version
	$(PYTHON) -m venv --clear .venv-bootstrap
	.venv-bootstrap/bin/python -m pip install --quiet uv
	.venv-bootstrap/bin/uv venv --quiet --clear --python $(PYTHON_VERSION) .venv
	.venv-bootstrap/bin/uv pip install --quiet --python $(BIN)/python pip uv
	rm -r .venv-bootstrap
	touch $@

.venv/runtime: pyproject.toml infra/requirements.txt .venv/created
	$(INSTALL) --requirement infra/requirements.txt --editable .
	touch $@

.venv/development: .venv/runtime infra/requirements-dev.txt
	$(INSTALL) --requirement infra/requirements-dev.txt
	touch $@

.venv/cluster: .venv/development infra/requirements-cluster.txt
	$(INSTALL) --requirement infra/requirements-cluster.txt
	touch $@

# Drain3 pins a cachetools that Airflow cannot use, and works with a newer one.
.venv/peers: .venv/development
	$(INSTALL) --constraint infra/requirements-dev.txt --group benchmark
	$(INSTALL) --no-deps drain3
	touch $@
