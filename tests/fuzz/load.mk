FUZZ_SEEDS_perfdata := tests/fixtures/formats ../shared/public/perfdata
FUZZ_SEEDS_text := $(addprefix ../shared/public/,script dtrace folded)
# Short inputs run faster, and both formats repeat themselves soon after their start.
FUZZ_FLAGS_perfdata := -max_len=32768
FUZZ_FLAGS_text := -max_len=2048
FUZZ_FLAGS_pprof := -max_len=4096
FUZZ_FLAGS_merged := -max_len=32768
