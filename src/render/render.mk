# The web assets that the program embeds.

ASSETS := src/render/assets
PAGE_SCRIPTS := $(addprefix $(ASSETS)/,page-common.js page-model.js page-flame.js \
	page-timeline.js page-tables.js page.js)

$(BUILD)/src/render/flame/flamegraph.o: $(ASSETS)/flamegraph.css $(ASSETS)/flamegraph.js
$(BUILD)/src/render/export/html.o: $(ASSETS)/page.html $(ASSETS)/page.css $(BUILD)/gen/page.js

$(BUILD)/gen/page.js: $(PAGE_SCRIPTS) | $(BUILD)/gen/command_list.inc
	cat $^ > $@
