# One BPF object serves both architectures. Its skeleton embeds it in the program.

ifndef NO_BPF
BPF_CFLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -ffreestanding -fdebug-prefix-map=$(CURDIR)=. \
	-Wall -Wextra -Wno-missing-field-initializers $(if $(WERROR),-Werror) -Iinclude \
	-idirafter /usr/include -idirafter /usr/include/$(shell uname -m)-linux-gnu

# Changes when the tools or their flags do, and when CLANG has come to mean another release.
$(BUILD)/bpf/settings: FORCE | $(BUILD)/gen/settings
	@mkdir -p $(@D)
	@.ci/missing $(firstword $(CLANG))=clang $(BPFTOOL)=bpftool
	@{ echo '$(CLANG) $(filter-out -Werror,$(BPF_CFLAGS)) $(BPFTOOL)'; $(CLANG) -dumpversion; } > $@.$$$$; \
		if cmp -s $@.$$$$ $@; then rm $@.$$$$; else mv $@.$$$$ $@; fi

$(BUILD)/bpf/walker.bpf.o: bpf/walker.bpf.c $(BUILD)/bpf/settings \
		$(wildcard bpf/*.h bpf/*/*.h include/sprof/arch/*.h include/sprof/runtime/*.h \
			include/sprof/runtime/*/*.h include/sprof/record/bpf_shared.h include/sprof/probe/role.h)
	$(CLANG) $(BPF_CFLAGS) -c -o $@ $<

# Linking drops the DWARF and keeps the BTF. Generated code is not held to our warnings.
$(BUILD)/gen/walker.skel.inc: $(BUILD)/bpf/walker.bpf.o
	$(BPFTOOL) gen object $(BUILD)/bpf/walker.o $<
	{ echo '#pragma GCC system_header'; $(BPFTOOL) gen skeleton $(BUILD)/bpf/walker.o name walker_bpf; } > $@

$(patsubst %.c,$(BUILD)/%.o,$(wildcard src/record/bpf/*.c)): $(BUILD)/gen/walker.skel.inc
endif
