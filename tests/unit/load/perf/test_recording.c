/* Recordings that are made up record by record, written, and loaded. No object in them exists. */
#include <sprof/base/file.h>
#include <sprof/base/output.h>
#include <sprof/load/ingest.h>
#include <sprof/perfdata/writer.h>

#include "unit.h"

#include "perfdata/layout.h"

#include <sys/mman.h>

#define PID 10
#define BASE 0x400000ULL
#define FIELDS                                                                          \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP)

enum {
	CLOCK_ID = 1,
	WAIT_ID
};

struct fixture {
	u64 ids[2];
	struct event_description events[2];
	const struct perf_event_attr *attr;
	byte_vec records;
	byte_vec file;
	struct profile profile;
	struct notes notes;
	struct output seen; /* a line for each sample */
};

static int set_up(void **state)
{
	static char clock_name[] = "cpu-clock", wait_name[] = OFF_CPU_EVENT_NAME;
	struct fixture *fixture = NEW(struct fixture);

	for (size_t i = 0; i < 2; i++) {
		fixture->ids[i] = CLOCK_ID + i;
		fixture->events[i] = (struct event_description){
			.attr = { .type = PERF_TYPE_SOFTWARE,
				  .config = i,
				  .sample_type = FIELDS,
				  .sample_id_all = true },
			.name = i ? wait_name : clock_name,
			.ids = { &fixture->ids[i], 1 },
		};
	}
	fixture->attr = &fixture->events[0].attr;
	fixture->seen = output_to_memory();
	*state = fixture;
	return 0;
}

static void forget_load(struct fixture *fixture)
{
	profile_deinit(&fixture->profile);
	notes_deinit(&fixture->notes);
	fixture->seen.len = 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	forget_load(fixture);
	vec_deinit(&fixture->records);
	vec_deinit(&fixture->file);
	output_deinit(&fixture->seen);
	free(fixture);
	return 0;
}

static struct record_origin at(u64 time)
{
	return (struct record_origin){ time, CLOCK_ID, PID, PID };
}

static void add_map(struct fixture *fixture, u64 time, const char *path)
{
	struct mmap_record map = { PID, PID, BASE, 0x1000, .protection = PROT_EXEC, .path = path };
	struct record_origin origin = at(time);

	record_encode_mmap(&fixture->records, fixture->attr, &origin, &map);
}

static struct sample sample_at(u64 time, const u64 *chain, size_t length)
{
	return (struct sample){ at(time),    PERF_RECORD_MISC_USER, length > 1 ? chain[1] : BASE,
				.period = 1, .chain = chain,	    .chain_length = length };
}

static void add_sample(struct fixture *fixture, struct sample sample)
{
	record_encode_sample(&fixture->records, fixture->attr, &sample);
}

#define ADD_CHAIN(fixture, time, ...)                                             \
	do {                                                                      \
		const u64 chain_[] = { __VA_ARGS__ };                             \
		add_sample(fixture, sample_at(time, chain_, ARRAY_SIZE(chain_))); \
	} while (0)

static void add_round(struct fixture *fixture)
{
	struct perf_event_header round = { RECORD_FINISHED_ROUND, 0, sizeof(round) };

	vec_append(&fixture->records, &round, sizeof(round));
}

/* A stream as another tool would write it: the events, then the records as they are. */
static void write_foreign(struct fixture *fixture)
{
	struct perf_event_header header = { RECORD_ATTR, 0,
					    sizeof(header) + sizeof(*fixture->attr) + sizeof(u64) };

	vec_append(&fixture->file, "PERFILE2", 8);
	bytes_put_u64(&fixture->file, 16);
	for (size_t i = 0; i < 2; i++) {
		fixture->events[i].attr.size = sizeof(*fixture->attr);
		vec_append(&fixture->file, &header, sizeof(header));
		vec_append(&fixture->file, &fixture->events[i].attr, sizeof(*fixture->attr));
		bytes_put_u64(&fixture->file, fixture->ids[i]);
	}
	vec_append(&fixture->file, fixture->records.data, fixture->records.len);
}

/* Gives the writer the record at @offset of the fixture's, and returns its size. */
static size_t write_record(struct fixture *fixture, struct perfdata_writer *writer, size_t offset)
{
	struct perf_event_header header;
	struct record record;
	struct sample sample;
	u32 event;

	memcpy(&header, fixture->records.data + offset, sizeof(header));
	record = record_view(fixture->records.data + offset, header.size);
	event = record_event_id(&record, fixture->attr) == fixture->ids[1];
	if (record.type == PERF_RECORD_SAMPLE) {
		assert_true(record_decode_sample(&record, &fixture->events[event].attr, &sample));
		assert_ok(perfdata_writer_add_sample(writer, event, &sample));
	} else {
		assert_ok(perfdata_writer_add_sideband(writer, &record));
	}
	return record.size;
}

