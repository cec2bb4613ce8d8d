PYTHON ?= python3
BIN := .venv/bin
OUT ?= results

DATA_OPTIONS = $(if $(ITEMS),--items "$(ITEMS)") $(if $(RATINGS),--ratings "$(RATINGS)") \
	$(if $(USERS),--users "$(USERS)") $(if $(LIKE_FROM),--like-from "$(LIKE_FROM)")

.PHONY: help compare test lint bench clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

compare: .venv/has-bigartm ## Compare the models: on synthetic data, or ITEMS=… RATINGS=… [USERS=… LIKE_FROM=…]
	@$(BIN)/svd-regularizer compare $(DATA_OPTIONS) --out "$(OUT)" > /dev/null

test: .venv/has-bigartm .venv/has-test .venv-bigartm10/ready ## Run the tests, with BigARTM's on both of its wheels
	$(BIN)/pytest
	.venv-bigartm10/bin/pytest -m bigartm

lint: .venv/has-lint ## Run ruff and mypy
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: .venv/has-bigartm .venv/has-bench ## Time the engines beside BigARTM and tomotopy [ITEMS=…]
	$(BIN)/python -m benchmarks $(if $(ITEMS),"$(ITEMS)")

clean: ## Remove the environments
	rm -rf .venv .venv-bigartm10

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@

# Both BigARTM wheels own the `artm` package, so the second needs an environment of its own.
.venv-bigartm10/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-bigartm10
	.venv-bigartm10/bin/pip install --quiet --constraint constraints.txt --editable ".[bigartm10,test]"
	@touch $@
