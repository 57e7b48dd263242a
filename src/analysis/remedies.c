#include "remedies.h"

#include <sprof/base/limits.h>
#include <sprof/base/output.h>
#include <sprof/event/spec.h>

/* A cause of fewer of the truncated stacks than this is left unsaid. */
#define MAIN_CAUSE_PERCENT 20
#define SMALL_COPY_SIZE 8192U

static bool has(const struct profile_quality *recorded, enum setup_flags flag)
{
	return recorded->setup.flags & flag;
}

static bool is_by_user(const struct profile_quality *recorded)
{
	return has(recorded, SETUP_KNOWN) && !has(recorded, SETUP_ROOT);
}

static const char *lower_rate(const struct profile_quality *recorded)
{
	return has(recorded, SETUP_FIXED_PERIOD) ? "with a longer period (-c)" :
						   "at a lower rate (-F)";
}

struct error *explain_lost(struct error *note, const struct profile_quality *recorded)
{
	bool copies_are_large = !recorded->walked_in_bpf &&
				recorded->setup.copy_size > SMALL_COPY_SIZE;

	if (recorded->lost_with_room > recorded->lost_samples / 2)
		return error_remedy(
			note, "the buffers had room, but the kernel did not keep up: record %s",
			lower_rate(recorded));
	return error_remedy(
		note, "record %s, or with larger buffers (-m)%s%s", lower_rate(recorded),
		is_by_user(recorded) ? " as far as `ulimit -l` allows" : "",
		copies_are_large ?
			"\nsmaller copies of the stack help too: --call-graph dwarf,8192" :
			"");
}

struct error *explain_throttled(struct error *note, const struct profile_quality *recorded)
{
	return error_remedy(note, "record %s, or %sraise kernel.perf_event_max_sample_rate",
			    lower_rate(recorded), is_by_user(recorded) ? "have root " : "");
}

/* A thread's own event starts a fresh period, and what is left of one at the end is not sampled. */
static struct error *explain_short_threads(struct error *note,
					   const struct profile_quality *recorded)
{
	static const char *const whole_cpus[2][2] = {
		{ "", "without --per-thread, or " },
		{ "as root, or ", "as root without --per-thread, or " },
	};

	return error_remedy(note, "threads that end within one period escape: record %s%s",
			    whole_cpus[is_by_user(recorded)][has(recorded, SETUP_PER_THREAD)],
			    has(recorded, SETUP_FIXED_PERIOD) ? "with a shorter period (-c)" :
								"at a higher rate (-F)");
}

struct error *explain_unsampled(struct error *note, const struct profile_quality *recorded,
				u64 missing_ns)
{
	if (recorded->others_lost && !recorded->lost_with_room)
		return error_remedy(note, "other tasks' samples filled the buffers: record with "
					  "larger buffers (-m), or with --per-thread");
	/* The kernel's work to start and end a thread goes unsampled too, hence the margin. */
	if (recorded->ended_periods_ns >= missing_ns / 2)
		return explain_short_threads(note, recorded);
	if (recorded->walked_in_bpf && !recorded->kernel_excluded)
		return error_remedy(note,
				    "one cause is that samples which interrupt other BPF code "
				    "or a system call on a BPF map are dropped: record with "
				    "--call-graph dwarf");
	return error_remedy(note, "the recording does not say why");
}

struct error *explain_unsampled_kernel(struct error *note, const struct profile_quality *recorded)
{
	const char *paranoid = "with kernel.perf_event_paranoid at 1 or lower";

	if (has(recorded, SETUP_KERNEL_REFUSED))
		return error_remedy(note, "record %s, or %s",
				    is_by_user(recorded) ? "as root" : "with CAP_PERFMON",
				    paranoid);
	if (is_by_user(recorded))
		return error_remedy(note, "record without :u or --all-user, as root or %s",
				    paranoid);
	return error_remedy(note, "record without :u or --all-user");
}

/* How to have stacks walked in BPF, or NULL if they were or cannot be. */
static const char *way_to_bpf(const struct profile_quality *recorded)
{
	if (recorded->walked_in_bpf || has(recorded, SETUP_LACKS_BPF))
		return NULL;
	if (!has(recorded, SETUP_KNOWN))
		return "with `sprof record --call-graph bpf`, which needs root";
	return is_by_user(recorded) ? "as root with --call-graph bpf" : "with --call-graph bpf";
}

