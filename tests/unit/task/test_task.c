#include <sprof/base/thread.h>
#include <sprof/task/task.h>

#include "unit.h"

#include <sys/mman.h>

struct tables {
	struct object_table *objects;
	struct task_table *tasks;
};

static int set_up(void **state)
{
	struct tables *tables = NEW(struct tables);

	tables->objects = object_table_create(&(struct object_table_options){ 0 });
	tables->tasks = task_table_create(tables->objects);
	*state = tables;
	return 0;
}

static int tear_down(void **state)
{
	struct tables *tables = *state;

	task_table_destroy(tables->tasks);
	object_table_destroy(tables->objects);
	free(tables);
	return 0;
}

static struct task_table *tasks_of(void **state)
{
	return ((struct tables *)*state)->tasks;
}

static void map(struct task_table *tasks, s32 pid, u64 start, u64 length, const char *path)
{
	struct mmap_record record = {
		pid,	     pid, start, length, .protection = PROT_EXEC, .in_kernel = pid == -1,
		.path = path
	};

	assert_non_null(task_table_apply_mmap(tasks, &record));
}

static void name(struct task_table *tasks, s32 pid, const char *comm, bool is_exec)
{
	task_table_apply_comm(tasks, &(struct comm_record){ pid, pid, is_exec, comm });
}

static void spawn(struct task_table *tasks, s32 parent, s32 pid, s32 tid)
{
	task_table_apply_fork(tasks, &(struct task_record){ pid, parent, tid, parent });
}

static void end(struct task_table *tasks, s32 pid, s32 tid)
{
	task_table_apply_exit(tasks, &(struct task_record){ .pid = pid, .tid = tid });
}

static const char *path_at(const struct address_space *space, u64 address)
{
	const struct mapping *mapping = address_space_find(space, address);

	return mapping ? mapping->object->key.path : "";
}

static const struct address_space *space_of(struct task_table *tasks, s32 pid)
{
	return task_table_find(tasks, pid, pid)->space;
}

static void mappings_agree_with_a_table_of_every_address(void **state)
{
	static const char *const paths[] = { "/a", "/b", "/c" };
	struct {
		const char *path;
		u64 offset;
	} truth[256] = { 0 };
	struct task_table *tasks = tasks_of(state);
	u64 seed = 3;

	for (int round = 0; round < 500; round++) {
		u64 start = test_random(&seed) % 200, length = 1 + test_random(&seed) % 50;

		map(tasks, 1, start, length, paths[round % 3]);
		for (u64 i = 0; i < length; i++) {
			truth[start + i].path = paths[round % 3];
			truth[start + i].offset = i;
		}
		for (u64 at = 0; at < ARRAY_SIZE(truth); at++) {
			const struct mapping *found = address_space_find(space_of(tasks, 1), at);

			assert_string_equal(path_at(space_of(tasks, 1), at), truth[at].path ?: "");
			if (found)
				assert_int_equal(mapping_offset(found, at), truth[at].offset);
		}
	}
}

static void a_child_inherits_and_then_goes_its_own_way(void **state)
{
	struct task_table *tasks = tasks_of(state);

	name(tasks, 1, "shell", false);
	map(tasks, 1, 0x1000, 0x1000, "/sh");
	spawn(tasks, 1, 2, 2);
	assert_string_equal(task_table_find(tasks, 2, 2)->comm, "shell");
	assert_int_equal(address_space_version(space_of(tasks, 1)),
			 address_space_version(space_of(tasks, 2)));
	map(tasks, 2, 0x1000, 0x1000, "/other");
	assert_string_equal(path_at(space_of(tasks, 1), 0x1000), "/sh");
	assert_string_equal(path_at(space_of(tasks, 2), 0x1000), "/other");
	assert_int_not_equal(address_space_version(space_of(tasks, 1)),
			     address_space_version(space_of(tasks, 2)));
}

#define PAGES 300

/* Returns NULL if @snapshot was as expected in every pass. */
static void *read_snapshot(void *snapshot)
{
	bool is_intact = true;

	for (int pass = 0; pass < 50; pass++) {
		u64 page = 0;

		address_space_for_each(mapping, snapshot)
			is_intact &= mapping->start == page++ * 0x1000 &&
				     mapping->end == page * 0x1000 &&
				     strcmp(path_at(snapshot, mapping->start), "/old") == 0;
		is_intact &= page == PAGES;
	}
	address_space_destroy(snapshot);
	return is_intact ? NULL : "changed";
}

static void a_snapshot_stays_as_it_was_while_another_thread_reads_it(void **state)
{
	struct task_table *tasks = tasks_of(state);
	struct address_space *late;
	pthread_t thread;
	void *result;
	u64 seed = 5;

	for (u64 page = 0; page < PAGES; page++)
		map(tasks, 1, page * 0x1000, 0x1000, "/old");
	late = address_space_snapshot(space_of(tasks, 1));
	assert_ok(thread_start(&thread, "reader", read_snapshot,
			       address_space_snapshot(space_of(tasks, 1))));
	for (int round = 0; round < 2000; round++)
		map(tasks, 1, test_random(&seed) % (PAGES * 0x1000ULL), 0x1800, "/new");
	pthread_join(thread, &result);
	assert_null(result);
	assert_null(read_snapshot(late));
}

