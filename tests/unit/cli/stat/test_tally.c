/* How stat adds up counts on machines that the tests cannot run on: large, and hybrid. */
#include "../../event/fake_sysfs.h"
#include "unit.h"

#include "cli/stat/tally.h"

#define CPUS 8U

static void write_cpu_file(const char *root, u32 cpu, const char *name, u32 value)
{
	AUTO_FREE char *path = string_format("devices/system/cpu/cpu%u/%s", cpu, name);
	AUTO_FREE char *text = string_format("%u", value);

	fake_sysfs_write(root, path, text);
}

/* Two sockets of two cores, numbered 2 and 10, with two threads each. CPUs alternate by socket. */
static void add_topology(const char *root)
{
	for (u32 cpu = 0; cpu < CPUS; cpu++) {
		write_cpu_file(root, cpu, "topology/physical_package_id", cpu % 2);
		write_cpu_file(root, cpu, "topology/core_id", cpu & 2 ? 2 : 10);
		write_cpu_file(root, cpu, cpu % 2 ? "node1" : "node0", 0);
		write_cpu_file(root, cpu, "cache/index0/level", 2);
		write_cpu_file(root, cpu, "cache/index0/shared_cpu_list", cpu % 4);
		write_cpu_file(root, cpu, "cache/index1/level", 3);
		write_cpu_file(root, cpu, "cache/index1/shared_cpu_list", cpu % 2);
	}
}

static void add_hybrid_pmus(const char *root)
{
	fake_sysfs_write(root, "bus/event_source/devices/cpu_core/type", "4");
	fake_sysfs_write(root, "bus/event_source/devices/cpu_core/cpus", "0-3");
	fake_sysfs_write(root, "bus/event_source/devices/cpu_atom/type", "10");
	fake_sysfs_write(root, "bus/event_source/devices/cpu_atom/cpus", "4-7");
}

static void add_counter(struct counters *counters, const struct event_spec *event, s32 cpu,
			struct counter_reading reading)
{
	vec_push(&counters->list, (struct counter){ event, .cpu = cpu, .tid = -1, .cgroup = -1,
						    .is_supported = true, .total = reading });
}

/* Each row is "place/CPUs name=count". */
static void assert_rows(struct tally tally, const struct counters *counters, const char *expected)
{
	CLEANUP(output_deinit) struct output out = output_to_memory();
	struct stat_table table;

	assert_ok(tally_prepare(&tally, counters));
	tally_add(&tally, counters, true);
	table = tally_arrange(&tally);
	vec_for_each(row, &table.rows) {
		if (row->place)
			output_format(&out, "%s/%u ", row->place, row->cpu_count);
		output_format(&out, "%s=%.0f;", row->name ?: row->event->name, row->count.mean);
	}
	vec_deinit(&table.rows);
	tally_deinit(&tally);
	assert_string_equal(output_text(&out), expected);
}

static void cpus_add_up_by_their_place(void **state)
{
	static const struct {
		enum place_kind kind;
		u32 level;
		const char *rows;
	} cases[] = {
		{ PLACE_SOCKET, 0, "S0/4 cs=85;S1/4 cs=170;" },
		{ PLACE_DIE, 0, "S0-D0/4 cs=85;S1-D0/4 cs=170;" },
		{ PLACE_NODE, 0, "N0/4 cs=85;N1/4 cs=170;" },
		{ PLACE_CORE, 0,
		  "S0-D0-C2/2 cs=68;S0-D0-C10/2 cs=17;S1-D0-C2/2 cs=136;S1-D0-C10/2 cs=34;" },
		{ PLACE_CACHE, 0, "S0-D0-L3-ID0/4 cs=85;S1-D0-L3-ID1/4 cs=170;" },
		{ PLACE_CACHE, 2,
		  "S0-D0-L2-ID0/2 cs=17;S0-D0-L2-ID2/2 cs=68;S1-D0-L2-ID1/2 cs=34;S1-D0-L2-ID3/2 cs=136;" },
	};
	CLEANUP(event_list_deinit) struct event_list list = { .sysfs = *state };
	CLEANUP(counters_close) struct counters counters = { 0 };
	const struct target target = { TARGET_CPUS };
	char *name = NULL;

	add_topology(*state);
	assert_ok(event_list_parse(&list, "cs"));
	for (u32 cpu = 0; cpu < CPUS; cpu++)
		add_counter(&counters, list.events.data, (s32)cpu,
			    (struct counter_reading){ 1U << cpu, 1, 1 });
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_rows((struct tally){ &(struct tally_options){ cases[i].level }, &list,
					    &target, cases[i].kind },
			    &counters, cases[i].rows);
	assert_fails(topology_place_name(*state, 0, PLACE_CLUSTER, 0, &name), "cluster_id");
	assert_fails(topology_place_name(*state, 0, PLACE_CACHE, 4, &name), "no such cache");
}

