# A fleet on one machine, and the tests of databases on a current ClickHouse.

CHDB_DIR := build/chdb
FLEET_DEMO_DIR := $(BUILD)/demo-fleet

.PHONY: demo-fleet demo-fleet-run test-chdb
demo-fleet:
	@.ci/setup $(BUILD_LISTS) fleet
	@echo "building $(BUILD)/sprof"
	@$(MAKE) $(SUBMAKE_FLAGS) -s demo-fleet-run

demo-fleet-run: $(BUILD)/sprof $(CASES_DIR)/before_after
	@$(PYTHON) -B tests/fleet/demo.py $^ $(FLEET_DEMO_DIR)

$(CHDB_DIR)/installed: tests/fleet/chdb/package.json tests/fleet/chdb/package-lock.json
	@echo "setup: installing chDB, of 550 MB, in $(@D)"
	@mkdir -p $(@D) && cp $^ $(@D)
	@cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
	@touch $@

test-chdb: $(CHDB_DIR)/installed
	@SPROF_CHDB=$$(echo $(abspath $(CHDB_DIR))/node_modules/@chdb/lib-linux-*/libchdb.so) \
		$(MAKE) $(SUBMAKE_FLAGS) check TESTS=tests/e2e/test_database.py \
		PYTEST_FLAGS="-m 'not whole_server' $(PYTEST_FLAGS)"
