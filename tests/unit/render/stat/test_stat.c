/* What needs hardware counters: scaling, and the figures derived from two events. */
#include "unit.h"

#include <sprof/collect/counters.h>
#include <sprof/render/stat.h>

static void add_run(struct stat_row *row, struct counter_reading reading)
{
	row->is_supported = true;
	stat_series_add(&row->count, counter_reading_scaled(&reading));
	stat_series_add(&row->enabled_ns, (double)reading.enabled_ns);
	stat_series_add(&row->running_ns, (double)reading.running_ns);
}

static void assert_renders(struct stat_table *table, struct stat_style style, const char *expected)
{
	CLEANUP(output_deinit) struct output out = output_to_memory();

	stat_render(&out, &style, table);
	vec_deinit(&table->rows);
	assert_string_equal(output_text(&out), expected);
}

static void multiplexed_counts_are_scaled(UNUSED void **state)
{
	static const struct counter_reading readings[] = {
		{ 1000000000, 1000, 1000 }, { 1500000000, 1000, 500 }, { 1500000000, 1000, 250 },
		{ 2000000, 1000, 1000 },    { 50000, 1000, 1000 },
	};
	CLEANUP(event_list_deinit) struct event_list list = { .sysfs = "/nonexistent" };
	struct stat_table table = { "'x'" };

	assert_ok(event_list_parse(&list, "task-clock,cycles,instructions,branches,branch-misses"));
	stat_series_add(&table.elapsed_ns, 2e9);
	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		vec_push(&table.rows, (struct stat_row){ &list.events.data[i] });
		add_run(&vec_last(&table.rows), readings[i]);
	}
	assert_renders(
		&table, (struct stat_style){ .thousands = "," },
		"\n Performance counter stats for 'x':\n\n"
		"          1,000.00 msec task-clock                       #    0.500 CPUs utilized\n"
		"     3,000,000,000      cycles                           #    3.000 GHz                      (50.00%)\n"
		"     6,000,000,000      instructions                     #    2.00  insn per cycle           (25.00%)\n"
		"         2,000,000      branches                         #    2.000 M/sec\n"
		"            50,000      branch-misses                    #    2.50% of all branches\n"
		"\n       2.000000000 seconds time elapsed\n\n");
}

static void runs_give_a_mean_and_its_standard_error(UNUSED void **state)
{
	CLEANUP(event_list_deinit) struct event_list list = { .sysfs = "/nonexistent" };
	struct stat_table table = { "'x'" };

	assert_ok(event_list_parse(&list, "faults"));
	vec_push(&table.rows, (struct stat_row){ list.events.data });
	for (u64 count = 90; count <= 110; count += 20) {
		stat_series_add(&table.elapsed_ns, 1e9);
		add_run(table.rows.data, (struct counter_reading){ count, 7, 7 });
	}
	assert_renders(&table, (struct stat_style){ .separator = ";" },
		       "100;;faults;10.00%;7;100.00;;\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(multiplexed_counts_are_scaled),
		cmocka_unit_test(runs_give_a_mean_and_its_standard_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
