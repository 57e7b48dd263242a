# The folders of tests/unit mirror those of src. Each test_NAME.c is one cmocka program, and the
# other C files are linked into all of them.

UNIT_SOURCES := $(wildcard tests/unit/*/test_*.c tests/unit/*/*/test_*.c)
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c tests/unit/*/*.c tests/unit/*/*/*.c))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(UNIT_SOURCES) $(UNIT_SUPPORT))

$(UNIT_OBJECTS): $(BUILD)/%.o: %.c | $(BUILD)/gen/command_list.inc
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -Itests/unit $(ALL_CFLAGS) -Wall -MMD -MP -c -o $@ $<

$(UNIT_PROGRAMS): %: %.o $(UNIT_SUPPORT:%.c=$(BUILD)/%.o) $(BUILD)/libsprof.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

# This one reads what it records with the commands.
$(BUILD)/tests/unit/collect/events/test_branches: | $(BUILD)/sprof

.PHONY: unit-programs
unit-programs: $(UNIT_PROGRAMS)

-include $(UNIT_OBJECTS:.o=.d)
