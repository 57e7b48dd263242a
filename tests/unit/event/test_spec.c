#include "fake_sysfs.h"
#include "unit.h"

#include <sprof/base/output.h>
#include <sprof/event/catalog.h>
#include <sprof/event/spec.h>

#include <linux/hw_breakpoint.h>

#define LIST(name) CLEANUP(event_list_deinit) struct event_list name = { .sysfs = *state }
#define EVENT(index) (list.events.data[index])

static void pmu_file(void **state, const char *path, const char *text)
{
	AUTO_FREE char *full = string_format("bus/event_source/devices/%s", path);

	fake_sysfs_write(*state, full, text);
}

static void add_plain_cpu(void **state)
{
	pmu_file(state, "cpu/type", "4");
	pmu_file(state, "cpu/format/event", "config:0-7,32-35");
	pmu_file(state, "cpu/format/umask", "config:8-15");
	pmu_file(state, "cpu/format/inv", "config:23");
	pmu_file(state, "cpu/format/ldlat", "config1:0-15");
	pmu_file(state, "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
	pmu_file(state, "cpu/events/open-ended", "event=0x1,umask=?");
}

static void add_intel_hybrid(void **state)
{
	pmu_file(state, "cpu_core/type", "4");
	pmu_file(state, "cpu_core/cpus", "0-3");
	pmu_file(state, "cpu_atom/type", "10");
	pmu_file(state, "cpu_atom/cpus", "4-5");
}

/* Each event is "name type:config", then "@first-last" CPU, then "^leader" in a group. */
static void assert_events(const struct event_list *list, const char *expected)
{
	CLEANUP(output_deinit) struct output out = output_to_memory();

	for (size_t i = 0; i < list->events.len; i++) {
		const struct event_spec *event = &list->events.data[i];

		output_format(&out, "%s%s %u:%llx", i ? "; " : "", event->name, event->attr.type,
			      event->attr.config);
		if (event->cpus.len)
			output_format(&out, "@%u-%u", event->cpus.data[0], vec_last(&event->cpus));
		if (event->leader != i)
			output_format(&out, "^%u", event->leader);
	}
	assert_string_equal(output_text(&out), expected);
}

static void assert_parses(void **state, const char *text, const char *expected)
{
	LIST(list);

	assert_ok(event_list_parse(&list, text));
	assert_events(&list, expected);
}

static void generic_and_raw_events(void **state)
{
	assert_parses(state, "cycles,cs, branch-misses:u,r1a8",
		      "cycles 0:0; cs 1:3; branch-misses:u 0:5; r1a8 4:1a8");
	assert_parses(state, "L1-dcache-load-misses,LLC-stores,dtlb-misses,branch-loads",
		      "L1-dcache-load-misses 3:10000; LLC-stores 3:102; dtlb-misses 3:10003; "
		      "branch-loads 3:5");
}

static void breakpoints(void **state)
{
	LIST(list);

	assert_ok(event_list_parse(&list, "mem:0x1000,mem:4096/8:w,cs,mem:0x20:rw/period=5/u"));
	assert_events(&list,
		      "mem:0x1000 5:0; mem:4096/8:w 5:0; cs 1:3; mem:0x20:rw/period=5/u 5:0");
	assert_int_equal(EVENT(0).attr.bp_type, HW_BREAKPOINT_RW);
	assert_int_equal(EVENT(0).attr.bp_len, 4);
	assert_int_equal(EVENT(1).attr.bp_addr, 0x1000);
	assert_int_equal(EVENT(1).attr.bp_type, HW_BREAKPOINT_W);
	assert_int_equal(EVENT(1).attr.bp_len, 8);
	assert_int_equal(EVENT(3).attr.sample_period, 5);
	assert_true(EVENT(3).attr.exclude_kernel);
}

static struct error *add_as_written(struct event_list *list, const char *text)
{
	event_list_add(list, string_copy(text));
	return NULL;
}

static void probes_keep_their_slashes_commas_and_braces(void **state)
{
	LIST(list);

	list.add_probe = add_as_written;
	assert_ok(event_list_parse(&list, "uprobe:/a:f<int, char>,cs,uprobe:/a:g::{{closure}},"
					  "uprobe:/a:operator<,{usdt:/a:b:c,cs},cs"));
	assert_events(&list, "uprobe:/a:f<int, char> 0:0; cs 1:3; uprobe:/a:g::{{closure}} 0:0; "
			     "uprobe:/a:operator< 0:0; usdt:/a:b:c 0:0; cs 1:3^4; cs 1:3");
}

static void modifiers_and_common_terms(void **state)
{
	LIST(list);

	assert_ok(event_list_parse(&list,
				   "cycles:upp,cycles:kP,faults/period=7,name=f/,cs/freq=9/G"));
	assert_true(EVENT(0).attr.exclude_kernel && EVENT(0).attr.exclude_hv);
	assert_true(!EVENT(0).attr.exclude_user && EVENT(0).has_privilege_levels);
	assert_true(EVENT(0).attr.precise_ip == 2 && !EVENT(0).wants_best_precision);
	assert_true(EVENT(1).attr.exclude_user && EVENT(1).wants_best_precision);
	assert_true(EVENT(2).attr.sample_period == 7 && !EVENT(2).attr.freq);
	assert_string_equal(EVENT(2).name, "f");
	assert_true(EVENT(3).attr.sample_freq == 9 && EVENT(3).attr.freq);
	assert_true(EVENT(3).attr.exclude_host && !EVENT(3).attr.exclude_guest);
}

static void pmu_terms_and_aliases(void **state)
{
	LIST(list);

	add_plain_cpu(state);
	assert_parses(state, "cpu/event=0x1c0,umask=2,inv/u,cpu/r3c/,cpu/instructions/",
		      "cpu/event=0x1c0,umask=2,inv/u 4:1008002c0; cpu/r3c/ 4:3c; "
		      "cpu/instructions/ 0:1");
	assert_parses(state, "mem-loads:p,cpu/open-ended,umask=3/",
		      "mem-loads:p 4:1cd; cpu/open-ended,umask=3/ 4:301");
	assert_ok(event_list_parse(&list, "cpu/mem-loads,ldlat=30/"));
	assert_int_equal(EVENT(0).attr.config1, 30);
}

static void uncore_pmus_match_without_their_numbers(void **state)
{
	LIST(list);

	pmu_file(state, "uncore_imc_0/type", "12");
	pmu_file(state, "uncore_imc_0/cpumask", "0,8");
	pmu_file(state, "uncore_imc_0/events/read", "config=4");
	pmu_file(state, "uncore_imc_0/events/read.scale", "0.5");
	pmu_file(state, "uncore_imc_0/events/read.unit", "MiB");
	pmu_file(state, "uncore_imc_1/type", "13");
	pmu_file(state, "uncore_imc_1/events/read", "config=5");
	assert_ok(event_list_parse(&list, "imc/read/"));
	assert_events(&list, "uncore_imc_0/read/ 12:4@0-8; uncore_imc_1/read/ 13:5");
	assert_true(EVENT(0).is_cpu_wide && EVENT(0).scale == 0.5);
	assert_string_equal(EVENT(0).unit, "MiB");
}

static void groups(void **state)
{
	LIST(list);

	assert_ok(event_list_parse(&list, "cs,{cycles:p,instructions,faults}:uD,dummy"));
	assert_events(&list, "cs 1:3; cycles:p 0:0; instructions 0:1^1; faults 1:2^1; dummy 1:9");
	assert_true(EVENT(1).attr.exclude_kernel && EVENT(2).attr.exclude_kernel);
	assert_true(EVENT(1).attr.pinned && !EVENT(2).attr.pinned);
	event_list_remove(&list, 1);
	event_list_remove(&list, 0);
	assert_events(&list, "instructions 0:1; faults 1:2^0; dummy 1:9");
}

static void default_on_one_type_of_core(void **state)
{
	LIST(list);

	pmu_file(state, "armv8_pmuv3/type", "8");
	pmu_file(state, "armv8_pmuv3/cpus", "0-7");
	event_list_add_default(&list);
	assert_events(&list, "cycles 0:0");
	assert_true(EVENT(0).is_default && EVENT(0).wants_best_precision);
}

static void intel_hybrid(void **state)
{
	LIST(list);

	add_intel_hybrid(state);
	event_list_add_default(&list);
	assert_events(&list, "cpu_atom/cycles/ 0:a00000000@4-5; cpu_core/cycles/ 0:400000000@0-3");
	assert_true(EVENT(0).is_default && EVENT(1).is_default);
	assert_parses(state, "cs,r3c:u,cpu_core/LLC-loads/",
		      "cs 1:3; cpu_atom/r3c/u 10:3c@4-5; cpu_core/r3c/u 4:3c@0-3; "
		      "cpu_core/LLC-loads/ 3:400000002@0-3");
	assert_parses(state, "{cs,cycles}",
		      "cs 1:3@4-5; cpu_atom/cycles/ 0:a00000000@4-5^0; "
		      "cs 1:3@0-3; cpu_core/cycles/ 0:400000000@0-3^2");
}

static void arm_big_little(void **state)
{
	LIST(list);

	pmu_file(state, "armv8_cortex_a53/type", "8");
	pmu_file(state, "armv8_cortex_a53/cpus", "0-3");
	pmu_file(state, "armv8_cortex_a53/format/event", "config:0-15");
	pmu_file(state, "armv8_cortex_a53/events/cpu_cycles", "event=0x0011");
	pmu_file(state, "armv8_cortex_a72/type", "9");
	pmu_file(state, "armv8_cortex_a72/cpus", "4-5");
	pmu_file(state, "armv8_cortex_a72/format/event", "config:0-15");
	pmu_file(state, "armv8_cortex_a72/events/cpu_cycles", "event=0x0011");
	event_list_add_default(&list);
	assert_events(&list,
		      "armv8_cortex_a53/cycles/ 8:11@0-3; armv8_cortex_a72/cycles/ 9:11@4-5");
}

static void tracepoints_and_filters(void **state)
{
	LIST(list);

	assert_fails(event_list_parse(&list, "sched:sched_switch"), "not mounted");
	fake_sysfs_add_tracefs(*state);
	assert_ok(event_list_parse(&list, "irq:divide:k,cs"));
	assert_fails(event_list_set_filter(&list, "pid > 0"), "only tracepoints");
	assert_ok(event_list_parse(&list, "sched:*"));
	assert_ok(event_list_set_filter(&list, "pid > 0"));
	assert_ok(event_list_set_filter(&list, "pid < 9"));
	assert_events(&list,
		      "irq:divide 2:9; cs 1:3; sched:sched_switch 2:7; sched:sched_wakeup 2:8");
	assert_null(EVENT(0).filter);
	assert_string_equal(EVENT(3).filter, "(pid > 0) && (pid < 9)");
	assert_fails(event_list_parse(&list, "sched:nothing"), "no such tracepoint");
}

static void errors_name_their_cause_and_add_nothing(void **state)
{
	static const char *const cases[][2] = {
		{ "", "name is missing" },
		{ "cs,", "name is missing" },
		{ "cs,cyclez", "'cyclez': this machine has no such event" },
		{ "cycles:x", "no modifier 'x'" },
		{ "{cycles,cs}:S", "no modifier 'S'" },
		{ "cycles:pppp", "highest precision" },
		{ "gpu/event=1/", "no such PMU" },
		{ "cpu/event=1", "closing / is missing" },
		{ "cpu/colour=1/", "term 'colour': there is no such term" },
		{ "cpu/umask=256/", "largest value is 0xff" },
		{ "cpu/umask=x/", "not a whole number" },
		{ "cpu/open-ended/", "needs a value for 'umask'" },
		{ "cs/period=0/", "above 0" },
		{ "{cs,cycles", "closing } is missing" },
		{ "{cs,{cycles}}", "cannot hold another" },
		{ "mem:main", "its address" },
		{ "mem:0x1000:wx", "both code and data" },
		{ "uprobe:/bin/sh:main", "cannot be used here" },
		{ "r12345678123456789", "no such event" },
	};
	LIST(list);

	add_plain_cpu(state);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_fails(event_list_parse(&list, cases[i][0]), cases[i][1]);
		assert_int_equal(list.events.len, 0);
	}
}

