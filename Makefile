PYTHON ?= python3
BIN := .venv/bin

.PHONY: install browser demo test test-gpu gpu lint

install: .venv/installed

.venv/installed: setup.cfg $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(BIN)/pip install torch torchvision --index-url $(TORCH_INDEX))
	$(BIN)/pip install --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python tools/demo.py

# The page's tests use an installed Chromium or Chrome. Without one: Debian's if we are root there, or Playwright's.
browser: install
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
	|| { [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release \
		&& apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium; } \
	|| $(BIN)/playwright install --only-shell chromium

test: install browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
	@if nvidia-smi -L >/dev/null 2>&1; then $(MAKE) test-gpu; fi

test-gpu: install
	AIT_OSD_TEST_GPU=1 $(BIN)/pytest tests/devices

gpu: install
	$(BIN)/python tools/gpu.py $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
