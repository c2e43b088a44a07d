PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo docs test test-fast servers lowest lint pins

install: .venv/installed

# uv installs the same pinned versions several times faster than pip.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e '.[dev]'
	touch $@

demo: install
	$(BIN)/benchmaker demo

# Compiled first, as the tests start many processes that may not be allowed to cache it.
test: install
	$(BIN)/python -m compileall -q benchmaker
	$(BIN)/pytest -q -n auto --dist worksteal

# The core, the statistics and the readers: no browser, cluster, container or model.
FAST := tests/spec tests/subjects tests/grading tests/runner tests/analysis tests/importers \
	tests/released/test_stored_run.py tests/test_formats.py tests/test_table_in_pandas.py \
	tests/test_plots.py tests/report/test_gate.py tests/report/test_privacy.py
test-fast: install
	$(BIN)/pytest -q -n auto --dist worksteal $(FAST)

# Chat and a tool loop through LiteLLM's proxy and llama.cpp, with no network but loopback.
# It needs micromamba and bubblewrap.
SERVERS := .tools/servers
$(SERVERS)/installed: tests/servers/to_gguf.py | install
	micromamba create --quiet --yes --prefix $(abspath $(SERVERS))/llama -c conda-forge 'llama.cpp=9222=cpu*'
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(SERVERS)/litellm
	$(BIN)/uv pip install --quiet --python $(SERVERS)/litellm 'litellm[proxy]==1.108.22' gguf safetensors
	$(SERVERS)/litellm/bin/python $< HuggingFaceTB/SmolLM2-360M-Instruct $(SERVERS)/model.gguf
	touch $@

servers: $(SERVERS)/installed
	bwrap --unshare-net --die-with-parent --dev-bind / / $(BIN)/pytest -q tests/servers

# The lowest versions that pyproject.toml allows, in an environment of their own. The tools that
# run the tests have no lowest version, so they come as pinned. TESTS picks some of the tests.
LOWEST := .venv/lowest
lowest: install
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	grep -E '^(hatchling|hypothesis|playwright|pytest-xdist|uv)==' constraints.txt > $(LOWEST)/tools.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct \
		-r pyproject.toml --extra cloud --extra cluster --extra swebench -r $(LOWEST)/tools.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --no-deps -e .
	$(LOWEST)/bin/pytest -q $(or $(TESTS),-n auto --dist worksteal)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/generate.py

pins: install
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --extra dev \
		--no-header --no-annotate pyproject.toml -o constraints.txt
