PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TORCH ?= torch==2.13.0
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal -p no:benchmark
# Triton's compiled code cannot share a process with its interpreter. With a GPU there is nothing to simulate.
PTX_PYTEST := nvidia-smi >/dev/null 2>&1 || T2T_PTX=1 $(PYTEST)
SOURCES := $(shell find csrc -type f)

.PHONY: install demo test test-slow test-simulated-gpu test-oldest-triton test-sanitized test-aarch64 test-clang test-installs lint format bench gpu-check

install: $(VENV)/.built

# Without an NVIDIA GPU, torch's CPU build saves gigabytes. If pip's own sources lack it, PyTorch's index has it.
$(VENV)/.dependencies:
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	if nvidia-smi >/dev/null 2>&1; then $(BIN)/pip install -q "$(TORCH)"; else \
		$(BIN)/pip install -q "$(TORCH)+cpu" 2>/dev/null || \
		$(BIN)/pip install -q --index-url https://download.pytorch.org/whl/cpu "$(TORCH)"; fi
	touch $@

$(VENV)/.built: $(VENV)/.dependencies pyproject.toml setup.py $(SOURCES)
	T2T_BUILD_FOR_TESTS=1 $(BIN)/pip install -q -e ".[dev]"
	touch $@

demo: install
	$(BIN)/python -m t2t.demo

test: install
	$(PYTEST)
	$(PTX_PYTEST) tests/compiled

# The tests that take minutes, with 50 kills where `make test` has 6.
test-slow: install
	T2T_KILLS=50 $(PYTEST) -m "" -k "(slow and not slow_simulation) or test_faults"

# All the checks of the GPU path that need no GPU. `make test` has the quick ones.
test-simulated-gpu: install
	$(PYTEST) -m "" -k "(simulated or slow_simulation or gpu_path) and not triton-bfloat16"
	$(PTX_PYTEST) -m "" tests/compiled tests/kernels -k "compiled or triton-bfloat16"

# The interpreter's tests again, on the oldest Triton that the kernels support.
test-oldest-triton: install
	test -d $(VENV)/triton-3.6 || $(BIN)/pip install -q --no-deps --target $(VENV)/triton-3.6 triton==3.6.0
	PYTHONPATH=$(abspath $(VENV))/triton-3.6 $(PYTEST) -k "triton and (parity or loss_curve)"
	export PYTHONPATH=$(abspath $(VENV))/triton-3.6; $(PTX_PYTEST) tests/compiled -k "bfloat16 or schedule"

# The CPU kernels and the search under AddressSanitizer and UndefinedBehaviorSanitizer. It needs g++.
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -g1
test-sanitized: install
	CFLAGS="$(SANITIZE)" CXXFLAGS="$(SANITIZE)" $(BIN)/python setup.py -q build --build-base build/sanitized --build-lib build/sanitized/lib
	PYTHONPATH=$(abspath build/sanitized/lib) ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		LD_PRELOAD="$$(g++ -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)" \
		$(PYTEST) --capture=sys tests/kernels tests/inference tests/training/test_optimizers.py \
		-k "not (triton or cuda or x16 or compile or memory)"

# The CPU kernels' parity and the released models' texts, on other builds.
PORTABLE := tests/kernels tests/releases -k "(cpu and not (avx or compile or memory)) or writes_what"
test-aarch64: install
	PYTHON=$(BIN)/python .ci/aarch64 $(PORTABLE)

# Without OpenMP, as on a Mac. It needs clang++.
test-clang: install
	CC=clang CXX=clang++ T2T_NO_OPENMP=1 $(BIN)/python setup.py -q build --build-base build/clang --build-lib build/clang/lib
	$(BIN)/python -P -m pytest -q -o pythonpath="$(abspath build/clang/lib) ." $(subst avx or ,x16 or ,$(PORTABLE))

# An sdist, a manylinux wheel and the repository's HEAD, each in a fresh environment. It takes some minutes.
test-installs:
	PYTHON=$(PYTHON) TORCH="$(TORCH)" .ci/installs

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(SOURCES)

format:
	$(BIN)/ruff format -q .
	$(BIN)/ruff check -q --fix .
	$(BIN)/clang-format -i $(SOURCES)

# DATA names a WikiBio folder. Without it, the batches come from a generated corpus of the same shape.
# E2E names the data for the default preset. Without it, that trains on the built-in corpus.
# TRAINED names a structure-aware model to decode with. Without it, the weights are random, which cannot be screened.
bench: install
	$(BIN)/python -m pytest -q bench --report reports/speed.md $(if $(DATA),--data $(DATA)) \
		$(if $(E2E),--small-data $(E2E)) $(if $(TRAINED),--trained $(TRAINED))

# Offline: it installs nothing, and uses the virtual environment only if there is one.
# OUT names a folder for the report, and START the first stage.
gpu-check:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m bench.gpu_check $(if $(DATA),--data $(DATA)) \
		$(if $(OUT),--out $(OUT)) $(if $(START),--start $(START))
