# Every target sets up what it needs, in .venv. Only Python 3.11+ and make are assumed.
PYTHON ?= python3
BIN := .venv/bin
TINYNLI := $(BIN)/tinynli
PYTEST := $(BIN)/python -m pytest -q -n auto --maxprocesses 4
TORCH := torch==2.13.0

# $(call option,flag,VARIABLE) passes a variable on, if it is set.
option = $(if $($(2)),--$(1) '$($(2))')

.PHONY: help demo test test-all gradcheck lint reproduce-snli bench gpu-check lessons dev

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' Makefile

demo: .venv/.core ## Train on the built-in synthetic corpus, and show some predictions
	rm -rf runs/demo
	$(TINYNLI) train inner-attention --data toy --hidden 48 --epochs 5 --out runs/demo
	@printf '%s\n' 'premise,hypothesis' \
	  'The two dogs are chasing the big cat.,The large cat is pursued by the animal.' \
	  'The two dogs are chasing the big cat.,The cat is chasing the dog.' \
	  'The two dogs are chasing the big cat.,The dog is chasing the cat in the park.' \
	  'The girl is helping the boy in the garden.,The girl is not assisting the boy.' \
	  | $(TINYNLI) predict runs/demo -

test: .venv/.test ## Run the tests, the gradient checks among them
	$(PYTEST) -m "not slow"

test-all: .venv/.test ## Run the slow tests too
	$(PYTEST)

gradcheck: .venv/.test ## Run only the gradient checks
	$(PYTEST) -m "gradcheck and not slow"

lint: dev ## Run ruff and strict mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p tinynli -p benchmarks -m docs.build_site

lessons: .venv/.site ## Run every lesson, and build the site of lessons, manual and API in site/
	$(BIN)/python -m docs.build_site

reproduce-snli: .venv/.core ## Train the papers' models (DATA= VECTORS= MODELS= LIMIT= EPOCHS= SEEDS= DEVICE= OUT=)
	@$(TINYNLI) reproduce snli $(call option,data,DATA) $(call option,vectors,VECTORS) \
	  $(call option,models,MODELS) $(call option,limit,LIMIT) $(call option,epochs,EPOCHS) \
	  $(call option,seeds,SEEDS) $(call option,device,DEVICE) $(call option,out,OUT)

bench: .venv/.torch .venv/.bench ## Time us beside PyTorch (PARTS= DATA= MODELS= PAIRS= ROUNDS=)
	@env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(call option,parts,PARTS) \
	  $(call option,data,DATA) $(call option,models,MODELS) $(call option,pairs,PAIRS) \
	  $(call option,rounds,ROUNDS)

gpu-check: ## Check and time the CUDA path on a GPU (DEVICE=cpu rehearses it)
	@python=$(PYTHON); \
	if ! $$python -m benchmarks.gpu_needs $(DEVICE); then \
	  $$python -m benchmarks.gpu_needs --card $(DEVICE) || exit 1; \
	  $(MAKE) .venv/.torch .venv/.test $(if $(filter cpu,$(DEVICE)),,.venv/.gpu) || exit 1; \
	  python=$(BIN)/python; \
	fi; \
	$$python -m benchmarks.gpu_check $(call option,device,DEVICE)

dev: .venv/.oracle .venv/.bench .venv/.test .venv/.lint .venv/.site .venv/.torch .venv/.gpu ## Install all that CI uses, PyTorch and the CUDA compiler too

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("tinynli needs Python 3.11 or newer: pass PYTHON=" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.test .venv/.lint .venv/.site .venv/.bench: .venv/.%: .venv/.core
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@

.venv/.gpu: .venv/.core
	if [ "$$(uname)" = Linux ]; then $(BIN)/python -m pip install --quiet --editable '.[gpu]'; fi
	@touch $@

.venv/.oracle: .venv/.torch
	$(BIN)/python -m pip install --quiet transformers
	@touch $@

.venv/.torch: .venv/.core
	$(BIN)/python -m pip install --quiet $(TORCH)
	@touch $@