static void a_child_has_its_own_jit_code(void **state)
{
	struct task_table *tasks = tasks_of(state);

	map(tasks, 1, 0x1000, 0x1000, "//anon");
	spawn(tasks, 1, 2, 2);
	assert_int_equal(address_space_find(space_of(tasks, 1), 0x1000)->object->key.pid, 1);
	assert_int_equal(address_space_find(space_of(tasks, 2), 0x1000)->object->key.pid, 2);
}

static void the_old_image_is_gone_once_exec_has_mapped_the_new(void **state)
{
	struct task_table *tasks = tasks_of(state);

	map(tasks, 1, 0x1000, 0x1000, "/old");
	name(tasks, 1, "new", true);
	map(tasks, 1, 0x5000, 0x1000, "/new");
	assert_string_equal(path_at(space_of(tasks, 1), 0x1000), "/old");
	map(tasks, 1, 8 * GIB, 0x1000, "[vdso]");
	assert_string_equal(path_at(space_of(tasks, 1), 0x1000), "");
}

static void a_reused_pid_starts_afresh(void **state)
{
	struct task_table *tasks = tasks_of(state);

	name(tasks, 1, "parent", false);
	name(tasks, 2, "first", false);
	map(tasks, 2, 0x1000, 0x1000, "/first");
	end(tasks, 2, 2);
	assert_string_equal(task_table_find(tasks, 2, 2)->comm, "first");
	assert_string_equal(path_at(space_of(tasks, 2), 0x1000), "/first");
	spawn(tasks, 1, 2, 2);
	assert_string_equal(task_table_find(tasks, 2, 2)->comm, "parent");
	assert_string_equal(path_at(space_of(tasks, 2), 0x1000), "");
}

static void count_task(void *count, UNUSED const struct task *task)
{
	++*(int *)count;
}

static void churn_forgets_the_dead_but_not_a_process_without_its_main_thread(void **state)
{
	struct task_table *tasks = tasks_of(state);
	int live = 0;

	name(tasks, 1, "server", false);
	map(tasks, 1, 0x1000, 0x1000, "/server");
	spawn(tasks, 1, 1, 2);
	for (s32 pid = 100; pid < 100 + 2 * TASK_EXITS_KEPT; pid++) {
		spawn(tasks, 1, pid, pid);
		end(tasks, pid, pid);
		if (pid == 200)
			end(tasks, 1, 1);
	}
	task_table_for_each(tasks, count_task, &live);
	assert_int_equal(live, 1);
	assert_string_equal(path_at(task_table_find(tasks, 1, 2)->space, 0x1000), "/server");
	assert_string_equal(task_table_find(tasks, 100, 100)->comm, ":100");
}

static void objects_end_with_the_last_process_that_maps_them(void **state)
{
	struct task_table *tasks = tasks_of(state);
	struct object *first = NULL;
	u32 highest_id = 0;

	map(tasks, 1, 0x1000, 0x1000, "//anon");
	for (s32 pid = 100; pid < 100 + 3 * TASK_EXITS_KEPT; pid++) {
		AUTO_FREE char *path = string_format("/program%d", pid);
		struct object *program;

		spawn(tasks, 1, pid, pid);
		map(tasks, pid, 0x5000, 0x1000, path);
		program = address_space_find(space_of(tasks, pid), 0x5000)->object;
		first = first ?: object_ref_cached(program);
		assert_true(object_is_in_use(program));
		highest_id = MAX(highest_id, program->id);
		end(tasks, pid, pid);
	}
	/* Each process that is kept has a program and JIT code of its own. */
	assert_in_range(highest_id, TASK_EXITS_KEPT, 2 * TASK_EXITS_KEPT + 4);
	assert_false(object_is_in_use(first));
	assert_string_equal(object_name(first), "program100");
	object_unref_cached(first);
}

static void modules_and_programs_lie_in_front_of_the_kernel(void **state)
{
	struct task_table *tasks = tasks_of(state);
	struct ksymbol_record program = { 0x9000, 0x10, .name = "bpf_prog_x" };

	map(tasks, -1, 0x5000, 0x1000, "/lib/modules/ext4.ko.xz");
	map(tasks, -1, 0, 0x8000, "[kernel.kallsyms]_text");
	task_table_apply_ksymbol(tasks, &program);
	assert_string_equal(path_at(task_table_kernel(tasks), 0x5000), "/lib/modules/ext4.ko.xz");
	assert_string_equal(path_at(task_table_kernel(tasks), 0x6000), KERNEL_PATH);
	assert_string_equal(path_at(task_table_kernel(tasks), 0x9000), "bpf_prog_x");
	program.is_removal = true;
	task_table_apply_ksymbol(tasks, &program);
	assert_string_equal(path_at(task_table_kernel(tasks), 0x9000), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(mappings_agree_with_a_table_of_every_address,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_child_inherits_and_then_goes_its_own_way, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			a_snapshot_stays_as_it_was_while_another_thread_reads_it, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(a_child_has_its_own_jit_code, set_up, tear_down),
		cmocka_unit_test_setup_teardown(the_old_image_is_gone_once_exec_has_mapped_the_new,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_reused_pid_starts_afresh, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			churn_forgets_the_dead_but_not_a_process_without_its_main_thread, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(objects_end_with_the_last_process_that_maps_them,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(modules_and_programs_lie_in_front_of_the_kernel,
						set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
