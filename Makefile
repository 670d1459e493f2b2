PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow fuzz lint format proto web docs

demo: .venv/installed-for-demo
	PATH="$(CURDIR)/$(BIN):$$PATH" bash examples/demo.sh pvpp-demo

# The tests start hundreds of commands, which would each compile the source.
test: lint
	$(BIN)/python -m compileall -q sdk/pvpp runtime bench export train
	$(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder

test-slow: fuzz
	$(BIN)/pytest -m slow

fuzz: .venv/installed
	$(BIN)/pytest -m fuzz --hypothesis-profile long

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Stubs demand a grpcio and a protobuf as new as their generator, so it is the oldest we support.
proto:
	$(PYTHON) -m venv .venv-proto
	.venv-proto/bin/pip install grpcio-tools==1.66.2
	.venv-proto/bin/python -m grpc_tools.protoc -Iproto --python_out=sdk --pyi_out=sdk \
		--include_source_info --descriptor_set_out=.venv-proto/descriptors proto/pvpp/v1/*.proto
	.venv-proto/bin/python -m grpc_tools.protoc -Iproto --grpc_python_out=sdk proto/pvpp/v1/pressure.proto
	.venv-proto/bin/python proto/generate.py .venv-proto/descriptors sdk
	cd sdk/js && npm ci
	.venv-proto/bin/python -m grpc_tools.protoc -Iproto --es_out=sdk/js/src/gen \
		--es_opt=target=ts,import_extension=js --plugin=sdk/js/node_modules/.bin/protoc-gen-es proto/pvpp/v1/*.proto
	$(MAKE) web

docs: .venv/installed
	$(BIN)/python docs/commands.py > docs/commands.md

# The viewer's scripts are committed, so that installing pvpp needs no Node.
web:
	cd sdk/js && npm ci && npm run build && npm run viewer

.venv/installed-for-demo: pyproject.toml setup.py
	@$(PYTHON) -I runtime/pvpp_runtime/backends/jetson.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --editable ".[all]"
	touch $@

.venv/installed: pyproject.toml setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --editable ".[dev]"
	touch $@ .venv/installed-for-demo
