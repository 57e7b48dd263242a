/* A real session on a real command, with sinks that only keep count. */
#include "unit.h"

#include <sprof/session/session.h>
#include <sprof/session/window_sink.h>

struct tally {
	u64 samples, stated_samples, mappings;
	u32 begun, finished, last_segments;
};

struct tally_sink {
	struct record_sink sink;
	struct tally *tally;
};

static struct error *init(struct record_sink *sink, const void *tally)
{
	((struct tally_sink *)sink)->tally = (struct tally *)tally;
	return NULL;
}

static void deinit(struct record_sink *sink UNUSED)
{
}

static struct tally *tally_of(struct record_sink *sink)
{
	return ((struct tally_sink *)sink)->tally;
}

static struct error *begin(struct record_sink *sink, const struct record_stream *stream UNUSED)
{
	assert_int_equal(tally_of(sink)->begun++, tally_of(sink)->finished);
	tally_of(sink)->mappings = 0;
	return NULL;
}

static struct error *add_sample(struct record_sink *sink, u32 event UNUSED,
				const struct sample *sample UNUSED)
{
	tally_of(sink)->samples++;
	return NULL;
}

static struct error *add_sideband(struct record_sink *sink, const struct record *record)
{
	tally_of(sink)->mappings += record->type == PERF_RECORD_MMAP2;
	return NULL;
}

static struct error *tick(struct record_sink *sink UNUSED,
			  const struct record_progress *progress UNUSED)
{
	return NULL;
}

static struct error *finish(struct record_sink *sink, const struct record_progress *progress)
{
	struct tally *tally = tally_of(sink);

	/* A segment stands alone, so one with samples has mappings for them. */
	assert_true(tally->mappings || !progress->segment.samples || progress->is_over);
	tally->finished++;
	tally->last_segments += progress->is_over;
	tally->stated_samples += progress->segment.samples;
	return NULL;
}

static const struct sink_ops tally_ops = {
	sizeof(struct tally_sink),
	false,
	init,
	deinit,
	begin,
	add_sample,
	add_sideband,
	tick,
	finish,
};

static void count_window(void *context, struct window *window, struct error *error)
{
	struct tally *tally = context;

	if (error)
		abort();
	tally->samples += window->interval_samples.data[0];
	tally->finished++;
	tally->last_segments += window->is_last;
	window_release(window);
}

static void every_sink_gets_every_sample_once_across_rotations(void **state UNUSED)
{
	struct tally counted = { 0 }, windows = { 0 };
	const struct window_sink_options windowing = { .interval_ns = 150 * NSEC_PER_MSEC,
						       .on_window = count_window,
						       .context = &windows };
	CLEANUP(event_list_deinit) struct event_list events = { 0 };
	CLEANUP(target_deinit) struct target target = { 0 };
	const struct session_plan plan = {
		.recorder = { .events = &events, .sampling.per_task = true },
		.target = &target,
		.command = (const char *[]){ "sh", "-c", "ulimit -t 1; while :; do :; done", NULL },
		.sinks = (struct sink_entry[]){ { &tally_ops, &counted },
						{ &window_sink_ops, &windowing },
						{ 0 } },
		.rotation.interval_ns = 200 * NSEC_PER_MSEC,
		.catches_signals = true,
	};
	struct session session = { 0 };

	assert_ok(event_list_parse(&events, "cpu-clock:u"));
	assert_ok(target_resolve(&(struct target_options){ 0 }, true, &target));
	assert_ok(session_start(&session, &plan));
	assert_ok(session_run(&session));
	assert_int_equal(session_end_command(&session), 128 + SIGKILL);
	session_deinit(&session);
	assert_true(counted.samples > 100 && counted.finished > 1 && windows.finished > 0);
	assert_int_equal(counted.finished, counted.begun);
	assert_int_equal(counted.stated_samples, counted.samples);
	assert_int_equal(windows.samples, counted.samples);
	assert_int_equal(counted.last_segments, 1);
	assert_int_equal(windows.last_segments, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_sink_gets_every_sample_once_across_rotations),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
