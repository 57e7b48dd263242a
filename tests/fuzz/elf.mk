# The seeds of fuzz_elf: one small workload, built in the ways that change what is parsed.

ELF_SEED_FLAGS_dwarf5 := -gdwarf-5
ELF_SEED_FLAGS_dwarf4 := -gdwarf-4 -fno-asynchronous-unwind-tables
ELF_SEED_FLAGS_compressed := -g -gz -Wl,--no-eh-frame-hdr
ELF_SEED_FLAGS_stripped := -s -Wl,-z,now

ifdef FUZZ
fuzz-elf: $(addprefix $(BUILD)/corpus/elf/,dwarf5 dwarf4 compressed stripped)

$(BUILD)/corpus/elf/%: tests/cases/names/inlined.c
	@mkdir -p $(@D)
	$(CC) -O2 -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro $(ELF_SEED_FLAGS_$*) -o $@ $<
endif

# A section may claim up to its limit of 1 GiB, which is reserved and never touched.
FUZZ_FLAGS_elf := -max_len=16384 -malloc_limit_mb=4096 -rss_limit_mb=4096
