/* Graphs and exports of waiting time, which no text input has, and the writers below them. */
#include "unit.h"

#include "render/export/gzip.h"
#include "render/export/json_writer.h"

#include <sprof/render/export.h>
#include <sprof/render/flamegraph.h>

#include <zlib.h>

struct fixture {
	struct profile profile;
	struct view view;
	struct output out;
};

static location_id add_function(struct profile *profile, const char *name, enum code_kind kind)
{
	struct profile_object object = { profile_intern(profile, "code"), .kind = kind };
	struct profile_function function = { .object = profile_intern_object(profile, &object),
					     .name = profile_intern(profile, name) };
	struct profile_frame frame = { profile_intern_function(profile, &function) };
	location_id location = profile_add_location(profile, function.object, 0, false);

	profile_set_frames(profile, location, &frame, 1);
	return location;
}

static void add_sample(struct profile *profile, const location_id *stack, u32 depth,
		       enum thread_state state, u64 start_ms, u64 length_ms)
{
	struct bucket_key key = { state != STATE_RUNNING, 0,
				  profile_intern_stack(profile, stack, depth), NO_ID, state };
	struct profile_tick tick = { start_ms * NSEC_PER_MSEC, length_ms * NSEC_PER_MSEC };

	tick.bucket = profile_add_samples(profile, &key, 1, tick.weight);
	vec_push(&profile->timeline, tick);
	profile->sources.data->last_time = tick.time;
}

/* main runs for 10 ms, is blocked for 60, and waits for a CPU for 30. */
static int set_up(void **state)
{
	struct fixture *fixture = *state = NEW(struct fixture);
	struct profile *profile = &fixture->profile;
	location_id stack[] = { add_function(profile, "schedule", CODE_KERNEL),
				add_function(profile, "main", CODE_USER) };

	vec_push(&profile->sources, (struct profile_source){ 0 });
	profile_intern_thread(profile, &(struct profile_thread){ 1, 1 });
	profile_intern_event(profile, &(struct profile_event){ profile_intern(profile, "cpu-clock"),
							       UNIT_NANOSECONDS, true });
	profile_intern_event(profile,
			     &(struct profile_event){ profile_intern(profile, OFF_CPU_EVENT_NAME),
						      UNIT_NANOSECONDS, true, true });
	add_sample(profile, stack + 1, 1, STATE_RUNNING, 1000, 10);
	add_sample(profile, stack, 2, STATE_BLOCKED, 1010, 60);
	add_sample(profile, stack, 2, STATE_RUNNABLE, 1070, 30);
	assert_ok(view_init(&fixture->view, profile, EVENT_WALL, NULL));
	fixture->out = output_to_memory();
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct fixture *fixture = *state;

	output_deinit(&fixture->out);
	view_deinit(&fixture->view);
	profile_deinit(&fixture->profile);
	return 0;
}

static const char *find(const char *text, const char *part)
{
	const char *found = strstr(text, part);

	if (!found)
		fail_msg("'%s' is not in: %s", part, text);
	return found + strlen(part);
}

/* The strongest of 'r', 'g' and 'b' in the frame with @tooltip, and the sum of the three. */
static char hue_of(const char *svg, const char *tooltip, unsigned long *lightness)
{
	unsigned long colour = strtoul(find(find(svg, tooltip), "fill=\"#"), NULL, 16);
	unsigned long red = colour >> 16, green = colour >> 8 & 0xff, blue = colour & 0xff;

	*lightness = red + green + blue;
	return (char)(red > MAX(green, blue) ? 'r' : green > blue ? 'g' : 'b');
}

static void each_state_has_its_colour_and_its_legend(void **state)
{
	struct fixture *fixture = *state;
	unsigned long user, kernel;
	const char *svg;

	flamegraph_write(&fixture->out, &fixture->view,
			 &(struct flamegraph_options){ .width = 1200 });
	svg = output_text(&fixture->out);
	assert_int_equal(hue_of(svg, "main (1 samples, 10.00%)\n10.00 ms running", &user), 'r');
	assert_int_equal(hue_of(svg, "main (1 samples, 30.00%)\n30.00 ms waiting", &user), 'g');
	assert_int_equal(hue_of(svg, "main (1 samples, 60.00%)\n60.00 ms blocked", &user), 'b');
	assert_int_equal(hue_of(svg, "schedule (1 samples, 60.00%)", &kernel), 'b');
	assert_true(kernel < user);
	find(find(find(find(svg, "id=\"legend\""), "running"), "blocked"), "waiting for a CPU");
}

static const char *export(struct fixture *fixture, export_writer *write)
{
	fixture->out.len = 0;
	write(&fixture->out, &fixture->view, &(struct notes){ 0 });
	return output_text(&fixture->out);
}

static void exports_keep_the_states_and_times_of_waits(void **state)
{
	const char *text = export(*state, export_json);

	find(text, "\"state\":\"blocked\",\"samples\":1,\"weight\":60000000");
	find(text, "[[0,0,10000000],[1,10000000,60000000],[2,70000000,30000000]]");
	text = export(*state, export_speedscope);
	find(text, "{\"name\":\"[blocked]\"},{\"name\":\"[waiting for a CPU]\"}]");
	find(text, "\"samples\":[[0],[0,1,2],[0,1,3]]");
	text = export(*state, export_firefox);
	find(text, "\"time\":[0,10,70],\"weightType\":\"tracing-ms\",\"weight\":[10,60,30]");
	find(text, "\"category\":[1,2,4,5]");
}

static void json_has_its_commas_and_exact_fractions(UNUSED void **state)
{
	CLEANUP(output_deinit) struct output out = output_to_memory();
	struct json json = { &out };

	json_open_object(&json, NULL);
	json_open_array(&json, "empty");
	json_close_array(&json);
	json_open_array(&json, "numbers");
	json_millionths(&json, NULL, 0);
	json_millionths(&json, NULL, 1);
	json_millionths(&json, NULL, 12050000);
	json_optional(&json, NULL, -1);
	json_close_array(&json);
	json_close_object(&json);
	assert_string_equal(output_text(&out),
			    "{\"empty\":[],\"numbers\":[0,0.000001,12.05,null]}");
}

static void gzip_keeps_data_of_any_size(UNUSED void **state)
{
	static const size_t sizes[] = { 0, 1, 64 * KIB - 1, 64 * KIB, 64 * KIB + 1, MIB };
	u64 seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		CLEANUP(output_deinit) struct output plain = output_to_memory();
		CLEANUP(output_deinit) struct output packed = output_to_memory();
		AUTO_FREE u8 *unpacked = NEW_ARRAY(u8, sizes[i] + 1);
		z_stream stream = { .next_out = unpacked, .avail_out = sizes[i] + 1 };

		while (plain.len < sizes[i])
			output_char(&plain, (char)test_random(&seed));
		gzip_write(&packed, &plain);
		stream.next_in = (u8 *)packed.data;
		stream.avail_in = packed.len;
		assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
		assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
		assert_int_equal(stream.total_out, sizes[i]);
		assert_memory_equal(unpacked, output_text(&plain), sizes[i]);
		inflateEnd(&stream);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(each_state_has_its_colour_and_its_legend, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(exports_keep_the_states_and_times_of_waits, set_up,
						tear_down),
		cmocka_unit_test(json_has_its_commas_and_exact_fractions),
		cmocka_unit_test(gzip_keeps_data_of_any_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