/* Flushes after every @step bytes of the records. Without a @trailer it leaves the file unfinished. */
static void write_own(struct fixture *fixture, bool pipe, int level, size_t step,
		      const struct perfdata_trailer *trailer)
{
	AUTO_CLOSE int fd = memfd_create("written", 0);
	struct perfdata_writer_options options = {
		.fd = fd,
		.name = "written",
		.pipe = pipe,
		.compression_level = level,
		.events = fixture->events,
		.event_count = 2,
	};
	AUTO(perfdata_writer_destroy) struct perfdata_writer *writer = NULL;

	assert_ok(perfdata_writer_create(&options, &writer));
	for (size_t done = 0; done < fixture->records.len;) {
		done += write_record(fixture, writer, done);
		if (done % step == 0)
			assert_ok(perfdata_writer_flush(writer));
	}
	if (trailer)
		assert_ok(perfdata_writer_finish(writer, trailer));
	lseek(fd, 0, SEEK_SET);
	assert_ok(file_read_fd(fd, "written", GIB, &fixture->file));
	assert_int_equal(perfdata_writer_size(writer), fixture->file.len);
}

static struct error *observe(void *context, const struct profile *profile,
			     const struct profile_sample *sample)
{
	u32 depth;
	const location_id *ids = profile_stack_locations(profile, sample->key.stack, &depth);

	output_decimal(context, sample->time, 0);
	for (u32 i = 0; i < depth; i++) {
		const struct profile_location *location = &profile->locations.data[ids[i]];
		function_id function = profile_location_function(profile, ids[i]);

		if (profile->functions.data[function].flags & FUNCTION_TRUNCATED)
			output_string(context, " cut");
		else
			output_format(context, " %s:%llx%s",
				      profile_text(profile,
						   profile->objects.data[location->object].name),
				      location->offset, location->is_return ? "r" : "");
	}
	output_char(context, '\n');
	return NULL;
}

static struct error *load_part(struct fixture *fixture, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("loaded", 0);
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	struct load_options options = { .keep_timeline = true,
					.notes = &fixture->notes,
					.context = &fixture->seen,
					.observe = observe };

	forget_load(fixture);
	assert_int_equal(file_write_all(fd, fixture->file.data, size), 0);
	return load_profile(&fixture->profile, (const char *[]){ path }, 1, &options);
}

static const char *load(struct fixture *fixture)
{
	assert_ok(load_part(fixture, fixture->file.len));
	return output_text(&fixture->seen);
}

static void records_of_different_rings_are_merged_by_time(void **state)
{
	struct fixture *fixture = *state;

	add_map(fixture, 1, "/no/first");
	ADD_CHAIN(fixture, 10, PERF_CONTEXT_USER, BASE + 1);
	ADD_CHAIN(fixture, 30, PERF_CONTEXT_USER, BASE + 1);
	add_round(fixture);
	ADD_CHAIN(fixture, 40, PERF_CONTEXT_USER, BASE + 1);
	ADD_CHAIN(fixture, 15, PERF_CONTEXT_USER, BASE + 1);
	add_map(fixture, 20, "/no/second");
	add_round(fixture);
	ADD_CHAIN(fixture, 35, PERF_CONTEXT_USER, BASE + 1);
	write_foreign(fixture);
	assert_string_equal(load(fixture),
			    "10 first:1\n15 first:1\n30 second:1\n35 second:1\n40 second:1\n");
}

static void markers_tell_exact_addresses_and_unfinished_stacks(void **state)
{
	struct fixture *fixture = *state;

	add_map(fixture, 1, "/no/a");
	ADD_CHAIN(fixture, 2, PERF_CONTEXT_USER, BASE + 1, BASE + 2, PERF_CONTEXT_USER, BASE + 3,
		  BASE + 0x1000, 7, PERF_CONTEXT_USER, PERF_CONTEXT_USER);
	add_sample(fixture, sample_at(3, NULL, 0));
	write_foreign(fixture);
	assert_string_equal(load(fixture), "2 a:1 a:2r a:3 a:1000r [unknown]:7 cut\n3 a:0\n");
}

