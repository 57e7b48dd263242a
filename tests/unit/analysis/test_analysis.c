/* Histograms, trees and groups of random profiles, against answers worked out the slow way. */
#include "unit.h"

#include <sprof/analysis/chains.h>
#include <sprof/analysis/diff.h>
#include <sprof/analysis/quality.h>
#include <sprof/analysis/tree.h>
#include <sprof/base/limits.h>
#include <sprof/render/report.h>

#define FUNCTIONS 6
#define THREADS 3
#define MAX_DEPTH 9
#define SEEDS 40

static void tree_expand_all(struct tree *tree, u64 min_weight)
{
	for (node_id id = 0; id < tree->nodes.len; id++)
		tree_expand(tree, id, min_weight);
}

/* Function, frame and location N are one and the same, and named "fN". Thread N is "tN". */
static void start_profile(struct profile *profile, u32 functions)
{
	struct profile_object object = { .name = profile_intern(profile, "program") };
	struct profile_event event = { profile_intern(profile, "cpu-clock"), UNIT_NANOSECONDS,
				       true };

	vec_push(&profile->sources, (struct profile_source){ 0 });
	profile_intern_event(profile, &event);
	profile_intern_object(profile, &object);
	for (u32 i = 0; i < functions; i++) {
		AUTO_FREE char *name = string_format("f%u", i);
		struct profile_function function = { i * 16ULL, 16, 0,
						     profile_intern(profile, name) };
		struct profile_frame frame = { profile_intern_function(profile, &function) };

		profile_set_frames(profile, profile_add_location(profile, 0, function.start, false),
				   &frame, 1);
	}
	for (s32 i = 0; i < THREADS; i++) {
		AUTO_FREE char *comm = string_format("t%d", i);

		profile_intern_thread(profile, &(struct profile_thread){
						       1, i + 1, profile_intern(profile, comm) });
	}
}

static u32 add_stack(struct profile *profile, thread_id thread, const location_id *leaf_first,
		     u32 depth, u64 samples, u64 weight)
{
	struct bucket_key key = { 0, thread, profile_intern_stack(profile, leaf_first, depth),
				  NO_ID };

	return profile_add_samples(profile, &key, samples, weight);
}

static void make_random(struct profile *profile, struct view *view, u64 seed)
{
	start_profile(profile, FUNCTIONS);
	for (int i = 0; i < 200; i++) {
		location_id stack[MAX_DEPTH];
		u32 depth = 1 + test_random(&seed) % MAX_DEPTH;

		for (u32 at = 0; at < depth; at++)
			stack[at] = test_random(&seed) % (1 + test_random(&seed) % FUNCTIONS);
		add_stack(profile, test_random(&seed) % THREADS, stack, depth, 1,
			  1 + test_random(&seed) % 1000);
	}
	assert_ok(view_init(view, profile, 0, NULL));
}

/* Sets @chain to what @row attaches to the entry of @function. Returns its length. */
static u32 attached(const struct view *view, const struct view_row *row, function_id function,
		    enum chain_order order, u32 *chain)
{
	u32 depth, length = 0;
	const location_id *stack = view_row_locations(view, row, &depth);

	for (u32 i = 0; i < depth; i++) {
		location_id next = stack[order == ORDER_CALLER ? depth - 1 - i : i];

		if (length || next == function || stack[0] == function)
			chain[length++] = next;
	}
	return length;
}

static void check_node(const struct tree *tree, node_id id, const struct histogram *histogram,
		       const struct histogram_entry *entry)
{
	const struct tree_node *node = &tree->nodes.data[id];
	u64 weight = 0, self = 0, samples = 0;
	u32 path[MAX_DEPTH], chain[MAX_DEPTH];

	for (const struct tree_node *at = node; at->depth; at = &tree->nodes.data[at->parent])
		path[at->depth - 1] = at->frame;
	vec_for_each(row, &histogram->view->rows) {
		u32 length = attached(histogram->view, row, histogram_function(histogram, entry),
				      histogram->options.order, chain);

		if (row->key.thread != histogram_thread(histogram, entry) || !length ||
		    length < node->depth || memcmp(path, chain, node->depth * sizeof(u32)) != 0)
			continue;
		weight += row->weight;
		samples += row->samples;
		self += length == node->depth ? row->weight : 0;
	}
	assert_int_equal(node->weight, weight);
	assert_int_equal(node->samples, samples);
	assert_int_equal(node->self_weight, self);
}

