# The tests in QEMU guests. GUESTS names some of them; docs/platforms.md lists them all.

.PHONY: test-guests
test-guests:
	@.ci/setup $(BUILD_LISTS) guests
	+@tests/guest/test.sh $(GUESTS)

$(CASES_DIR)/spin_in_plt $(CASES_DIR)/spin_in_plt-fp: CASE_CFLAGS += -fno-pie -no-pie -Wl,-z,lazy

# On arm64, NAME-pac and NAME-fp-pac are workloads that sign their return addresses.
ifneq ($(filter aarch64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
cases: $(addprefix $(CASES_DIR)/,\
	$(foreach name,chain frameless_leaf signal_handler,$(name)-pac $(name)-fp-pac))

$(CASES_DIR)/%-fp-pac: %.c tests/cases/case.h | $(CASES_DIR)
	$(CC) $(CASE_CFLAGS) -fno-omit-frame-pointer -mbranch-protection=standard -o $@ $<

$(CASES_DIR)/%-pac: %.c tests/cases/case.h | $(CASES_DIR)
	$(CC) $(CASE_CFLAGS) -fomit-frame-pointer -mbranch-protection=standard -o $@ $<
endif

JAVA_VERSIONS ?= 11 17 21 25

.PHONY: test-java-arm64
test-java-arm64:
	@.ci/setup $(BUILD_LISTS) test guests
	+@tests/guest/java.sh $(JAVA_VERSIONS)

# The quick part of test-guests.
VERIFIER_TESTS := python3 -m pytest --color=no --tb=short tests/guest/test_verifier.py

.PHONY: test-verifiers
test-verifiers:
	@.ci/setup $(BUILD_LISTS) guests
	+@GUEST_BUILD=$(BUILD) tests/guest/run.sh x86_64-6.1 '$(VERIFIER_TESTS)'
	+@GUEST_BUILD=$(BUILD) tests/guest/run.sh x86_64-6.12 '$(VERIFIER_TESTS)'
