# The workloads, built ahead so that guests without a compiler can run them.
# tests/cases/TOPIC/NAME.c gives NAME, which has no frame pointers, and NAME-fp, which has them.

vpath %.c $(sort $(dir $(wildcard tests/cases/*/*.c)))

CASES_DIR := $(BUILD)/cases
CASE_CFLAGS := -O2 -g -fno-optimize-sibling-calls -pthread
CASE_NAMES := $(filter-out dlopen_plugin,$(basename $(notdir $(wildcard tests/cases/*/*.c))))
CASES += $(addprefix $(CASES_DIR)/,$(CASE_NAMES) $(CASE_NAMES:=-fp) liba.so libb.so)

$(CASES_DIR)/%-fp: %.c tests/cases/case.h | $(CASES_DIR)
	$(CC) $(CASE_CFLAGS) -fno-omit-frame-pointer -o $@ $<

$(CASES_DIR)/%: %.c tests/cases/case.h | $(CASES_DIR)
	$(CC) $(CASE_CFLAGS) -fomit-frame-pointer -o $@ $<

$(CASES_DIR)/lib%.so: tests/cases/names/dlopen_plugin.c tests/cases/case.h | $(CASES_DIR)
	$(CC) $(CASE_CFLAGS) -fomit-frame-pointer -shared -fPIC -DHOT=hot_$* -o $@ $<

$(CASES_DIR):
	mkdir -p $@

.PHONY: cases
cases: $(CASES)