static void entries_and_their_trees_match_the_definition(void **state)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		struct histogram_options options = { SORT_KEYS_DEFAULT, true, true, seed % 2 };
		CLEANUP(profile_deinit) struct profile profile = { 0 };
		CLEANUP(view_deinit) struct view view = { 0 };
		CLEANUP(histogram_deinit) struct histogram histogram = { 0 };
		CLEANUP(tree_deinit) struct tree tree = { 0 };
		u64 self = 0, previous = UINT64_MAX;

		make_random(&profile, &view, seed);
		histogram_init(&histogram, &view, &options);
		tree_init_entries(&tree, &histogram, false, 0);
		vec_for_each(entry, &histogram.entries) {
			node_id root = tree_add_entry(&tree, entry);

			tree_expand_all(&tree, seed % 3 * 1000);
			for (node_id id = root; id < tree.nodes.len; id++)
				check_node(&tree, id, &histogram, entry);
			assert_true(entry->children <= previous);
			previous = entry->children;
			self += entry->self;
		}
		assert_int_equal(self, view.weight);
	}
}

static void a_merged_tree_keeps_all_weight_and_sorts_by_name(void **state)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		CLEANUP(profile_deinit) struct profile profile = { 0 };
		CLEANUP(view_deinit) struct view view = { 0 };
		CLEANUP(tree_deinit) struct tree tree = { 0 };
		size_t endings = 0;

		make_random(&profile, &view, seed);
		tree_init_merged(&tree, &view, &(struct merge_options){ seed % 2, true });
		tree_expand_all(&tree, 0);
		vec_for_each(node, &tree.nodes) {
			u64 weight = node->self_weight;
			const char *previous = "";

			for (u32 i = 0; i < node->child_count; i++) {
				const struct tree_node *child =
					&tree.nodes.data[node->first_child + i];

				assert_true(strcmp(previous, profile_text(&profile, child->name)) <
					    0);
				previous = profile_text(&profile, child->name);
				weight += child->weight;
			}
			assert_int_equal(weight, node->weight);
			endings += node->self_samples > 0;
		}
		assert_int_equal(endings, view.rows.len);
	}
}

static int compare_groups(const u32 *frames, const struct chain_group *a,
			  const struct chain_group *b)
{
	for (u32 i = 0; i < MIN(a->length, b->length); i++)
		if (frames[a->start + i] != frames[b->start + i])
			return COMPARE(frames[a->start + i], frames[b->start + i]);
	return COMPARE(a->length, b->length);
}

static void groups_are_distinct_and_in_order_at_every_key_width(void **state)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		CLEANUP(profile_deinit) struct profile profile = { 0 };
		CLEANUP(view_deinit) struct view view = { 0 };
		CLEANUP(chains_deinit) struct chains chains = { 0 };
		AUTO_VEC chain_group_vec groups = { 0 };
		u64 weight = 0;

		make_random(&profile, &view, seed);
		chains_init(&chains, &view, &(struct chain_shape){ ORDER_CALLER });
		vec_for_each(frame, &chains.frames)
			++*frame;
		chains_group(&chains, &view, (u32)FUNCTIONS << seed % 30, 1 + seed % 11, &groups);
		vec_for_each(group, &groups) {
			weight += group->weight;
			if (group != groups.data)
				assert_true(compare_groups(chains.frames.data, group - 1, group) <
					    0);
		}
		assert_int_equal(weight, view.weight);
	}
}

static void the_deepest_recursion_is_reported_whole(void **state)
{
	struct histogram_options shape = { { { SORT_COMM }, 1 }, true, true, ORDER_CALLER };
	AUTO_FREE location_id *stack = NEW_ARRAY(location_id, LIMIT_STACK_DEPTH);
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	CLEANUP(view_deinit) struct view view = { 0 };
	CLEANUP(histogram_deinit) struct histogram histogram = { 0 };

	start_profile(&profile, 1);
	add_stack(&profile, 0, stack, LIMIT_STACK_DEPTH, 1, 1);
	assert_ok(view_init(&view, &profile, 0, NULL));
	histogram_init(&histogram, &view, &shape);
	for (enum chain_mode mode = CHAIN_GRAPH; mode < CHAIN_NONE; mode++) {
		CLEANUP(output_deinit) struct output out = output_to_memory();
		size_t frames = 0;

		report_write_table(&histogram, &(struct report_options){ { mode }, .quiet = true },
				   NULL, 0, &out);
		for (size_t i = 0; i < out.len; i++)
			frames += out.data[i] == 'f';
		assert_int_equal(frames, LIMIT_STACK_DEPTH);
	}
}

