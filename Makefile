PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
# What the install compiles or bundles. The rest of the package is used from the checkout.
BUILT_FROM := pyproject.toml setup.py $(wildcard descent_lease/core/*.py descent_lease/core/*/*.py) \
	$(wildcard descent_lease/wire/*.py descent_lease/wire/generated/*.py) \
	descent_lease/server/sockets/websocket.py descent_lease/server/hosting/ticker.py \
	$(shell find web -type f -not -path '*/node_modules/*' -not -path 'web/dist/*' \
		-not -path 'web/build/*')

.PHONY: demo test lint generate install tools clean

demo: install
	$(BIN)/descent-lease demo

# Four workers keep two cores busy, as most tests spend part of their time waiting.
TEST_WORKERS ?= 4

# The tests start Python hundreds of times, so let it cache bytecode.
test: export PYTHONDONTWRITEBYTECODE :=
test: tools
	cd web && npm test
	$(BIN)/pytest -n $(TEST_WORKERS) --dist worksteal $(PYTEST_ARGS)

lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd web && npm run check

generate:
	$(PYTHON) schemas/generate.py

install: .venv/installed

tools: install
	sh tests/install-tools.sh $(BIN)/python

.venv/installed: $(BUILT_FROM)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	find descent_lease -name '*.so' -delete
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev,postgres]'
	touch $@

clean:
	rm -rf .venv build descent_lease/static
	find descent_lease -name '*.so' -delete
