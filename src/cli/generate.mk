# Manuals and completions, made from the commands' tables.

MANUALS := $(patsubst %.in,$(BUILD)/%,$(wildcard man/*.1.in))
COMPLETIONS := $(addprefix $(BUILD)/completion/sprof.,bash zsh fish)
GENERATOR_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/cli/generate/*.c))

ifdef CROSS_COMPILE
# The generator runs here, so it is built for this machine.
GENERATOR := $(BUILD)/native/generate
$(GENERATOR): FORCE
	env -i PATH="$$PATH" $(MAKE) -s -j$$(nproc) BUILD=$(@D) NO_BPF=1 $@
else
GENERATOR := $(BUILD)/generate
$(GENERATOR): $(GENERATOR_OBJECTS) $(BUILD)/libsprof.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
endif

$(BUILD)/man/%.1: man/%.1.in $(GENERATOR)
	@mkdir -p $(@D)
	$(GENERATOR) $< $(patsubst sprof-%,%,$(filter sprof-%,$*)) > $@

$(BUILD)/completion/%: src/cli/generate/%.in $(GENERATOR)
	@mkdir -p $(@D)
	$(GENERATOR) $< > $@

.PHONY: man completions
man: $(MANUALS)
completions: $(COMPLETIONS)

-include $(GENERATOR_OBJECTS:.o=.d)
