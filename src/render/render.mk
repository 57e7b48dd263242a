# The web assets that the program embeds, and the code for pprof's messages.

ASSETS := src/render/assets
PAGE_SCRIPTS := $(addprefix $(ASSETS)/,page-common.js page-model.js page-flame.js \
	page-timeline.js page-tables.js page.js)
PPROF_MESSAGES := $(BUILD)/gen/pprof.pb-c

$(BUILD)/src/render/flame/flamegraph.o: $(ASSETS)/flamegraph.css $(ASSETS)/flamegraph.js
$(BUILD)/src/render/export/html.o: $(ASSETS)/page.html $(ASSETS)/page.css $(BUILD)/gen/page.js
$(BUILD)/src/render/export/pprof.o: $(PPROF_MESSAGES).h
$(BUILD)/sprof $(BUILD)/libsprof.a: $(PPROF_MESSAGES).o

$(BUILD)/gen/page.js: $(PAGE_SCRIPTS) | $(BUILD)/gen/command_list.inc
	cat $^ > $@

$(PPROF_MESSAGES).c $(PPROF_MESSAGES).h &: src/render/export/pprof.proto | $(BUILD)/gen/command_list.inc
	protoc --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF_MESSAGES).o: $(PPROF_MESSAGES).c $(BUILD)/gen/settings
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<
