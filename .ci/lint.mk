# Formatting and lint. FILES chooses files or folders; the default is the whole project.

FILES ?= .
LINT_GOALS := format lint $(addprefix lint-,format tidy python types shell web man layers)
.PHONY: $(LINT_GOALS)

ifneq ($(filter format lint%,$(MAKECMDGOALS)),)
LINT_FILES := $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(FILES)))
C_FILES := $(filter %.c %.h,$(LINT_FILES))
PYTHON_FILES := $(filter %.py,$(LINT_FILES))
# Tests need no annotations, but the tools around them do.
TYPED_FILES := $(filter-out tests/cases/% tests/e2e/% tests/guest/% tests/unit/% \
	tests/conftest.py,$(PYTHON_FILES))
SHELL_FILES := $(shell grep -slE '^\#!.*[/ ](ba)?sh$$|^\# shellcheck shell=' /dev/null \
	$(filter-out %.md %.py,$(LINT_FILES)))
SCRIPT_FILES := $(filter %.js,$(LINT_FILES))
WEB_FOLDERS := $(sort $(dir $(filter src/%,$(SCRIPT_FILES))))
MAN_FILES := $(patsubst %.in,$(BUILD)/%,$(filter man/%.1.in,$(LINT_FILES)))
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
endif

format:
	$(if $(C_FILES),@clang-format -i $(C_FILES))

lint:
	@$(MAKE) $(SUBMAKE_FLAGS) -s -k -O $(filter lint-%,$(LINT_GOALS))

lint-format:
	$(if $(C_FILES),@clang-format --dry-run -Werror $(C_FILES))

lint-tidy: $(TIDY_STAMPS)

TIDY_FLAGS = $(ALL_CPPFLAGS) -Itests/unit -std=gnu11
$(BUILD)/tidy/tests/cases/%: TIDY_FLAGS = -DHOT=hot
$(BUILD)/tidy/tests/bench/workloads/%: TIDY_FLAGS =
$(BUILD)/tidy/bpf/%: TIDY_FLAGS = $(BPF_CFLAGS)

# With the analyzer's default bound on paths, a run takes several times as long.
TIDY_LIMIT := -Xclang -analyzer-config -Xclang max-nodes=4000

# Building first makes the generated headers. A file is checked again when it or a header changes.
$(BUILD)/tidy/%.ok: % .clang-tidy | $(BUILD)/sprof
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) $(TIDY_LIMIT) -fno-caret-diagnostics
	@$(CLANG) $(TIDY_FLAGS) -w -MM -MP -MT $@ -MF $(@:.ok=.d) $< && touch $@

lint-python:
	$(if $(PYTHON_FILES),@flake8 --config .ci/flake8.ini $(PYTHON_FILES))

lint-types:
	@for folder in $(sort $(dir $(TYPED_FILES))); do \
		MYPYPATH=tests/fleet \
		mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy "$$folder"*.py || exit; \
	done

lint-shell:
	$(if $(SHELL_FILES),@shellcheck --external-sources $(SHELL_FILES))

# The scripts of one folder may share a page, so they are checked together.
lint-web: $(if $(SCRIPT_FILES),$(NODE_DIR)/installed)
	$(if $(SCRIPT_FILES),@NODE_PATH=$(NODE_DIR)/node_modules $(NODE_DIR)/node_modules/.bin/eslint \
		--max-warnings 0 --config .ci/node/eslint.config.js $(SCRIPT_FILES))
	@for folder in $(WEB_FOLDERS); do \
		$(NODE_DIR)/node_modules/.bin/tsc --allowJs --checkJs --noEmit --strict --skipLibCheck \
			--target es2022 --lib es2022,dom,dom.iterable \
			$$(find $$folder -maxdepth 1 -name '*.js' -o -name '*.d.ts') || exit; \
	done

# The pages have no date, so that builds repeat.
lint-man: $(MAN_FILES)
	$(if $(MAN_FILES),@! mandoc -T lint -W warning $(MAN_FILES) 2>&1 | grep -v 'missing date')

lint-layers:
	@$(PYTHON) .ci/layers.py .

-include $(TIDY_STAMPS:.ok=.d)
