# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target. Other C files there are shared by all.
# FUZZ_SEEDS_NAME lists folders of inputs to start from, and FUZZ_FLAGS_NAME adds options.

FUZZ_SECONDS ?= 60
FUZZ_SOURCES := $(wildcard tests/fuzz/fuzz_*.c)
FUZZ_NAMES := $(FUZZ_SOURCES:tests/fuzz/fuzz_%.c=%)

.PHONY: fuzz $(FUZZ_NAMES:%=fuzz-%)
ifndef FUZZ
fuzz $(FUZZ_NAMES:%=fuzz-%):
	@$(MAKE) $(SUBMAKE_FLAGS) -s FUZZ=1 $@
else
FUZZ_SUPPORT := $(filter-out $(FUZZ_SOURCES),$(wildcard tests/fuzz/*.c))
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(FUZZ_SOURCES) $(FUZZ_SUPPORT))

$(FUZZ_OBJECTS): $(BUILD)/%.o: %.c | $(BUILD)/gen/command_list.inc
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -Itests/unit $(ALL_CFLAGS) -Wall -MMD -MP -c -o $@ $<

$(FUZZ_NAMES:%=$(BUILD)/fuzz_%): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o \
		$(FUZZ_SUPPORT:%.c=$(BUILD)/%.o) $(BUILD)/libsprof.a
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

fuzz: $(FUZZ_NAMES:%=fuzz-%)

# libFuzzer writes only to the first folder, so the seeds stay as they are.
$(FUZZ_NAMES:%=fuzz-%): fuzz-%: $(BUILD)/fuzz_%
	@mkdir -p $(BUILD)/corpus/$*
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=60 -max_len=65536 \
		-artifact_prefix=$(BUILD)/$*- $(FUZZ_FLAGS_$*) $(FUZZ_FLAGS) $(BUILD)/corpus/$* \
		$(wildcard tests/fuzz/seeds/$* $(FUZZ_SEEDS_$*)) > $<.log 2>&1 || \
		{ tail -n 80 $<.log; exit 1; }
	@echo "fuzz_$*: $$(grep '^Done' $<.log)"

-include $(FUZZ_OBJECTS:.o=.d)
endif
