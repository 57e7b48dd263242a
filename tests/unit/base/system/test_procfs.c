#include "collect/synthesize/synthesize.h"
#include "unit.h"

#include <sprof/base/procfs.h>

#include <sys/mman.h>
#include <sys/prctl.h>

static void a_mapping_is_parsed_with_any_path(void **state)
{
	char file[] = "7f00-8f00 r-xp 00002000 fe:1a 42     /a b\\012c (deleted)";
	char anonymous[] = "1000-2000 rwxs 00000000 00:00 0 ";
	struct mmap_record map;

	assert_true(synthesize_parse_mapping(file, &map));
	assert_string_equal(map.path, "/a b\nc (deleted)");
	assert_true(map.start == 0x7f00 && map.length == 0x1000 && map.file_offset == 0x2000);
	assert_true(map.major == 0xfe && map.minor == 0x1a && map.inode == 42);
	assert_int_equal(map.protection, PROT_READ | PROT_EXEC);
	assert_true(synthesize_parse_mapping(anonymous, &map));
	assert_string_equal(map.path, "//anon");
	assert_int_equal(map.flags, MAP_SHARED);
}

static void a_cut_line_is_refused(void **state)
{
	static const char line[] = "7f00-8f00 r-xp 00002000 fe:1a 42 ";
	struct mmap_record map;

	for (size_t length = 0; length < strlen(line); length++) {
		AUTO_FREE char *cut = string_copy_n(line, length);

		assert_false(synthesize_parse_mapping(cut, &map));
	}
}

static void a_thread_s_name_cannot_forge_its_status(void **state)
{
	static const char name[] = "a) Z 1\nTgid: 1";
	struct task_status status;

	assert_int_equal(prctl(PR_SET_NAME, name), 0);
	assert_true(procfs_thread_status(getpid(), &status));
	assert_string_equal(status.comm, name);
	assert_false(status.ended || status.kernel_thread);
	assert_int_equal(status.thread_count, 1);
	assert_int_equal(procfs_process_of(getpid()), getpid());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mapping_is_parsed_with_any_path),
		cmocka_unit_test(a_cut_line_is_refused),
		cmocka_unit_test(a_thread_s_name_cannot_forge_its_status),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
