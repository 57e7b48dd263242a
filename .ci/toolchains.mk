# The tests with other toolchains than the host's own.

.PHONY: check-main-job test-clang-19

# Installs nothing, and builds nothing but the program.
check-main-job: JOBS = 1
check-main-job: all
	@$(PYTEST) $(PYTEST_FLAGS) tests/e2e/test_main_job.py

test-clang-19:
	@.ci/setup $(BUILD_LISTS) test toolchains
	@$(MAKE) $(SUBMAKE_FLAGS) -s BUILD=build/clang-19 CLANG=clang-19 check-main-job