static void types_of_core_merge_without_being_scaled_twice(void **state)
{
	CLEANUP(event_list_deinit) struct event_list list = { .sysfs = *state };
	CLEANUP(counters_close) struct counters counters = { 0 };
	struct tally_options options = { .scale = true };
	struct target target = { TARGET_COMMAND };
	const struct tally tally = { &options, &list, &target };

	add_hybrid_pmus(*state);
	assert_ok(event_list_parse(&list, "cycles:u,cycles:u"));
	/* The task spent a quarter of its time on one type, and the rest on the other. */
	for (u64 i = 0; i < list.events.len; i++)
		add_counter(&counters, &list.events.data[i], -1,
			    (struct counter_reading){ i % 2 ? 600 : 100, 4, i % 2 ? 3 : 1 });
	assert_rows(
		tally, &counters,
		"cpu_atom/cycles/u=400;cpu_core/cycles/u=800;cpu_atom/cycles/u=400;cpu_core/cycles/u=800;");
	options.merges_cores = true;
	assert_rows(tally, &counters, "cycles:u=700;cycles:u=700;");
	/* On whole CPUs, those times mean that each was multiplexed. */
	target.kind = TARGET_CPUS;
	assert_rows(tally, &counters, "cycles:u=1200;cycles:u=1200;");
}

static void one_type_of_core_is_kept_with_its_groups(void **state)
{
	CLEANUP(event_list_deinit) struct event_list list = { .sysfs = *state };

	add_hybrid_pmus(*state);
	assert_ok(event_list_parse(&list, "cs,{faults,cycles}"));
	assert_fails(event_list_keep_pmu(&list, PMUS_OF_CORES, "big"), "called 'big'");
	assert_ok(event_list_keep_pmu(&list, PMUS_OF_CORES, "core"));
	assert_int_equal(list.events.len, 3);
	assert_string_equal(list.events.data[2].name, "cpu_core/cycles/");
	assert_int_equal(list.events.data[2].leader, 1);
}

static void the_pmus_of_devices_are_merged_or_chosen(void **state)
{
	static const char *const files[][2] = {
		{ "type", "20" },
		{ "cpumask", "0" },
		{ "format/event", "config:0-7" },
		{ "events/reads", "event=4" },
	};
	CLEANUP(event_list_deinit) struct event_list list = { .sysfs = *state };
	CLEANUP(counters_close) struct counters counters = { 0 };
	const struct target target = { TARGET_CPUS };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(files); i++) {
		AUTO_FREE char *path = string_format("bus/event_source/devices/uncore_imc_%zu/%s",
						     i % 2, files[i / 2][0]);

		fake_sysfs_write(*state, path, files[i / 2][1]);
	}
	assert_ok(event_list_parse(&list, "reads"));
	vec_for_each(event, &list.events)
		add_counter(&counters, event, -1, (struct counter_reading){ 5, 1, 1 });
	assert_rows((struct tally){ &(struct tally_options){ 0 }, &list, &target }, &counters,
		    "reads=10;");
	assert_ok(event_list_keep_pmu(&list, PMUS_OF_DEVICES, "uncore_imc_1"));
	assert_int_equal(list.events.len, 1);
	assert_string_equal(list.events.data[0].name, "uncore_imc_1/reads/");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_in_sysfs(cpus_add_up_by_their_place),
		cmocka_unit_test_in_sysfs(types_of_core_merge_without_being_scaled_twice),
		cmocka_unit_test_in_sysfs(one_type_of_core_is_kept_with_its_groups),
		cmocka_unit_test_in_sysfs(the_pmus_of_devices_are_merged_or_chosen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
