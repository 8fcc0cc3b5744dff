PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test bounds fuzz lint benchmarks

demo: $(VENV)/has-core
	$(BIN)/nearkin demo

test: $(VENV)/has-dev
	$(BIN)/pytest -n auto --dist loadfile

# The kernels check no bounds. This runs their tests with Numba's checks compiled in.
KERNEL_TESTS := $(addprefix tests/, search/test_exactness.py search/test_index.py search/test_metrics.py \
	learn/test_kriging.py recommend/test_engine.py recommend/test_recommender.py media/test_glyphs.py media/test_planes.py ocr formats fuzz)

bounds: $(VENV)/has-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(VENV)/bounds-cache $(BIN)/pytest $(KERNEL_TESTS)

FUZZ_TARGETS ?= arrays bitmap mail container model
FUZZ_SECONDS ?= 30

fuzz: $(VENV)/has-fuzz
	for target in $(FUZZ_TARGETS); do \
		PYTHONPATH=src:tests NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(VENV)/bounds-cache $(BIN)/python -m fuzz.run $$target \
			-max_total_time=$(FUZZ_SECONDS) -timeout=60 -len_control=0 \
			-artifact_prefix=tests/fuzz/findings/$$target- || exit; \
	done

lint: $(VENV)/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/has-benchmarks
	$(BIN)/python -m benchmarks.search --write

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

.PRECIOUS: $(VENV)/has-%
$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable "$(if $(filter core,$*),.,.[$*])"
	touch $@
