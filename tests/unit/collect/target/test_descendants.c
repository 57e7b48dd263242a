#include "collect/target/descendants.h"
#include "unit.h"

#include <signal.h>
#include <sys/wait.h>

static const struct perf_event_attr plain;
static const struct record_origin nowhere;

static bool follow(struct descendants *descendants, byte_vec *encoded)
{
	struct record record = record_view(encoded->data, encoded->len);
	bool concerns = descendants_follow(descendants, &record);

	vec_deinit(encoded);
	return concerns;
}

static bool task(struct descendants *descendants, u32 type, s32 pid, s32 tid, s32 parent_pid,
		 s32 parent_tid)
{
	byte_vec encoded = { 0 };

	record_encode_task(&encoded, &plain, &nowhere, type,
			   &(struct task_record){ pid, parent_pid, tid, parent_tid });
	return follow(descendants, &encoded);
}

static bool exec(struct descendants *descendants, s32 pid)
{
	byte_vec encoded = { 0 };

	record_encode_comm(&encoded, &plain, &nowhere,
			   &(struct comm_record){ pid, pid, true, "x" });
	return follow(descendants, &encoded);
}

static bool map(struct descendants *descendants, s32 pid, s32 tid)
{
	byte_vec encoded = { 0 };

	record_encode_mmap(
		&encoded, &plain, &nowhere,
		&(struct mmap_record){ .pid = pid, .tid = tid, .length = 1, .path = "/x" });
	return follow(descendants, &encoded);
}

static void a_command_counts_from_its_exec_with_its_descendants(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_COMMAND, .inherit = true };
	CLEANUP(descendants_deinit) struct descendants descendants;

	target_set_command(&target, 10);
	descendants_init(&descendants, &target);
	assert_false(descendants_has_thread(&descendants, 10, 10));
	assert_false(exec(&descendants, 9));
	assert_true(exec(&descendants, 10));
	assert_true(task(&descendants, PERF_RECORD_FORK, 10, 11, 10, 10));
	assert_true(task(&descendants, PERF_RECORD_FORK, 12, 12, 10, 11));
	assert_false(task(&descendants, PERF_RECORD_FORK, 13, 13, 9, 9));
	assert_true(descendants_has_thread(&descendants, 12, 12) && map(&descendants, 12, 12));
	assert_false(descendants_has_thread(&descendants, 13, 13) || map(&descendants, 13, 13));
	assert_false(descendants_has_thread(&descendants, 0, 0) ||
		     descendants_has_thread(&descendants, -1, -1));

	assert_true(task(&descendants, PERF_RECORD_EXIT, 12, 12, 10, 10));
	assert_true(descendants_has_thread(&descendants, 12, 12));
	assert_false(task(&descendants, PERF_RECORD_FORK, 12, 12, 9, 9));
	assert_false(task(&descendants, PERF_RECORD_FORK, 9, 11, 9, 9));
	assert_false(descendants_has_thread(&descendants, 12, 12) ||
		     descendants_has_thread(&descendants, 9, 11));
}

static void a_thread_brings_its_process_s_mappings_but_not_its_siblings(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_TASKS, .inherit = true };
	CLEANUP(descendants_deinit) struct descendants descendants;

	vec_push(&target.tids, 21);
	vec_push(&target.owners, 20);
	descendants_init(&descendants, &target);
	assert_true(map(&descendants, 20, 20));
	assert_false(descendants_has_thread(&descendants, 20, 20));
	assert_true(task(&descendants, PERF_RECORD_FORK, 20, 22, 20, 21));
	assert_true(task(&descendants, PERF_RECORD_FORK, 20, 23, 20, 20));
	assert_false(task(&descendants, PERF_RECORD_FORK, 24, 24, 20, 20));
	assert_true(descendants_has_thread(&descendants, 20, 22));
	assert_false(descendants_has_thread(&descendants, 20, 23));
}

static void without_inheritance_the_newborn_stay_out(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_COMMAND };
	CLEANUP(descendants_deinit) struct descendants descendants;

	target_set_command(&target, 10);
	descendants_init(&descendants, &target);
	assert_true(exec(&descendants, 10));
	assert_true(task(&descendants, PERF_RECORD_FORK, 10, 11, 10, 10));
	assert_false(task(&descendants, PERF_RECORD_FORK, 12, 12, 10, 10));
	assert_true(descendants_has_thread(&descendants, 10, 10));
	assert_false(descendants_has_thread(&descendants, 10, 11));
}

static s32 start_child(void)
{
	s32 pid = fork();

	assert_true(pid >= 0);
	if (!pid)
		_exit(pause());
	return pid;
}

static void end_child(s32 pid)
{
	kill(pid, SIGKILL);
	assert_int_equal(waitpid(pid, NULL, 0), pid);
}

static void recovery_finds_later_children_only(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_TASKS, .inherit = true };
	CLEANUP(descendants_deinit) struct descendants descendants;
	s32 elder = start_child(), younger;

	vec_push(&target.pids, getpid());
	usleep(20000); /* two ticks of the clock by which /proc dates a birth */
	descendants_init(&descendants, &target);
	younger = start_child();
	descendants_recover(&descendants);
	end_child(elder);
	end_child(younger);
	assert_true(descendants_has_thread(&descendants, younger, younger) &&
		    map(&descendants, younger, younger));
	assert_false(descendants_has_thread(&descendants, elder, elder));
}

static void recovery_drops_a_stranger_with_the_id_of_a_dead_member(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_TASKS, .inherit = true };
	CLEANUP(descendants_deinit) struct descendants descendants;
	s32 founder = TARGET_MAX_PID - 1, stranger, orphan;

	vec_push(&target.pids, founder);
	descendants_init(&descendants, &target);
	stranger = start_child();
	orphan = start_child();
	task(&descendants, PERF_RECORD_FORK, orphan, orphan, founder, founder);
	task(&descendants, PERF_RECORD_FORK, stranger, stranger, founder, founder);
	task(&descendants, PERF_RECORD_EXIT, stranger, stranger, founder, founder);
	descendants_recover(&descendants);
	end_child(stranger);
	end_child(orphan);
	assert_false(descendants_has_thread(&descendants, stranger, stranger));
	assert_true(descendants_has_thread(&descendants, orphan, orphan));
}

static void recovery_notices_the_command_s_exec(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_COMMAND };
	s32 waiting = start_child();
	const s32 commands[] = { waiting, getpid() };
	bool is_member[2];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		CLEANUP(descendants_deinit) struct descendants descendants;

		target_set_command(&target, commands[i]);
		descendants_init(&descendants, &target);
		descendants_recover(&descendants);
		is_member[i] = descendants_has_thread(&descendants, commands[i], commands[i]);
	}
	end_child(waiting);
	assert_true(!is_member[0] && is_member[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_command_counts_from_its_exec_with_its_descendants),
		cmocka_unit_test(a_thread_brings_its_process_s_mappings_but_not_its_siblings),
		cmocka_unit_test(without_inheritance_the_newborn_stay_out),
		cmocka_unit_test(recovery_finds_later_children_only),
		cmocka_unit_test(recovery_drops_a_stranger_with_the_id_of_a_dead_member),
		cmocka_unit_test(recovery_notices_the_command_s_exec),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
