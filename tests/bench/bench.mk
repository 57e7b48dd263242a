# The benchmarks. Each tests/bench/NAME.c is a program that links with sprof's modules.

BENCH_DIR := $(BUILD)/bench
BENCH_PROGRAMS := $(patsubst tests/bench/%.c,$(BENCH_DIR)/%,$(wildcard tests/bench/*.c))

$(BENCH_PROGRAMS): $(BENCH_DIR)/%: tests/bench/%.c $(BUILD)/libsprof.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -Isrc $(ALL_CFLAGS) $(WARNINGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BENCH_DIR)/generated.c: tests/bench/generate.py
	@mkdir -p $(@D)
	$(PYTHON) $< > $@

$(BENCH_DIR)/generated: $(BENCH_DIR)/generated.c
	$(CC) -O1 -g -fomit-frame-pointer -o $@ $<

$(BENCH_DIR)/generated-fp: $(BENCH_DIR)/generated.c
	$(CC) -O1 -g -fno-omit-frame-pointer -o $@ $<
