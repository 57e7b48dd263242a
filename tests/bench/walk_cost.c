/*
 * What unwinding costs. The program records itself at a known depth, to time a walk in the
 * kernel and a frame in user space, and then builds the table of the largest library at hand.
 */
#include <sprof/base/clock.h>
#include <sprof/event/spec.h>
#include <sprof/object/frame_index.h>
#include <sprof/record/recorder.h>
#include <sprof/unwind/table.h>

#include <elfutils/libdw.h>
#include <glob.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>

#define DEPTH 24
#define SAMPLING_NS NSEC_PER_SEC
#define REPEATS 20
#define HIGHEST_FD 256

struct timing_sink {
	struct record_sink sink;
	struct task_table *tasks;
	struct unwinder *unwinder; /* NULL if the samples have no copies */
	u64_vec chain;
	u64 samples, frames, ns;
};

static struct error *take_sample(struct record_sink *sink, u32 event UNUSED,
				 const struct sample *sample)
{
	struct timing_sink *timing = (struct timing_sink *)sink;
	const struct task *task =
		task_table_find(timing->tasks, sample->origin.pid, sample->origin.tid);
	struct sample copy = *sample;
	u64 start = 0;

	timing->samples++;
	copy.chain_length = 0;
	/* The first round, which is not timed, fills the cache of rules. */
	for (int round = 0; timing->unwinder && round <= REPEATS; round++) {
		unwind_sample(timing->unwinder, task->space, &copy, &timing->chain);
		start = round ? start : clock_now_ns();
	}
	timing->ns += timing->unwinder ? (clock_now_ns() - start) / REPEATS : 0;
	timing->frames += (timing->unwinder ? timing->chain.len : sample->chain_length) - 1;
	return NULL;
}

static struct error *take_record(struct record_sink *sink UNUSED,
				 const struct record *record UNUSED)
{
	return NULL;
}

static __attribute__((noinline)) void spin(int depth, u64 ns)
{
	if (depth)
		spin(depth - 1, ns);
	for (u64 end = clock_now_ns() + ns; !depth && clock_now_ns() < end;)
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("");
	__asm__ volatile("");
}

/* The mean run time of this process's perf_event program, as the kernel has counted it. */
static double program_run_ns(void)
{
	for (u32 fd = 0; fd < HIGHEST_FD; fd++) {
		struct bpf_prog_info info = { 0 };
		union bpf_attr attr = { .info = { fd, sizeof(info), (uintptr_t)&info } };

		if (!syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr)) &&
		    strcmp(info.name, "on_sample") == 0 && info.run_cnt)
			return (double)info.run_time_ns / (double)info.run_cnt;
	}
	return 0;
}

static struct error *sample_self(struct stack_options stacks, struct timing_sink *timing, u64 ns)
{
	static const struct sink_ops ops = { .sample = take_sample, .sideband = take_record };
	CLEANUP(target_options_deinit) struct target_options chosen = { 0 };
	CLEANUP(target_deinit) struct target target = { 0 };
	CLEANUP(event_list_deinit) struct event_list events = { 0 };
	AUTO(recorder_destroy) struct recorder *recorder = NULL;
	struct recorder_options options = { &target, &events, { .per_task = true }, stacks };

	vec_push(&chosen.tids, (u32)gettid());
	chosen.no_inherit = true;
	TRY(target_resolve(&chosen, false, &target));
	TRY(event_list_parse(&events, "cpu-clock:u"));
	TRY(recorder_create(&options, NULL, &recorder));
	timing->sink.ops = &ops;
	timing->tasks = recorder_stream(recorder)->tasks;
	TRY(recorder_start(recorder, &timing->sink));
	recorder_enable(recorder);
	spin(DEPTH, ns);
	TRY(recorder_stop(recorder));
	if (!timing->unwinder)
		timing->ns = (u64)program_run_ns();
	/* It holds objects of the recorder's table. */
	auto_unwinder_destroy(&timing->unwinder);
	return timing->samples ? NULL : error_new("no samples");
}

static struct error *time_kernel_walk(void)
{
	/* The kernel counts run times for as long as this descriptor is open. */
	AUTO_CLOSE int stats = (int)syscall(SYS_bpf, BPF_ENABLE_STATS, &(union bpf_attr){ 0 },
					    sizeof(union bpf_attr));
	struct timing_sink timing = { 0 };

	TRY(sample_self((struct stack_options){ STACKS_BPF }, &timing, SAMPLING_NS));
	printf("one walk in the kernel, of %llu frames, with its output: %.1f us\n",
	       timing.frames / timing.samples, (double)timing.ns / NSEC_PER_USEC);
	return NULL;
}

static struct error *time_frame(enum unwind_backend backend, const char *name)
{
	struct timing_sink timing = { 0 };
	struct error *error;

	TRY(unwinder_create(arch_host(), backend, &timing.unwinder));
	error = sample_self((struct stack_options){ STACKS_DWARF, .keep_copies = true }, &timing,
			    SAMPLING_NS / 20);
	if (!error)
		printf("one frame in user space, %s: %.0f ns\n", name,
		       (double)timing.ns / (double)timing.frames);
	vec_deinit(&timing.chain);
	return error;
}

/* Visits every row through libdw's look-up by address, and counts them. */
static u64 count_rows_by_libdw(struct elf_file *file)
{
	AUTO(frame_index_destroy) struct frame_index *index = frame_index_create(file, FRAME_EH);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf_file_handle(file));
	struct frame_range range;
	u64 rows = 0;

	for (size_t rank = 0; index && rank < frame_index_count(index); rank++) {
		if (!frame_index_get(index, rank, &range))
			continue;
		for (Dwarf_Addr at = range.start; at < range.end; rows++) {
			AUTO_FREE Dwarf_Frame *frame = NULL;

			if (dwarf_cfi_addrframe(cfi, at, &frame))
				break;
			dwarf_frame_info(frame, NULL, &at, NULL);
		}
	}
	dwarf_cfi_end(cfi);
	return rows;
}

static struct error *time_table(void)
{
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ 0 });
	CLEANUP(unwind_table_deinit) struct unwind_table table = { 0 };
	AUTO(elf_file_close) struct elf_file *file = NULL;
	CLEANUP(globfree) glob_t found = { 0 };
	struct object *library;
	u64 start = clock_now_ns(), built, rows;

	if (glob("/usr/lib/*/libLLVM-*.so.1", 0, NULL, &found))
		return error_new("libLLVM is not installed");
	library = object_table_intern_file(objects, found.gl_pathv[0], "");
	TRY(unwind_table_build(library, SIZE_MAX, UINT64_MAX, &table));
	built = clock_now_ns();
	TRY(elf_file_open(library, &file));
	rows = count_rows_by_libdw(file);
	printf("the table of %s, %llu rows in %.1f MB: %llu ms; its rows through libdw: %llu ms\n",
	       object_name(library), rows, (double)(table.words.len * sizeof(u32)) / MIB,
	       (built - start) / NSEC_PER_MSEC, (clock_now_ns() - built) / NSEC_PER_MSEC);
	return NULL;
}

static void report(const char *what, struct error *error)
{
	if (error)
		printf("%s: skipped, as %s\n", what, error->message);
	error_destroy(error);
}

int main(void)
{
	report("a walk in the kernel", time_kernel_walk());
	report("a frame in user space", time_frame(UNWIND_BUILTIN, "by cached rules"));
	report("a frame through libunwind", time_frame(UNWIND_LIBUNWIND, "through libunwind"));
	report("a large table", time_table());
	return 0;
}
