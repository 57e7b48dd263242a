#include "collect/target/family.h"
#include "unit.h"

#include <signal.h>
#include <sys/wait.h>

static const struct perf_event_attr plain;
static const struct record_origin nowhere;

static bool follow(struct family *family, byte_vec *encoded)
{
	struct record record = record_view(encoded->data, encoded->len);
	bool concerns = family_follow(family, &record);

	vec_deinit(encoded);
	return concerns;
}

static bool task(struct family *family, u32 type, s32 pid, s32 tid, s32 parent_pid, s32 parent_tid)
{
	byte_vec encoded = { 0 };

	record_encode_task(&encoded, &plain, &nowhere, type,
			   &(struct task_record){ pid, parent_pid, tid, parent_tid });
	return follow(family, &encoded);
}

static bool exec(struct family *family, s32 pid)
{
	byte_vec encoded = { 0 };

	record_encode_comm(&encoded, &plain, &nowhere,
			   &(struct comm_record){ pid, pid, true, "x" });
	return follow(family, &encoded);
}

static bool map(struct family *family, s32 pid, s32 tid)
{
	byte_vec encoded = { 0 };

	record_encode_mmap(
		&encoded, &plain, &nowhere,
		&(struct mmap_record){ .pid = pid, .tid = tid, .length = 1, .path = "/x" });
	return follow(family, &encoded);
}

static void a_command_counts_from_its_exec_with_its_descendants(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_COMMAND, .inherit = true };
	CLEANUP(family_deinit) struct family family;

	target_set_command(&target, 10);
	family_init(&family, &target);
	assert_false(family_has_thread(&family, 10, 10));
	assert_false(exec(&family, 9));
	assert_true(exec(&family, 10));
	assert_true(task(&family, PERF_RECORD_FORK, 10, 11, 10, 10));
	assert_true(task(&family, PERF_RECORD_FORK, 12, 12, 10, 11));
	assert_false(task(&family, PERF_RECORD_FORK, 13, 13, 9, 9));
	assert_true(family_has_thread(&family, 12, 12) && map(&family, 12, 12));
	assert_false(family_has_thread(&family, 13, 13) || map(&family, 13, 13));
	assert_false(family_has_thread(&family, 0, 0) || family_has_thread(&family, -1, -1));

	assert_true(task(&family, PERF_RECORD_EXIT, 12, 12, 10, 10));
	assert_true(family_has_thread(&family, 12, 12));
	assert_false(task(&family, PERF_RECORD_FORK, 12, 12, 9, 9));
	assert_false(task(&family, PERF_RECORD_FORK, 9, 11, 9, 9));
	assert_false(family_has_thread(&family, 12, 12) || family_has_thread(&family, 9, 11));
}

static void a_thread_brings_its_process_s_mappings_but_not_its_siblings(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_TASKS, .inherit = true };
	CLEANUP(family_deinit) struct family family;

	vec_push(&target.tids, 21);
	vec_push(&target.owners, 20);
	family_init(&family, &target);
	assert_true(map(&family, 20, 20));
	assert_false(family_has_thread(&family, 20, 20));
	assert_true(task(&family, PERF_RECORD_FORK, 20, 22, 20, 21));
	assert_true(task(&family, PERF_RECORD_FORK, 20, 23, 20, 20));
	assert_false(task(&family, PERF_RECORD_FORK, 24, 24, 20, 20));
	assert_true(family_has_thread(&family, 20, 22));
	assert_false(family_has_thread(&family, 20, 23));
}

static void without_inheritance_the_newborn_stay_out(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_COMMAND };
	CLEANUP(family_deinit) struct family family;

	target_set_command(&target, 10);
	family_init(&family, &target);
	assert_true(exec(&family, 10));
	assert_true(task(&family, PERF_RECORD_FORK, 10, 11, 10, 10));
	assert_false(task(&family, PERF_RECORD_FORK, 12, 12, 10, 10));
	assert_true(family_has_thread(&family, 10, 10));
	assert_false(family_has_thread(&family, 10, 11));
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
	CLEANUP(family_deinit) struct family family;
	s32 elder = start_child(), younger;

	vec_push(&target.pids, getpid());
	usleep(20000); /* two ticks of the clock by which /proc dates a birth */
	family_init(&family, &target);
	younger = start_child();
	family_recover(&family);
	end_child(elder);
	end_child(younger);
	assert_true(family_has_thread(&family, younger, younger) && map(&family, younger, younger));
	assert_false(family_has_thread(&family, elder, elder));
}

static void recovery_drops_a_stranger_with_the_id_of_a_dead_member(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_TASKS, .inherit = true };
	CLEANUP(family_deinit) struct family family;
	s32 founder = TARGET_MAX_PID - 1, stranger, orphan;

	vec_push(&target.pids, founder);
	family_init(&family, &target);
	stranger = start_child();
	orphan = start_child();
	task(&family, PERF_RECORD_FORK, orphan, orphan, founder, founder);
	task(&family, PERF_RECORD_FORK, stranger, stranger, founder, founder);
	task(&family, PERF_RECORD_EXIT, stranger, stranger, founder, founder);
	family_recover(&family);
	end_child(stranger);
	end_child(orphan);
	assert_false(family_has_thread(&family, stranger, stranger));
	assert_true(family_has_thread(&family, orphan, orphan));
}

static void recovery_notices_the_command_s_exec(void **state)
{
	CLEANUP(target_deinit) struct target target = { TARGET_COMMAND };
	s32 waiting = start_child();
	const s32 commands[] = { waiting, getpid() };
	bool is_member[2];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		CLEANUP(family_deinit) struct family family;

		target_set_command(&target, commands[i]);
		family_init(&family, &target);
		family_recover(&family);
		is_member[i] = family_has_thread(&family, commands[i], commands[i]);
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
