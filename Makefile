PYTHON ?= python3
BIN := .venv/bin
# What the install compiles or bundles. The rest of the package is used from the checkout.
BUILT_FROM := pyproject.toml setup.py $(wildcard descent_lease/core/*.py descent_lease/wire/*.py) \
	descent_lease/server/connection.py descent_lease/server/ticker.py \
	$(shell find web -type f -not -path '*/node_modules/*' -not -path 'web/dist/*')

.PHONY: demo test lint generate install clean

demo: install
	$(BIN)/descent-lease demo

test: install
	$(BIN)/pytest $(PYTEST_ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd web && npm run check

generate:
	$(PYTHON) schemas/generate.py

install: .venv/installed

.venv/installed: $(BUILT_FROM)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	find descent_lease -name '*.so' -delete
	$(BIN)/python -m pip install --quiet --editable '.[dev,postgres]'
	touch $@

clean:
	rm -rf .venv build descent_lease/static
	find descent_lease -name '*.so' -delete
