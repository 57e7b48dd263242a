# The oracle, which holds sprof's stacks against a program's real calls. See docs/testing.md.

ORACLE := $(BUILD)/truth/oracle
ORACLE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/truth/*.c))

$(ORACLE_OBJECTS): $(BUILD)/%.o: %.c $(BUILD)/gen/settings
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(WARNINGS) -MMD -MP -c -o $@ $<

$(ORACLE): $(ORACLE_OBJECTS) $(BUILD)/libsprof.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

.PHONY: oracle truth
oracle: $(ORACLE)

truth:
	@.ci/setup $(BUILD_LISTS) test
	@$(MAKE) $(SUBMAKE_FLAGS) -s all oracle
	@SPROF_BUILD=$(BUILD) $(PYTHON) -B tests/truth/truth.py $(TRUTH_FLAGS)

-include $(ORACLE_OBJECTS:.o=.d)
