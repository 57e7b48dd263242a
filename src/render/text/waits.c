#include <sprof/analysis/names.h>
#include <sprof/render/waits.h>

#define TIME_WIDTH 9
#define COUNT_WIDTH 8
#define KIND_WIDTH 7
#define DETAIL_MARGIN 14
/* Without --idle. */
#define IDLE_SITES 5

struct table {
	const struct waits *waits;
	const struct profile *profile;
	const struct waits_options *options;
	struct output *out;
};

static void write_time(const struct table *table, u64 ns, int width)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();

	name_write_duration(ns, &text);
	output_format(table->out, "%*s", width, output_text(&text));
}

static const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

static void write_frame(const struct table *table, u32 index, bool with_line)
{
	const struct profile *profile = table->profile;
	const struct profile_frame *frame = &profile->frames.data[index];
	struct profile_function function = profile->functions.data[frame->function];

	function.flags &= ~(u32)FUNCTION_INLINED;
	name_write_function(profile, &function, table->out);
	if (!with_line || !frame->file)
		return;
	output_string(table->out, " (");
	name_write_line(profile, frame, table->out);
	output_char(table->out, ')');
}

static void write_call(const struct table *table, struct call_site call, bool with_line)
{
	write_frame(table, call.frame, with_line);
	if (call.callee == NO_ID)
		return;
	output_string(table->out, " > ");
	write_frame(table, call.callee, false);
}

/* Lists the frames of @stack that the options ask for, from the frame @first if it is not NO_ID. */
static void list_frames(const struct table *table, stack_id stack, u32 first, u32_vec *frames)
{
	struct own_code *own = table->options->only_own;
	bool has_begun = first == NO_ID || table->options->kernel;
	AUTO_VEC u32_vec all = { 0 };

	waits_list_frames(table->profile, stack, &all);
	own = own && own_code_nearest(own, stack) != NO_ID ? own : NULL;
	vec_for_each(frame, &all) {
		has_begun |= *frame == first;
		if (has_begun && (!own || own_code_has_frame(own, *frame)))
			vec_push(frames, *frame);
	}
}

static void write_stack(const struct table *table, stack_id stack, u32 first, int margin)
{
	u64 depth = table->options->depth ?: UINT64_MAX;
	AUTO_VEC u32_vec frames = { 0 };

	list_frames(table, stack, first, &frames);
	if (!frames.len)
		return;
	output_format(table->out, "%*sstack: ", margin, "");
	for (size_t i = 0; i < MIN(frames.len, depth); i++) {
		output_string(table->out, i ? " < " : "");
		write_frame(table, frames.data[i], false);
	}
	output_string(table->out, frames.len > depth ? " < ...\n" : "\n");
}

/* "worker (tid 12) and 3 more threads" */
static void write_threads(const struct table *table, str_id comm, s32 tid, u32 count)
{
	output_string(table->out, comm ? profile_text(table->profile, comm) : NAME_UNKNOWN);
	if (tid > 0)
		output_format(table->out, " (tid %d)", tid);
	if (count > 1)
		output_format(table->out, " and %u more thread%s", count - 1, plural(count - 1));
}

static void write_waking_thread(const struct table *table, const struct wait_waker *waker)
{
	const struct profile_waker *thread = &table->profile->wakers.data[waker->waker];

	output_string(table->out, "woken by ");
	write_threads(table, thread->comm, thread->tid, waker->thread_count);
	if (thread->is_outside) {
		output_string(table->out, ", which was not recorded");
	} else if (waker->call.frame != NO_ID) {
		output_string(table->out, " in ");
		write_call(table, waker->call, true);
	}
	output_char(table->out, '\n');
	if (waker->call.frame != NO_ID || table->options->kernel)
		write_stack(table, thread->stack, waker->call.frame, DETAIL_MARGIN + 5);
}

static void write_waker(const struct table *table, const struct wait_site *site,
			const struct wait_waker *waker)
{
	output_format(table->out, "%*.0f%% ", DETAIL_MARGIN + 3,
		      100 * (double)waker->totals.weight / (double)MAX(site->totals.weight, 1));
	if (waker->kind == WAKER_THREAD)
		write_waking_thread(table, waker);
	else if (waker->kind == WAKER_NONE)
		output_string(table->out,
			      "still waiting when the recording or the process ended\n");
	else if (waker->kind == WAKER_UNKNOWN)
		output_string(table->out, "with no known waker\n");
	else
		output_format(table->out, "woken by %s %s\n",
			      waker->kind == WAKER_INTERRUPT ? "an" : "a",
			      waker_kind_name(waker->kind));
}

