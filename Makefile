# Every target first installs what it needs. docs/building.md describes them.

export PYTHON ?= python3
CLANG ?= clang++-19
FUZZ_SECONDS ?= 600
BIOME_VERSION := 2.6.11
E2B_PACKAGES := e2b@2.52.0 @e2b/code-interpreter@2.8.0

VENV := $(CURDIR)/.venv
BIN := .venv/bin
FRAMEWORKS := .venv/frameworks
NPM_INSTALL := npm install --no-save --no-package-lock --no-audit --no-fund --silent
BIOME := .venv/node_modules/.bin/biome
REMOTELY := $(BIN)/pytest --remote --tier wasm --tier process tests/conformance tests/network
PREREQUISITES := sh tools/prerequisites.sh install

# The files that git has, or would add, whose names match one of the patterns.
sources = git ls-files -z --cached --others --exclude-standard $(foreach p,$(1),'$(p)')

.PHONY: all demo test test-all lint format wheel bench clean
.PHONY: system test-system lint-system unit-tests integration-tests
.PHONY: lint-tools fuzzers fuzz sanitized-tests
.NOTPARALLEL:
.DELETE_ON_ERROR:

all: system .venv/installed-build $(BIN)/stockade
	@$(call configure,)
	@cmake --build build --target stockade_all stockade_client

demo: all
	$(BIN)/python examples/orchestrate_tools.py

test: unit-tests integration-tests fuzzers .venv/installed-test
	$(BIN)/pytest -m 'not slow'
	$(REMOTELY) -m core

test-all: unit-tests integration-tests fuzzers sanitized-tests .venv/installed-test
	@$(PREREQUISITES) build make test test-all
	$(BIN)/pytest
	$(REMOTELY)

unit-tests: test-system all
	@$(call configure,-DSTOCKADE_TESTS=ON)
	cmake --build build
	ctest --test-dir build --output-on-failure --progress --parallel $$(nproc) --timeout 120

integration-tests: test-system all $(FRAMEWORKS)/installed $(FRAMEWORKS)/node_modules
	$(FRAMEWORKS)/bin/pytest tests/integrations --tier wasm --tier process

fuzzers: test-system all
	@$(call configure_sanitized,address)
	cmake --build build/address --target stockade_fuzzers

fuzz: fuzzers .venv/installed-test
	STOCKADE_FUZZ_SECONDS=$(FUZZ_SECONDS) $(BIN)/pytest -s tests/fuzz

sanitized-tests: sanitized-tests-address sanitized-tests-thread

# The supervisor is sanitized, and starts the ordinary build's worker, jail and guests. One test
# starts threads after a fork.
sanitized-tests-%: test-system all
	@$(call configure_sanitized,$*)
	cmake --build build/$* --target stockade stockade_unit_tests
	cp -au build/lib/stockade build/$*/lib/
	TSAN_OPTIONS=die_after_fork=0 \
	  ctest --test-dir build/$* --output-on-failure --progress --parallel $$(nproc) --timeout 600

# clang-tidy reads the generated headers and the tests' compile commands; mypy reads the packages
# that the SDK can use.
lint-tools: lint-system all .venv/installed-test .venv/installed-lint $(FRAMEWORKS)/installed \
            $(BIOME)-$(BIOME_VERSION)
	@$(call configure,-DSTOCKADE_TESTS=ON)

lint: lint-tools
	$(call sources,*.c *.cc *.h) | xargs -0 $(BIN)/clang-format --dry-run --Werror
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/mypy --python-executable $(FRAMEWORKS)/bin/python --cache-dir $(FRAMEWORKS)/mypy \
	  python/stockade/integrations/*.py
	$(BIOME) ci --error-on-warnings
	$(call sources,*.cc) | xargs -0 -n 1 -P $$(nproc) $(BIN)/clang-tidy -p build --quiet \
	  $(foreach folder,include src tests tests/unit,--extra-arg=-I'$(CURDIR)/$(folder)')

format: lint-system system .venv/installed-lint $(BIOME)-$(BIOME_VERSION)
	$(call sources,*.c *.cc *.h) | xargs -0 $(BIN)/clang-format -i
	$(BIN)/ruff format
	$(BIOME) format --write

wheel: system .venv/installed-build
	$(BIN)/pip wheel --no-build-isolation --no-deps --wheel-dir dist .

bench: all
	@$(PREREQUISITES) build make test bench
	benchmarks/run.sh

clean:
	rm -rf build build-wheel dist .venv python/stockade/_native

system:
	@$(PREREQUISITES) build make

test-system:
	@$(PREREQUISITES) build make test

lint-system:
	@$(PREREQUISITES) build make test lint

# A new build folder leaves the tests out, so that `make demo` does not need GoogleTest.
configure = cmake -S . -B build -G Ninja --log-level=WARNING \
  -DPython_EXECUTABLE='$(VENV)/bin/python' $(if $(wildcard build/build.ninja),,-DSTOCKADE_TESTS=OFF) $(1)

configure_sanitized = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING \
  -DPython_EXECUTABLE='$(VENV)/bin/python' -DCMAKE_CXX_COMPILER=$(CLANG) -DSTOCKADE_SANITIZE=$(1)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml | $(BIN)/pip
	@$(BIN)/python tools/requirements.py $* > .venv/requirements-$*.txt
	$(BIN)/pip install --quiet --disable-pip-version-check -r .venv/requirements-$*.txt
	@touch $@

$(FRAMEWORKS)/installed: pyproject.toml | $(BIN)/pip
	$(PYTHON) -m venv $(FRAMEWORKS)
	@$(BIN)/python tools/requirements.py frameworks > $(FRAMEWORKS)/requirements.txt
	$(FRAMEWORKS)/bin/pip install --quiet --disable-pip-version-check --no-compile \
	  -r $(FRAMEWORKS)/requirements.txt
	@$(call add_checkout,$(FRAMEWORKS)/bin/python)
	@touch $@

$(FRAMEWORKS)/node_modules: Makefile | $(FRAMEWORKS)/installed
	$(NPM_INSTALL) --prefix $(FRAMEWORKS) $(E2B_PACKAGES)
	@touch $@

# Puts the checkout on a virtualenv's path, with build/ where a wheel has its programs.
add_checkout = echo '$(CURDIR)/python' > \
  "$$($(1) -c 'import site; print(site.getsitepackages()[0])')/stockade.pth"

$(BIN)/stockade: python/stockade/_native | $(BIN)/pip
	@$(call add_checkout,$(BIN)/python)
	@printf '#!/bin/sh\nexec "%s" -P -m stockade "$$@"\n' '$(VENV)/bin/python' > $@
	@chmod +x $@

python/stockade/_native:
	@ln -sfn ../../build $@

$(BIOME)-$(BIOME_VERSION):
	$(NPM_INSTALL) --prefix .venv @biomejs/biome@$(BIOME_VERSION)
	@touch $@
