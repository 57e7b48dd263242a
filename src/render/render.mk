# The web assets that the program embeds.

ASSETS := src/render/assets
SHARED_SCRIPTS := shared-names.js shared-navigation.js shared-search.js
PAGE_SCRIPTS := page-common.js page-model.js page-threads.js page-flame.js page-chart.js \
	page-timeline.js page-rows.js page-tables.js page.js

$(BUILD)/src/render/flame/flamegraph.o: $(ASSETS)/flamegraph.css $(BUILD)/gen/flamegraph.js
$(BUILD)/src/render/export/html.o: $(ASSETS)/page.html $(ASSETS)/page.css $(BUILD)/gen/page.js

$(BUILD)/gen/flamegraph.js: $(addprefix $(ASSETS)/,$(SHARED_SCRIPTS) flamegraph.js)
$(BUILD)/gen/page.js: $(addprefix $(ASSETS)/,$(SHARED_SCRIPTS) $(PAGE_SCRIPTS))
$(BUILD)/gen/flamegraph.js $(BUILD)/gen/page.js: | $(BUILD)/gen/command_list.inc
	cat $^ > $@