static void write_wakers(const struct table *table, const struct wait_site *site)
{
	size_t shown = MIN(site->wakers.len, table->options->wakers ?: SIZE_MAX);
	u64 rest = 0;

	for (size_t i = 0; i < site->wakers.len; i++)
		if (i < shown)
			write_waker(table, site, &site->wakers.data[i]);
		else
			rest += site->wakers.data[i].totals.weight;
	if (shown < site->wakers.len)
		output_format(table->out, "%*.0f%% in %zu more, which --wakers 0 shows\n",
			      DETAIL_MARGIN + 3,
			      100 * (double)rest / (double)MAX(site->totals.weight, 1),
			      site->wakers.len - shown);
}

static void write_site(const struct table *table, const struct wait_site *site, bool in_full)
{
	const struct profile_thread *thread = &table->profile->threads.data[site->thread];
	struct output *out = table->out;

	output_char(out, ' ');
	write_time(table, site->totals.weight, TIME_WIDTH);
	if (table->waits->has_counts) {
		output_format(out, " %*llu ", COUNT_WIDTH, site->totals.count);
		write_time(table, site->totals.longest, TIME_WIDTH);
	} else {
		output_format(out, " %*s %*s", COUNT_WIDTH, "-", TIME_WIDTH, "-");
	}
	output_format(out, "  %-*s  ", KIND_WIDTH, wait_kind_name(site->kind));
	if (site->call.frame != NO_ID) {
		write_call(table, site->call, site->has_line);
		output_string(out, ", in ");
	}
	write_threads(table, thread->comm, thread->tid, site->thread_count);
	output_char(out, '\n');
	if (!in_full || site->call.frame == NO_ID)
		return;
	write_stack(table, site->stack, site->call.frame, DETAIL_MARGIN);
	write_wakers(table, site);
}

static void write_ranking(const struct table *table, const struct wait_ranking *ranking,
			  bool in_full)
{
	u64 limit = in_full ? table->options->top ?: UINT64_MAX : IDLE_SITES;
	u64 count = 0, rest = 0;

	output_format(table->out, "#\n#%*s %*s %*s  %-*s  Where\n", TIME_WIDTH, "Total",
		      COUNT_WIDTH, "Count", TIME_WIDTH, "Longest", KIND_WIDTH, "Kind");
	vec_for_each(site, &ranking->sites) {
		if (!waits_options_take(table->options, site->kind))
			continue;
		if (count++ >= limit) {
			rest += site->totals.weight;
			continue;
		}
		if (in_full && count > 1 && table->waits->has_stacks)
			output_char(table->out, '\n');
		write_site(table, site, in_full);
	}
	if (!count)
		output_string(table->out, "# None is of the kinds that were asked for.\n");
	if (count <= limit)
		return;
	output_char(table->out, ' ');
	write_time(table, rest, TIME_WIDTH);
	output_format(table->out, " at %llu more site%s, which %s--top 0 shows\n", count - limit,
		      plural(count - limit), in_full ? "" : "--idle ");
}

/* "lock 1.20 s, sleep 300 ms", largest first. */
static void write_kinds(const struct table *table, const struct wait_ranking *ranking)
{
	u64 weights[WAIT_UNKNOWN + 1] = { 0 };

	vec_for_each(site, &ranking->sites)
		weights[site->kind] += site->totals.weight;
	for (const char *separator = ": ";; separator = ", ") {
		enum wait_kind largest = 0;

		for (enum wait_kind kind = 0; kind <= WAIT_UNKNOWN; kind++)
			largest = weights[kind] > weights[largest] ? kind : largest;
		if (!weights[largest])
			return;
		output_format(table->out, "%s%s ", separator, wait_kind_name(largest));
		write_time(table, weights[largest], 0);
		weights[largest] = 0;
	}
}

void waits_write_table(const struct waits *waits, const struct waits_options *options,
		       struct output *out)
{
	const struct table table = { waits, waits->view->profile, options, out };
	const struct wait_ranking *busy = &waits->busy, *idle = &waits->idle;
	bool idle_in_full = options->idle || !busy->sites.len;

	if (busy->sites.len) {
		output_format(out, "# %u thread%s waited for ", busy->thread_count,
			      plural(busy->thread_count));
		write_time(&table, busy->weight, 0);
		write_kinds(&table, busy);
		output_char(out, '\n');
		write_ranking(&table, busy, true);
	} else {
		output_format(out, "# No thread waited%s.\n",
			      idle->sites.len ? ", apart from those that only idled" : "");
	}
	if (!idle->sites.len)
		return;
	output_format(out, "\n# %u thread%s only idled, for ", idle->thread_count,
		      plural(idle->thread_count));
	write_time(&table, idle->weight, 0);
	output_string(out, idle_in_full ? "\n" : "; --idle shows more of them\n");
	write_ranking(&table, idle, idle_in_full);
}
