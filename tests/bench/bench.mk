# The benchmarks. Each tests/bench/NAME.c is a program that links with sprof's modules.

BENCH_DIR := $(BUILD)/bench
BENCH_PROGRAMS := $(patsubst tests/bench/%.c,$(BENCH_DIR)/%,$(wildcard tests/bench/*.c))

$(BENCH_PROGRAMS): $(BENCH_DIR)/%: tests/bench/%.c $(BUILD)/libsprof.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(WARNINGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BENCH_DIR)/generated.c: tests/bench/generate.py
	@mkdir -p $(@D)
	$(PYTHON) $< > $@

$(BENCH_DIR)/generated: $(BENCH_DIR)/generated.c
	$(CC) -O1 -g -fomit-frame-pointer -o $@ $<

$(BENCH_DIR)/generated-fp: $(BENCH_DIR)/generated.c
	$(CC) -O1 -g -fno-omit-frame-pointer -o $@ $<

BENCH_WORKLOADS := $(patsubst tests/bench/workloads/%.c,$(BENCH_DIR)/%, \
	$(wildcard tests/bench/workloads/*.c))

$(BENCH_WORKLOADS): $(BENCH_DIR)/%: tests/bench/workloads/%.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -o $@ $<

.PHONY: bench bench-programs
bench-programs: $(BENCH_PROGRAMS) $(BENCH_WORKLOADS)

bench:
	@$(MAKE) $(SUBMAKE_FLAGS) -s all bench-programs $(BENCH_DIR)/generated \
		$(BENCH_DIR)/generated-fp $(CASES_DIR)/chain-fp $(CASES_DIR)/thread_burst
	@SPROF_BUILD=$(BUILD) PYTHONPATH=tests/fleet \
		$(PYTHON) -B tests/bench/bench.py $(BENCH_FLAGS) $(SECTIONS)

# How often the gate of `diff` fails an unchanged program, and how often it catches a slower one.
.PHONY: bench-gate
bench-gate:
	@$(MAKE) $(SUBMAKE_FLAGS) -s all $(CASES_DIR)/mixed_work
	@$(PYTHON) -B tests/bench/gate.py $(GATE_FLAGS) $(BUILD)/sprof $(CASES_DIR)/mixed_work