static void deferred_frames_join_the_samples_with_their_cookie(void **state)
{
	struct fixture *fixture = *state;
	const u64 frames[] = { 77, 2, BASE + 5, BASE + 6 };
	struct record_origin origin = at(4);

	add_map(fixture, 1, "/no/a");
	ADD_CHAIN(fixture, 2, PERF_CONTEXT_KERNEL, 0xff00, CONTEXT_USER_DEFERRED, 76);
	ADD_CHAIN(fixture, 3, PERF_CONTEXT_KERNEL, 0xff00, CONTEXT_USER_DEFERRED, 77);
	record_encode_other(&fixture->records, fixture->attr, &origin, RECORD_CALLCHAIN_DEFERRED, 0,
			    frames, sizeof(frames));
	ADD_CHAIN(fixture, 5, PERF_CONTEXT_KERNEL, 0xff00, CONTEXT_USER_DEFERRED, 78);
	write_foreign(fixture);
	assert_string_equal(load(fixture), "2 [kernel.kallsyms]:ff00 cut\n"
					   "3 [kernel.kallsyms]:ff00 a:5 a:6r\n"
					   "5 [kernel.kallsyms]:ff00 cut\n");
}

static void a_sample_that_reads_a_group_counts_for_each_member(void **state)
{
	struct fixture *fixture = *state;
	const u64 counters[][5] = { { 2, 100, 1, 7, 2 }, { 2, 250, 1, 7, 2 } };

	for (size_t i = 0; i < 2; i++) {
		fixture->events[i].attr.sample_type |= PERF_SAMPLE_READ;
		fixture->events[i].attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	}
	for (size_t i = 0; i < 2; i++) {
		struct sample sample = sample_at(1 + i, NULL, 0);

		sample.counters = cursor_make(counters[i], sizeof(counters[i]));
		add_sample(fixture, sample);
	}
	write_foreign(fixture);
	load(fixture);
	assert_int_equal(fixture->profile.events.data[0].weight, 250);
	assert_int_equal(fixture->profile.events.data[1].weight, 7);
	assert_int_equal(fixture->profile.events.data[1].samples, 1);
}

static void a_wait_has_its_start_its_state_and_its_cgroup(void **state)
{
	struct fixture *fixture = *state;
	const struct profile *profile = &fixture->profile;
	struct sample wait = sample_at(900, NULL, 0);
	struct record_origin origin = at(1);

	record_encode_cgroup(&fixture->records, fixture->attr, &origin,
			     &(struct cgroup_record){ 5, "/web" });
	add_sample(fixture, sample_at(500, NULL, 0));
	wait.origin.id = WAIT_ID;
	wait.period = 800;
	wait.cgroup = 5;
	wait.misc |= SAMPLE_MISC_RUNNABLE;
	add_sample(fixture, wait);
	write_own(fixture, false, 0, fixture->records.len, &(struct perfdata_trailer){ 0 });
	load(fixture);
	assert_int_equal(profile->timeline.data[0].time, 100);
	assert_int_equal(profile->timeline.data[1].time, 500);
	assert_int_equal(profile->buckets.data[1].key.state, STATE_RUNNABLE);
	assert_int_equal(profile->threads.data[0].cgroup, 0);
	assert_string_equal(profile_text(profile, profile->threads.data[1].cgroup), "/web");
}

static void losses_that_are_told_twice_count_once(void **state)
{
	struct fixture *fixture = *state;
	struct lost_record lost = { CLOCK_ID, 40 };
	struct record_origin origin = at(1);

	record_encode_lost(&fixture->records, fixture->attr, &origin, PERF_RECORD_LOST, &lost);
	record_encode_lost(&fixture->records, fixture->attr, &origin, PERF_RECORD_LOST_SAMPLES,
			   &lost);
	write_foreign(fixture);
	load(fixture);
	assert_int_equal(fixture->profile.events.data[0].lost, 40);
	assert_int_equal(fixture->profile.sources.data[0].quality.lost_samples, 40);
}

static void every_form_keeps_its_samples_and_its_trailer(void **state)
{
	struct perfdata_trailer trailer = { .quality.target_cpu_ns = 123 };
	struct fixture *fixture = *state;
	u64 seed = 4;

	/* Enough to need several compressed records, and the second thread. */
	for (u64 time = 1; time <= 20000; time++) {
		struct sample sample = sample_at(time, NULL, 0);

		sample.cgroup = test_random(&seed);
		add_sample(fixture, sample);
	}
	for (int form = 0; form < 4; form++) {
		write_own(fixture, form & 1, form & 2, fixture->records.len, &trailer);
		load(fixture);
		assert_int_equal(fixture->profile.events.data[0].samples, 20000);
		assert_int_equal(fixture->profile.sources.data[0].quality.target_cpu_ns, 123);
		assert_int_equal(fixture->notes.list.len, 0);
	}
}