static u64 samples_in(const struct profile *profile, const char *time)
{
	CLEANUP(view_deinit) struct view view = { 0 };

	assert_ok(view_init(&view, profile, 0, &(struct filter){ .time = time }));
	assert_int_equal(view.timeline.len, view.samples);
	return view.samples;
}

static void slices_of_time_share_no_sample(void **state)
{
	static const char *const malformed[] = {
		"",	   "2,1",	    "x",
		"1,2,3",   "10%/11",	    "10%/0",
		"50%-20%", "1.0000000001,", "99999999999999999999,"
	};
	CLEANUP(profile_deinit) struct profile profile = { 0 };

	start_profile(&profile, 1);
	for (u64 second = 100; second <= 200; second++)
		vec_push(&profile.timeline,
			 (struct profile_tick){
				 second * NSEC_PER_SEC, 1,
				 add_stack(&profile, 0, &(location_id){ 0 }, 1, 1, 1) });
	profile.sources.data->first_time = 100 * NSEC_PER_SEC;
	profile.sources.data->last_time = 200 * NSEC_PER_SEC;
	assert_int_equal(samples_in(&profile, "10%/1"), 10);
	assert_int_equal(samples_in(&profile, "10%/10"), 11);
	assert_int_equal(samples_in(&profile, "0%-10%,30%-50%"), 30);
	assert_int_equal(samples_in(&profile, "110,112"), 3);
	assert_int_equal(samples_in(&profile, "110.000000001,112 199,"), 4);
	assert_int_equal(samples_in(&profile, ",100"), 1);
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_fails(filter_check(&(struct filter){ .time = malformed[i] }), "--time");
}

static void a_cgroup_stands_for_those_below_it(void **state)
{
	static const char *const paths[THREADS] = { "/web", "/web/api", "/website" };
	static const struct {
		const char *list;
		u64 weight;
	} cases[] = {
		{ "/web", 3 }, { "web", 3 }, { "/web/api,/website", 6 }, { "/", 7 }, { "api", 0 }
	};
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	CLEANUP(view_deinit) struct view refused = { 0 };

	start_profile(&profile, 1);
	for (thread_id i = 0; i < THREADS; i++)
		add_stack(&profile, i, &(location_id){ 0 }, 1, 1, 1ULL << i);
	assert_fails(view_init(&refused, &profile, 0, &(struct filter){ .cgroups = "/" }),
		     "cgroups");
	for (thread_id i = 0; i < THREADS; i++)
		profile.threads.data[i].cgroup = profile_intern(&profile, paths[i]);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(view_deinit) struct view view = { 0 };

		assert_ok(view_init(&view, &profile, 0,
				    &(struct filter){ .cgroups = cases[i].list }));
		assert_int_equal(view.weight, cases[i].weight);
		assert_int_equal(view.whole_weight, 7);
	}
}

static void wall_time_adds_waits_to_cycles_at_their_rate(void **state)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	CLEANUP(view_deinit) struct view view = { 0 };
	CLEANUP(tree_deinit) struct tree tree = { 0 };
	struct bucket_key wait = { 1, 0, 0, NO_ID, STATE_BLOCKED };

	start_profile(&profile, 1);
	profile.events.data[0] =
		(struct profile_event){ profile_intern(&profile, "cycles:P"), .frequency = 1000 };
	add_stack(&profile, 0, &(location_id){ 0 }, 1, 3, 123456789);
	assert_fails(view_init(&view, &profile, EVENT_WALL, NULL), "no waiting time");
	profile_intern_event(&profile,
			     &(struct profile_event){ profile_intern(&profile, OFF_CPU_EVENT_NAME),
						      UNIT_NANOSECONDS, .is_off_cpu = true });
	profile_add_samples(&profile, &wait, 1, 7 * NSEC_PER_MSEC);
	assert_ok(view_init(&view, &profile, EVENT_WALL, NULL));
	assert_int_equal(view.weight, 10 * NSEC_PER_MSEC);
	tree_init_merged(&tree, &view, &(struct merge_options){ 0 });
	tree_expand_all(&tree, 0);
	assert_int_equal(tree.nodes.len, 3);
	assert_int_equal(tree.nodes.data[2].state, STATE_BLOCKED);
	assert_int_equal(tree.nodes.data[2].weight, 7 * NSEC_PER_MSEC);
}

static void assert_note(struct quality_facts facts, const char *text)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };

	quality_describe(&facts, &notes);
	assert_int_equal(notes.list.len, text != NULL);
	if (text) {
		assert_non_null(strstr(notes.list.data[0]->message, text));
		assert_non_null(notes.list.data[0]->remedy);
	}
}