struct error *explain_stackless_waits(struct error *note, const struct profile_quality *recorded)
{
	if (has(recorded, SETUP_HAS_BPF))
		return error_remedy(note,
				    "their stacks were lost to full buffers: record with larger "
				    "ones (-m)");
	if (has(recorded, SETUP_LACKS_BPF))
		return error_remedy(note, "their stacks need BPF, which could not be loaded: "
					  "`sprof doctor` on that host says why");
	return error_remedy(note, "their stacks need BPF%s",
			    is_by_user(recorded) ? ": record as root" : "");
}

static void add_copy_remedy(struct output *out, const struct profile_quality *recorded,
			    bool may_copy_more)
{
	const char *bpf = way_to_bpf(recorded);

	may_copy_more &= recorded->setup.copy_size < LIMIT_COPY_SIZE;
	if (may_copy_more)
		output_format(out, ": record with --call-graph %s,%u",
			      recorded->walked_in_bpf ? "bpf" : "dwarf", LIMIT_COPY_SIZE);
	if (bpf)
		output_format(out, "%s %s", may_copy_more ? ", or" : ": record", bpf);
}

static void describe_cause(struct output *out, enum cut_cause cause,
			   const struct profile_quality *recorded)
{
	static const char *const causes[CUT_CAUSES] = {
		[CUT_UNEXPLAINED] =
			"end where the unwind rules lead to no caller, so the registers, "
			"the stack and the rules do not belong together, as with a precise event",
		[CUT_COPY_SIZE] = "are deeper than the part of the stack that was copied",
		[CUT_OUTSIDE_COPY] = "go on where no copy reaches: on another stack, as below a "
				     "signal handler's or Go's system stack, or past a page that "
				     "was not present",
		[CUT_NO_RULES] = "end in code that has no unwind rules: install its debug file, or "
				 "build it with -fasynchronous-unwind-tables (assembly needs .cfi "
				 "directives)",
		[CUT_NO_BINARY] = "end in a binary that could not be read",
		[CUT_NO_MAPPING] = "end at an address that no known mapping holds",
		[CUT_JIT] = "end in JIT code that keeps no frame pointer: run java with "
			    "-XX:+PreserveFramePointer, and another runtime with its like",
		[CUT_IN_BPF] = "are too deep to copy, and could not be walked in BPF, as happens "
			       "until a binary's table is loaded",
		[CUT_FRAME_POINTER] = "end in code that keeps no frame pointer: record with "
				      "--call-graph dwarf",
		[CUT_PRECISE] =
			"were taken later than their address, as the event is precise: " EVENT_PRECISION_REMEDY,
		[CUT_RETURN_PROBE] = "end at a return address that a uretprobe has replaced",
		[CUT_RUNTIME_FRAME] =
			"end at a frame of Java, JavaScript or Python whose caller could not be "
			"proved, as during a deoptimization or an exception, or in a virtual "
			"thread, whose older frames are in the heap; no option mends that",
		[CUT_RUNTIME_DEPTH] = "have more frames of Java, JavaScript or Python than a "
				      "walk in BPF holds, which is several hundred",
	};

	output_string(out, causes[cause]);
	if (cause == CUT_COPY_SIZE || cause == CUT_IN_BPF)
		add_copy_remedy(out, recorded, true);
	else if (cause == CUT_OUTSIDE_COPY || cause == CUT_RETURN_PROBE)
		add_copy_remedy(out, recorded, false);
	else if (cause == CUT_NO_BINARY && has(recorded, SETUP_UNWOUND_BY_READER))
		output_string(out, ": give the same build with --symfs");
}

struct error *explain_truncated(struct error *note, const struct profile_quality *recorded,
				bool is_text)
{
	CLEANUP(output_deinit) struct output lines = output_to_memory();
	double total = 0;

	for (u32 cause = 0; cause < CUT_CAUSES; cause++)
		total += (double)recorded->cuts[cause];
	for (u32 cause = 0; total > 0 && cause < CUT_CAUSES; cause++) {
		double percent = 100 * (double)recorded->cuts[cause] / total;

		if (percent < MAIN_CAUSE_PERCENT)
			continue;
		output_format(&lines, "%s%.0f%% of those in the recording ", lines.len ? "\n" : "",
			      percent);
		describe_cause(&lines, cause, recorded);
	}
	if (lines.len)
		return error_remedy(note, "%s", output_text(&lines));
	if (total > 0)
		return error_remedy(note, "they have many causes, and no main one");
	return error_remedy(note, is_text ? "a text does not say why; the recording itself may" :
					    "the recording does not say why");
}