static void an_unfinished_file_has_its_events_and_its_host(void **state)
{
	struct fixture *fixture = *state;
	const struct profile *profile = &fixture->profile;

	add_sample(fixture, sample_at(1, NULL, 0));
	write_own(fixture, false, 3, fixture->records.len, NULL);
	load(fixture);
	assert_int_equal(profile->events.data[0].samples, 1);
	assert_string_equal(profile_text(profile, profile->events.data[1].name),
			    OFF_CPU_EVENT_NAME);
	assert_int_not_equal(profile->sources.data[0].arch, 0);
	assert_non_null(strstr(fixture->notes.list.data[0]->message, "unfinished"));
}

static void check_every_cut(struct fixture *fixture, u64 total)
{
	/* On a large machine most of the file is its topology. */
	size_t step = 1 + fixture->file.len / (4 * KIB);
	bool has_loaded = false;
	u64 samples = 0, counts_seen = 0;

	for (size_t size = 0; size < fixture->file.len; size += step) {
		AUTO(error_destroy) struct error *error = load_part(fixture, size);

		assert_false(error && has_loaded);
		if (error)
			continue;
		has_loaded = true;
		assert_int_not_equal(fixture->notes.list.len, 0);
		assert_in_range(fixture->profile.events.data[0].samples, samples, total);
		counts_seen += fixture->profile.events.data[0].samples > samples;
		samples = fixture->profile.events.data[0].samples;
	}
	assert_int_equal(samples, total);
	assert_true(counts_seen > 1);
}

static void a_cut_at_any_byte_keeps_what_came_before_and_warns(void **state)
{
	struct fixture *fixture = *state;

	if (getenv("SPROF_IN_GUEST")) {
		print_message("thousands of loads take a minute when emulated\n");
		skip();
	}
	for (u64 time = 1; time <= 8; time++)
		add_sample(fixture, sample_at(time, NULL, 0));
	for (int form = 0; form < 4; form++) {
		write_own(fixture, form & 1, form & 2, fixture->records.len / 8,
			  &(struct perfdata_trailer){ 0 });
		check_every_cut(fixture, 8);
	}
}

static void damage_inside_a_complete_file_is_an_error(void **state)
{
	struct fixture *fixture = *state;
	struct file_header header;

	add_sample(fixture, sample_at(1, NULL, 0));
	write_own(fixture, false, 0, fixture->records.len, &(struct perfdata_trailer){ 0 });
	/* The last record, which ends a round, gets the size 0. */
	memcpy(&header, fixture->file.data, sizeof(header));
	memset(fixture->file.data + header.data.offset + header.data.size - HEADER_SIZE, 0,
	       HEADER_SIZE);
	assert_fails(load_part(fixture, fixture->file.len), "damaged near byte");
}

static void a_restart_keeps_the_mappings_for_a_new_profile(void **state)
{
	struct fixture *fixture = *state;
	const struct profile *second = &fixture->profile;
	struct load_options options = { 0 };
	CLEANUP(profile_deinit) struct profile first = { 0 };
	AUTO(ingester_destroy) struct ingester *ingester = NULL;
	struct sample sample = sample_at(2, NULL, 0);
	struct record map;

	add_map(fixture, 1, "/no/a");
	map = record_view(fixture->records.data, fixture->records.len);
	assert_ok(ingester_create_live(&first, &options, &ingester));
	ingester_add_event(ingester, &fixture->events[0]);
	assert_ok(ingester_add_record(ingester, &map));
	assert_ok(ingester_add_sample(ingester, 0, &sample));
	ingester_restart(ingester, &fixture->profile);
	assert_ok(ingester_add_sample(ingester, 0, &sample));
	ingester_sync(ingester);
	assert_int_equal(first.events.data[0].samples, 1);
	assert_int_equal(second->events.data[0].samples, 1);
	assert_int_equal(second->threads.len, 1);
	assert_int_equal(second->locations.len, 1);
	assert_int_equal(second->locations.data[0].offset, 0);
	assert_string_equal(profile_text(second, second->objects.data[0].name), "a");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(records_of_different_rings_are_merged_by_time,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(markers_tell_exact_addresses_and_unfinished_stacks,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(deferred_frames_join_the_samples_with_their_cookie,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_sample_that_reads_a_group_counts_for_each_member,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_wait_has_its_start_its_state_and_its_cgroup,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(losses_that_are_told_twice_count_once, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(every_form_keeps_its_samples_and_its_trailer,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(an_unfinished_file_has_its_events_and_its_host,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_cut_at_any_byte_keeps_what_came_before_and_warns,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(damage_inside_a_complete_file_is_an_error, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_restart_keeps_the_mappings_for_a_new_profile,
						set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