static void gaps_are_noted_only_when_they_matter(void **state)
{
	const u64 second = NSEC_PER_SEC;
	struct unnamed_code code = { "libfoo.so", CODE_USER, 250 };

	assert_note((struct quality_facts){ 0 }, NULL);
	assert_note((struct quality_facts){ 10000, 9, second, { 1, 1, 1, second + 1 } }, NULL);
	assert_note((struct quality_facts){ 900, .recorded.lost_samples = 100 },
		    "10.0% of the samples (100) were lost");
	assert_note((struct quality_facts){ 1000, 0, second, { .throttled_ns = second } },
		    "throttled sampling for 50.0%");
	assert_note((struct quality_facts){ 1000, .recorded.throttle_count = 50 }, "50 times");
	assert_note((struct quality_facts){ 1000, 300 }, "30.0% of the stacks are truncated");
	assert_note((struct quality_facts){ 1000, 0, second, { .target_cpu_ns = 4 * second } },
		    "75% of the CPU time (3.00 s) went");
	assert_note(
		(struct quality_facts){ 1000, 0, second, { 0, 0, 0, 2 * second, second, true } },
		"in the kernel");
	assert_note((struct quality_facts){ 1000, .unnamed = { &code, 1 } },
		    "25.0% of the samples are in unnamed code of libfoo.so");
}

static void threads_are_blamed_only_if_enough_of_them_ended(void **state)
{
	struct quality_facts facts = {
		1000, 0, NSEC_PER_SEC, { .target_cpu_ns = 4 * NSEC_PER_SEC }
	};
	CLEANUP(notes_deinit) struct notes few = { 0 };
	CLEANUP(notes_deinit) struct notes many = { 0 };

	facts.recorded.setup.flags = SETUP_KNOWN;
	facts.recorded.ended_periods_ns = NSEC_PER_MSEC;
	quality_describe(&facts, &few);
	assert_string_equal(few.list.data[0]->remedy, "the recording does not say why");
	facts.recorded.ended_periods_ns = 3 * NSEC_PER_SEC;
	quality_describe(&facts, &many);
	assert_non_null(strstr(many.list.data[0]->remedy, "escape: record as root, or"));
}

/* Draws @samples samples over many functions, of which the first few are hot. */
static void make_run(struct profile *profile, struct view *view, u64 *seed, u32 samples, u64 period)
{
	enum {
		MANY = 300
	};

	start_profile(profile, MANY);
	for (u32 i = 0; i < samples; i++) {
		location_id leaf = test_random(seed) % (1 + test_random(seed) % MANY);

		add_stack(profile, 0, &leaf, 1, 1, period);
	}
	assert_ok(view_init(view, profile, 0, NULL));
}

static void sampling_noise_rarely_fails_the_strictest_gate(void **state)
{
	enum {
		RUNS = 100,
		SAMPLES = 4000
	};
	u64 seed = 1, alarms = 0;

	for (u32 run = 0; run < RUNS; run++) {
		CLEANUP(profile_deinit) struct profile first = { 0 };
		CLEANUP(profile_deinit) struct profile second = { 0 };
		CLEANUP(view_deinit) struct view before = { 0 };
		CLEANUP(view_deinit) struct view after = { 0 };
		CLEANUP(diff_deinit) struct diff diff = { 0 };
		u32 slower = run % 3 == 1 ? 4 : 1, faster = run % 3 == 2 ? 4 : 1;

		make_run(&first, &before, &seed, SAMPLES / slower, 1000ULL * slower);
		make_run(&second, &after, &seed, SAMPLES / faster, 1000ULL * faster);
		assert_ok(diff_init(&diff, &before, &after,
				    &(struct diff_options){ .has_gate = true }));
		alarms += diff.failures > 0;
	}
	assert_in_range(alarms, 0, RUNS / 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(entries_and_their_trees_match_the_definition),
		cmocka_unit_test(a_merged_tree_keeps_all_weight_and_sorts_by_name),
		cmocka_unit_test(groups_are_distinct_and_in_order_at_every_key_width),
		cmocka_unit_test(the_deepest_recursion_is_reported_whole),
		cmocka_unit_test(slices_of_time_share_no_sample),
		cmocka_unit_test(a_cgroup_stands_for_those_below_it),
		cmocka_unit_test(wall_time_adds_waits_to_cycles_at_their_rate),
		cmocka_unit_test(gaps_are_noted_only_when_they_matter),
		cmocka_unit_test(threads_are_blamed_only_if_enough_of_them_ended),
		cmocka_unit_test(sampling_noise_rarely_fails_the_strictest_gate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
