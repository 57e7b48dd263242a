# The workloads, built ahead so that guests without a compiler can run them.
# NAME has no frame pointers and NAME-fp has them.

CASES_DIR := $(BUILD)/cases
CASE_CFLAGS := -O2 -g -fno-optimize-sibling-calls -pthread
CASE_NAMES := $(filter-out dlopen_plugin,$(basename $(notdir $(wildcard tests/cases/*.c))))
CASES += $(addprefix $(CASES_DIR)/,$(CASE_NAMES) $(CASE_NAMES:=-fp) liba.so libb.so)

$(CASES_DIR)/%-fp: tests/cases/%.c tests/cases/case.h | $(CASES_DIR)
	$(CC) $(CASE_CFLAGS) -fno-omit-frame-pointer -o $@ $<

$(CASES_DIR)/%: tests/cases/%.c tests/cases/case.h | $(CASES_DIR)
	$(CC) $(CASE_CFLAGS) -fomit-frame-pointer -o $@ $<

$(CASES_DIR)/lib%.so: tests/cases/dlopen_plugin.c tests/cases/case.h | $(CASES_DIR)
	$(CC) $(CASE_CFLAGS) -fomit-frame-pointer -shared -fPIC -DHOT=hot_$* -o $@ $<

$(CASES_DIR):
	mkdir -p $@

.PHONY: cases
cases: $(CASES)
