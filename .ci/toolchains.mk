# The tests with other toolchains than the host's own.

.PHONY: test-main-job check-main-job test-clang-19 test-debian-13

test-main-job:
	@.ci/setup $(BUILD_LISTS) main-job
	@$(MAKE) $(SUBMAKE_FLAGS) -s check-main-job

# Installs nothing, and builds nothing but the program.
check-main-job: JOBS = 1
check-main-job: all
	@$(PYTEST) $(PYTEST_FLAGS) tests/e2e/main_job.py

test-clang-19:
	@.ci/setup clang-19
	@$(MAKE) --no-print-directory BUILD=build/clang-19 CLANG=clang-19 test-main-job
	@$(MAKE) --no-print-directory BUILD=build/clang-19 CLANG=clang-19 test-verifiers

# Each goal has a make of its own, as it may install what the next one looks for.
GOALS ?= demo test test-main-job
test-debian-13:
	@.ci/setup chroot
	@for goal in $(GOALS); do \
		.ci/in-debian-13 make -s $$goal TESTS="$(TESTS)" PYTEST_FLAGS="$(PYTEST_FLAGS)" || exit; \
	done
