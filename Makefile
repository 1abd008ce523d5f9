PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: chaos chaos-docker chaos-local test bench lock clean

# In containers on LocalStack where that is possible. Otherwise the check says why not.
chaos: $(READY)
	@if $(BIN)/python -m spotdrill.containers workers/probe workers/faulty; then way=docker; else way=local; fi; \
	$(MAKE) --no-print-directory chaos-$$way

chaos-docker: RUNTIME := docker
chaos-local: RUNTIME := process
chaos-docker chaos-local: $(READY)
	$(BIN)/spotdrill run -f workers/probe/spotdrill.yaml --runtime $(RUNTIME) --out spotdrill-out/probe
	@echo; echo "Now a worker with a bug, which spotdrill must catch:"
	$(BIN)/spotdrill run kill-deleted -f workers/faulty/delete-before-work.yaml --runtime $(RUNTIME) --out spotdrill-out/faulty; test $$? -eq 1

test: $(READY)
	$(BIN)/tox

bench: $(READY)
	$(BIN)/python -m tests.benchmarks

lock: $(READY)
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate -q -o requirements.lock

clean:
	rm -rf $(VENV) .tox spotdrill-out

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("spotdrill needs Python 3.11 or later. Name one with PYTHON=.")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c requirements.lock uv
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q harness
	@touch $@
