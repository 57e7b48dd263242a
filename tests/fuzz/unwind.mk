# Small programs with each kind of unwind information, and one with the start of a Go table.

ifdef FUZZ
UNWIND_SEEDS := $(BUILD)/seeds/unwind
# The seeds do not exist yet when make looks, and the corpus must be the first folder.
FUZZ_FLAGS_unwind := $(BUILD)/corpus/unwind $(UNWIND_SEEDS)
UNWIND_SEED_CC := gcc -O2 -Wl,-z,noseparate-code,--build-id=none

$(BUILD)/fuzz_unwind: | $(UNWIND_SEEDS)
$(UNWIND_SEEDS): tests/fuzz/go_table.s
	@mkdir -p $@
	$(UNWIND_SEED_CC) -s -o $@/eh_frame tests/cases/stacks/realigned.c
	$(UNWIND_SEED_CC) -s -Wl,--no-eh-frame-hdr -o $@/no_header tests/cases/stacks/signal_handler.c
	$(UNWIND_SEED_CC) -g1 -fno-asynchronous-unwind-tables -o $@/debug_frame tests/cases/stacks/chain.c
	$(UNWIND_SEED_CC) -fno-asynchronous-unwind-tables -o $@/no_tables tests/cases/stacks/no_tables.c
	$(UNWIND_SEED_CC) -s -fno-asynchronous-unwind-tables -o $@/no_symbols tests/truth/workloads/library.c -lm
	@# The same bytes, read as arm64: the machine's number is at offset 18.
	cp $@/no_symbols $@/arm64 && printf '\267' | dd of=$@/arm64 bs=1 seek=18 conv=notrunc status=none
	$(UNWIND_SEED_CC) -s -no-pie -nostdlib -o $@/go $<
	@touch $@
endif
