# Static and without debug information, so that perf and sprof have the same names to go by.

cases: $(BUILD)/cases/branches-static

$(BUILD)/cases/branches-static: tests/cases/reports/branches.c tests/cases/case.h
	@mkdir -p $(@D)
	$(CC) $(CASE_CFLAGS) -g0 -fno-omit-frame-pointer -static -o $@ $<

# The same with source lines, for the reports that show those.
cases: $(BUILD)/cases/branches-lines

$(BUILD)/cases/branches-lines: tests/cases/reports/branches.c tests/cases/case.h
	@mkdir -p $(@D)
	$(CC) $(CASE_CFLAGS) -g -fno-omit-frame-pointer -static -o $@ $<
