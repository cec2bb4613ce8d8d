PYTHON ?= python3
# The lowest versions of the libraries have no builds for later ones.
OLDEST_PYTHON ?= python3.11
BIN := .venv/bin
OUT ?= results

OPTIONS = $(if $(DATA),--data "$(DATA)") \
	$(if $(ITEMS),--items "$(ITEMS)") $(if $(RATINGS),--ratings "$(RATINGS)") \
	$(if $(USERS),--users "$(USERS)") $(if $(LIKE_FROM),--like-from "$(LIKE_FROM)") \
	--out "$(OUT)" $(ARGS)
EXPERIMENTS := claims tau pull topics taste agreement sampling ablation seeds
KERNEL_TESTS := tests/engines tests/svd tests/lda/test_chain.py tests/lda/test_responses.py \
	tests/lda/test_estimator.py tests/lda/test_many_topics.py tests/models/test_hybrid.py \
	tests/models/test_validation.py tests/serving/test_listing.py

# BigARTM's last wheels are tagged for Python 3.11. They call their library through ctypes, so they
# run on later versions too, but pip installs them there only into a named folder.
ifeq ($(shell uname -sm),Linux x86_64)
define add_bigartm
	$1/bin/pip install --quiet --constraint constraints.txt protobuf six
	$1/bin/pip install --quiet --upgrade --no-deps --only-binary=:all: --python-version 3.11 \
		--target "$$($1/bin/python -c 'import site; print(site.getsitepackages()[0])')" $2
endef
endif

.PHONY: help compare $(EXPERIMENTS) content notebooks docs test test-lowest lint bench clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)
	@echo
	@echo "compare and the experiments use synthetic data, or DATA=name-or-folder, or ITEMS=… RATINGS=…"
	@echo "They also take USERS=…, LIKE_FROM=…, OUT=folder and ARGS='further options'."

compare: .venv/has-bigartm ## Compare the models: the main table, its figure and an HTML report
	@$(BIN)/svd-regularizer compare $(OPTIONS) > /dev/null

claims: ## Experiment: the paper's three claims, with intervals
tau: ## Experiment: the effect of τ
pull: ## Experiment: what the pull does to topics, beside no pull and shuffled ratings
topics: ## Experiment: the effect of the number of topics
taste: ## Experiment: one taste for all users, for each cluster, or for each user
agreement: ## Experiment: SVD-ARTM against SVD-LDA, in topics, gradients and training time
sampling: ## Experiment: exact against first-order sampling
ablation: ## Experiment: what each part of the default method adds
seeds: ## Experiment: how often copies of one model are called different
$(EXPERIMENTS): .venv/has-bigartm
	@$(BIN)/python -m experiments.$@ $(OPTIONS)

content: .venv/has-encoder ## Experiment: what attributes and a sentence encoder add for new items
	@$(BIN)/python -m experiments.content $(OPTIONS)

notebooks: .venv/has-bigartm .venv/has-notebooks ## Run the notebooks
	$(BIN)/python -m experiments.notebooks $(ARGS)

docs: .venv/has-docs ## Build the API reference from the docstrings
	rm -rf site docs/reference/generated
	$(BIN)/sphinx-build --quiet --fail-on-warning docs/reference site
	@echo "Open site/index.html"

test: .venv/has-bigartm .venv/has-test .venv/has-dask .venv/has-notebooks .venv-bigartm10/ready ## Run the tests, with BigARTM's on both of its wheels
	$(BIN)/pytest
	@# Numba's cache does not tell checked kernels from the others, so they get a folder of their own.
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=.venv/checked-kernels $(BIN)/pytest $(KERNEL_TESTS)
	@# Where BigARTM has no wheel there is nothing more to run.
	if $(BIN)/pip show --quiet bigartm; then .venv-bigartm10/bin/pytest tests/bigartm; fi

test-lowest: .venv-lowest/ready ## Run the tests on the lowest versions that pyproject.toml allows
	@# Kernels that another Numba compiled must not replace those of the usual environment.
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/kernels .venv-lowest/bin/pytest $(ARGS)

lint: .venv/has-lint ## Run ruff and mypy
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Where pip builds implicit from source, it would try CUDA, which no benchmark uses.
bench: export IMPLICIT_DISABLE_CUDA = 1
bench: .venv/has-bigartm .venv/has-bench ## Time the product beside its peers; see docs/speed.md
	$(BIN)/python -m benchmarks $(OPTIONS)

clean: ## Remove the environments
	rm -rf .venv .venv-bigartm10 .venv-lowest

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@

.venv/has-bigartm: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(call add_bigartm,.venv,bigartm==0.9.2)
	@touch $@

# Both BigARTM wheels own the `artm` package, so the second needs an environment of its own.
.venv-bigartm10/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-bigartm10
	.venv-bigartm10/bin/pip install --quiet --constraint constraints.txt --editable ".[test]"
	$(call add_bigartm,.venv-bigartm10,bigartm10==0.10.1)
	@touch $@

# pip cannot choose lowest versions, so uv does. Indirect dependencies get their newest, as for a user.
.venv-lowest/ready: pyproject.toml
	$(OLDEST_PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest/bin/python \
		--resolution lowest-direct --editable ".[bigartm,test,dask,notebooks]"
	@touch $@
