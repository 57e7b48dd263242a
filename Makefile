# Builds build/sprof. docs/install.md and docs/testing.md list the other targets and the settings.

# Each kind of build has a folder of its own.
ifdef FUZZ
BUILD ?= build/fuzz
CC := clang
SANITIZERS := fuzzer-no-link,address,undefined
else ifeq ($(SANITIZE),thread)
BUILD ?= build/threads
SANITIZERS := thread
else ifdef SANITIZE
BUILD ?= build/sanitize
SANITIZERS := address,undefined
else ifdef CROSS_COMPILE
BUILD ?= build/$(notdir $(CROSS_COMPILE:-=))
endif
BUILD ?= build

ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
endif
ifdef SANITIZERS
CFLAGS ?= -O1 -g
SANITIZER_FLAGS := -fsanitize=$(SANITIZERS) -fno-sanitize-recover=all -fno-omit-frame-pointer
# The sanitizers of Debian 12 crash now and then in a PIE where vm.mmap_rnd_bits is above 28.
override LDFLAGS += -no-pie
endif
CFLAGS ?= -O2 -g
CLANG ?= clang
# Ubuntu's bpftool is a wrapper that fails without the tools of the running kernel. Those of any
# kernel will do, so this takes the first that runs.
BPFTOOL_PLACES ?= bpftool /usr/sbin/bpftool /usr/lib/linux-tools/*/bpftool
ifndef BPFTOOL
BPFTOOL := $(shell for tool in $(foreach place,$(BPFTOOL_PLACES),$$(printf '%s\n' $(place) | sort -rV)); \
	do $$tool version >/dev/null 2>&1 && echo $$tool && exit; done; echo bpftool)
endif
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3

# What the build needs, each with the Debian package that has it.
NEEDS := $(firstword $(CC))=gcc stdio.h=libc6-dev $(firstword $(PKG_CONFIG))=pkg-config \
	libelf.pc=libelf-dev libdw.pc=libdw-dev libunwind-generic.pc=libunwind-dev \
	libzstd.pc=libzstd-dev zlib.pc=zlib1g-dev libdeflate.pc=libdeflate-dev \
	liblzma.pc=liblzma-dev \
	libtraceevent.pc=libtraceevent-dev libprotobuf-c.pc=libprotobuf-c-dev \
	ncursesw.pc=libncurses-dev capstone.pc=libcapstone-dev \
	libiberty/demangle.h,demangle.h=libiberty-dev xxhash.h=libxxhash-dev \
	protoc=protobuf-compiler protoc-gen-c=protobuf-c-compiler \
	elfutils/debuginfod.h=libdebuginfod-dev curl/curl.h=libcurl4-openssl-dev \
	$(if $(NO_BPF),,libbpf.pc=libbpf-dev $(CLANG)=clang $(BPFTOOL)=bpftool)
PACKAGES := $(basename $(filter %.pc,$(subst =, ,$(NEEDS))))
pkg_config = $(shell $(PKG_CONFIG) $(1) $(PACKAGES) 2>/dev/null)

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith -Wimplicit-fallthrough \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
ALL_CPPFLAGS := -D_GNU_SOURCE $(if $(NO_BPF),-DSPROF_NO_BPF) -Iinclude -iquote src -I$(BUILD)/gen -Ibpf \
	$(patsubst -I%,-isystem %,$(filter -I%,$(call pkg_config,--cflags))) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread $(SANITIZER_FLAGS) $(CFLAGS)
LIBS := -Wl,--as-needed $(call pkg_config,--libs) -liberty -lresolv -lm -ldl $(LDLIBS)

SOURCES := $(filter-out src/cli/generate/% $(if $(NO_BPF),src/record/bpf/%), \
	$(sort $(wildcard src/*/*.c src/*/*/*.c src/*/*/*/*.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN_OBJECT := $(BUILD)/src/cli/main.o
COMMANDS := $(sort $(basename $(notdir $(filter src/cli/commands/%.c,$(SOURCES)))))

# For a target that builds in a second make, once it has installed what the first one lacked.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
BUILD_LISTS := build $(if $(NO_BPF),,bpf)

.PHONY: all setup clean FORCE
.DELETE_ON_ERROR:
all: $(BUILD)/sprof

$(BUILD)/sprof: $(OBJECTS)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# Everything but main(), for tests, fuzzers and benchmarks.
$(BUILD)/libsprof.a: $(filter-out $(MAIN_OBJECT),$(OBJECTS))
	rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/src/%.o: src/%.c $(BUILD)/gen/settings | $(BUILD)/gen/command_list.inc
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(WARNINGS) -Wa,-I$(BUILD) -MMD -MP -c -o $@ $<

# Changes when the compiler or its flags do, which is also the time to look for what is missing.
SETTINGS := $(subst ',,$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) $(LIBS))
$(BUILD)/gen/settings: FORCE
	@mkdir -p $(@D)
	@echo '$(SETTINGS)' | cmp -s - $@ || { \
		CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' CFLAGS='$(CFLAGS)' PKG_CONFIG='$(PKG_CONFIG)' \
			.ci/missing $(NEEDS) && echo '$(SETTINGS)' > $@; }

$(BUILD)/gen/command_list.inc: FORCE | $(BUILD)/gen/settings
	@printf 'COMMAND(%s)\n' $(COMMANDS) | grep -v '()' > $@.$$$$; \
		if cmp -s $@.$$$$ $@; then rm $@.$$$$; else mv $@.$$$$ $@; fi

setup:
	@.ci/setup $(BUILD_LISTS)

clean:
	rm -rf $(BUILD)

include $(wildcard src/*/*.mk bpf/*.mk tests/*.mk tests/*/*.mk .ci/*.mk)
-include $(OBJECTS:.o=.d)
