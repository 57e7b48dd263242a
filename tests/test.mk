# The unit and end-to-end tests, which pytest runs together.

TESTS ?= tests/unit tests/e2e
JOBS ?= $(shell nproc | awk '{ print ($$1 > 4 ? 4 : $$1) }')
NODE_DIR := build/node

# A status of its own keeps a sanitizer's report from passing for an error that a test expects.
SANITIZER_ENV := SPROF_SANITIZED=1 ASAN_OPTIONS=exitcode=86 \
	UBSAN_OPTIONS=exitcode=86:print_stacktrace=1 TSAN_OPTIONS=exitcode=86:halt_on_error=1
PYTEST = tests/with-events.sh env SPROF_BUILD=$(BUILD) PYTHONDONTWRITEBYTECODE=1 \
	$(if $(SANITIZE),$(SANITIZER_ENV)) $(if $(NO_BPF),NO_BPF=1) $(PYTHON) -m pytest \
	$(if $(filter-out 1,$(JOBS)),-n $(JOBS) --dist loadfile)
CHOSEN_UNITS = $(foreach test,$(TESTS),$(filter $(BUILD)/$(basename $(test))%,$(UNIT_PROGRAMS)))

.PHONY: test check
test:
	@.ci/setup $(BUILD_LISTS) test
	@$(MAKE) -s $(NODE_DIR)/installed || echo "setup: the tests that need npm packages will skip"
	@$(MAKE) $(SUBMAKE_FLAGS) check

# Installs nothing.
check:
	@$(MAKE) $(SUBMAKE_FLAGS) -s $(CHOSEN_UNITS) \
		$(if $(filter-out tests/unit%,$(TESTS)),all cases oracle man completions)
	@$(PYTEST) $(PYTEST_FLAGS) $(TESTS)

.PHONY: test-browsers
test-browsers:
	@SPROF_ALL_BROWSERS=1 $(MAKE) $(SUBMAKE_FLAGS) check TESTS=tests/e2e/test_pages.py

.PHONY: test-threads
test-threads:
	@$(MAKE) $(SUBMAKE_FLAGS) SANITIZE=thread check \
		TESTS="tests/unit/base/test_work_queue.c tests/e2e/test_threads.py"

$(NODE_DIR)/installed: .ci/node/package.json .ci/node/package-lock.json
	@echo "setup: installing the npm packages of $< in $(@D)"
	@mkdir -p $(@D) && cp $^ $(@D)
	@cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
	@touch $@
