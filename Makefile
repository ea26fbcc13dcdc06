# Each target installs the locked versions into .venv when needed, then runs one command.
# Pass options with ARGS, as in: make book ARGS=--quick
PYTHON = $(shell cat .python-version)
UV = .venv-uv/bin/uv
RUN = .venv/bin/python -m
STAMP = $(notdir $(PYTHON)).installed
LOCK_OPTIONS = --quiet --frozen --extra shap --no-default-groups $(if $(filter runtime,$*),,--group $*)
# Where PYTHONDONTWRITEBYTECODE is set, every process would otherwise compile its imports again.
export UV_COMPILE_BYTECODE ?= true

.PHONY: book test lab refresh benchmark install

book: .venv/runtime-$(STAMP)
	$(RUN) pavebook build $(ARGS)

test: .venv/dev-$(STAMP)
	$(RUN) pytest -n auto $(ARGS)

lab: .venv/runtime-$(STAMP)
	$(RUN) pavebook lab $(ARGS)

refresh: .venv/runtime-$(STAMP)
	$(RUN) pavebook refresh $(ARGS)

benchmark: .venv/peers-$(STAMP)
	.venv/bin/python benchmarks/run.py $(ARGS)

install: .venv/dev-$(STAMP)

# Any python3 can install uv. It runs from /, because pyenv would obey .python-version here.
.venv-uv/bin/uv:
	cd / && python3 -m venv --clear "$(CURDIR)/.venv-uv"
	.venv-uv/bin/python -m pip install --quiet --disable-pip-version-check "uv>=0.10"

# uv finds or downloads PYTHON, and replaces a .venv that has another version. It reads the public
# index, so where only pip's configured index is reachable, pip installs the same lock.
.venv/%-$(STAMP): pyproject.toml uv.lock | $(filter .venv-uv/%,$(UV))
	@echo "Installing the locked versions into .venv, on Python $(PYTHON)"
	@$(UV) sync --inexact --python $(PYTHON) $(LOCK_OPTIONS) || { \
		$(UV) export --no-hashes --python $(PYTHON) $(LOCK_OPTIONS) --output-file .venv/locked.txt && \
		$(RUN) ensurepip >/dev/null && \
		$(RUN) pip install --quiet --no-deps --requirement .venv/locked.txt; }
	@touch $@
