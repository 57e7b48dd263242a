# A first profile, from a fresh clone.

DEMO_DIR := $(BUILD)/demo

# Built as distributions build programs: optimised, and without frame pointers.
$(DEMO_DIR)/wordcount: tests/demo/wordcount.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -o $@ $<

.PHONY: demo demo-run
demo: setup
	@echo "building $(BUILD)/sprof"
	@$(MAKE) $(SUBMAKE_FLAGS) -s demo-run

# The shell makes the file, so that it is the user's even where recording takes sudo.
demo-run: $(BUILD)/sprof $(DEMO_DIR)/wordcount
	@echo "+ sprof record -g $(DEMO_DIR)/wordcount"
	@umask 077 && tests/with-events.sh $< record -g -o - $(DEMO_DIR)/wordcount \
		> $(DEMO_DIR)/perf.data
	@echo "+ sprof report --stdio --no-children --percent-limit 4"
	@SPROF_PAGER=cat $< report -i $(DEMO_DIR)/perf.data --stdio --no-children --percent-limit 4
	@echo "+ sprof summary"
	@$< summary -i $(DEMO_DIR)/perf.data
	@echo "+ sprof flamegraph -o $(DEMO_DIR)/flame.svg"
	@$< flamegraph -i $(DEMO_DIR)/perf.data -o $(DEMO_DIR)/flame.svg
	@echo "Open $(DEMO_DIR)/flame.svg in a browser, or try: $< report -i $(DEMO_DIR)/perf.data"
