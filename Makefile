# Builds build/sprof. README.md lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang
PKG_CONFIG ?= pkg-config

PACKAGES := libelf libdw libunwind-generic libzstd zlib liblzma libtraceevent libprotobuf-c \
	ncursesw capstone libbpf

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith -Wimplicit-fallthrough \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
ALL_CPPFLAGS := -D_GNU_SOURCE -Iinclude -I$(BUILD)/gen -Ibpf \
	$(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread -Wa,-I$(BUILD) $(CFLAGS)
LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lm -ldl $(LDLIBS)

SOURCES := $(sort $(wildcard src/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN_OBJECT := $(BUILD)/src/cli/main.o
COMMANDS := $(patsubst src/cli/cmd_%.c,%,$(filter src/cli/cmd_%.c,$(SOURCES)))

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
all: $(BUILD)/sprof

$(BUILD)/sprof: $(OBJECTS)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# Everything but main(), for tests, fuzzers and benchmarks.
$(BUILD)/libsprof.a: $(filter-out $(MAIN_OBJECT),$(OBJECTS))
	rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/src/%.o: src/%.c | $(BUILD)/gen/command_list.inc
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(WARNINGS) -MMD -MP -c -o $@ $<

$(BUILD)/gen/command_list.inc: FORCE
	@mkdir -p $(@D)
	@for name in $(COMMANDS); do echo "COMMAND($$name)"; done > $@.new
	@cmp -s $@.new $@ || mv $@.new $@

clean:
	rm -rf $(BUILD)

include $(wildcard src/*/*.mk bpf/*.mk tests/*.mk tests/*/*.mk .ci/*.mk)
-include $(OBJECTS:.o=.d)