static void every_generic_name_comes_back_from_its_attributes(void **state)
{
	CLEANUP(event_catalog_deinit) struct event_catalog catalog = { 0 };
	LIST(list);

	for (enum event_kind kind = EVENT_HARDWARE; kind <= EVENT_CACHE; kind++)
		assert_ok(event_catalog_add(&catalog, *state, kind));
	vec_for_each(entry, &catalog.entries)
		assert_ok(event_list_parse(&list, entry->name));
	assert_ok(event_list_parse(&list, "cycles:uppH,dummy:G"));
	assert_in_range(list.events.len, 60, 100);
	vec_for_each(event, &list.events) {
		AUTO_FREE char *name = event_attr_name(&event->attr);

		assert_string_equal(name, event->name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_in_sysfs(generic_and_raw_events),
		cmocka_unit_test_in_sysfs(breakpoints),
		cmocka_unit_test_in_sysfs(probes_keep_their_slashes_commas_and_braces),
		cmocka_unit_test_in_sysfs(modifiers_and_common_terms),
		cmocka_unit_test_in_sysfs(pmu_terms_and_aliases),
		cmocka_unit_test_in_sysfs(uncore_pmus_match_without_their_numbers),
		cmocka_unit_test_in_sysfs(groups),
		cmocka_unit_test_in_sysfs(default_on_one_type_of_core),
		cmocka_unit_test_in_sysfs(intel_hybrid),
		cmocka_unit_test_in_sysfs(arm_big_little),
		cmocka_unit_test_in_sysfs(tracepoints_and_filters),
		cmocka_unit_test_in_sysfs(errors_name_their_cause_and_add_nothing),
		cmocka_unit_test_in_sysfs(every_generic_name_comes_back_from_its_attributes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
