# The tests of language runtimes, on conda-forge's versions. `make test` runs them on Debian's.

# "all", "ends" for the oldest and the newest of each, or names from environments.txt.
RUNTIMES ?= all
RUNTIMES_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sprof/runtimes

.PHONY: test-runtimes
test-runtimes:
	@SPROF_RUNTIMES='$(RUNTIMES)' SPROF_RUNTIMES_DIR='$(abspath $(RUNTIMES_DIR))' \
		$(MAKE) $(SUBMAKE_FLAGS) check \
		TESTS="$(wildcard $(patsubst %,tests/e2e/test_%*.py,python java node))" \
		PYTEST_FLAGS="-m versions $(PYTEST_FLAGS)"
