#include "unit.h"

#include <sprof/base/file.h>
#include <sprof/object/frame_index.h>

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

static int enter_folder(void **state)
{
	*state = string_copy("/tmp/sprof-test-XXXXXX");
	return !mkdtemp(*state) || chdir(*state);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static int leave_folder(void **state)
{
	AUTO_FREE char *folder = *state;

	return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void copy_self(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
	AUTO_VEC byte_vec bytes = { 0 };

	assert_ok(file_read("/proc/self/exe", GIB, &bytes));
	assert_int_equal(file_write_all(fd, bytes.data, bytes.len), 0);
}

static bool opens(int root, const char *path, enum link_policy links)
{
	AUTO_CLOSE int fd = root_open_file(root, path, links);

	return fd >= 0;
}

static void nothing_leads_out_of_a_root(void **state)
{
	AUTO_FREE char *outside = string_format("%s/outside", (char *)*state);
	AUTO_CLOSE int root = mkdir("root", 0700) ? -1 : open("root", O_PATH);

	copy_self("outside");
	copy_self("root/inside");
	assert_false(symlink(outside, "root/absolute") || symlink("../outside", "root/relative") ||
		     symlink("inside", "root/link") || mkfifo("root/fifo", 0600));
	assert_true(opens(root, "/inside", LINKS_REFUSED));
	assert_false(opens(root, "/link", LINKS_REFUSED));
	assert_false(opens(root, "/absolute", LINKS_IN_ROOT));
	assert_false(opens(root, "/relative", LINKS_IN_ROOT));
	assert_false(opens(root, "/../outside", LINKS_IN_ROOT));
	assert_false(opens(root, "/fifo", LINKS_IN_ROOT));
	assert_int_equal(path_open_file("/dev/zero"), -1);
}

static void a_file_that_shrinks_gives_errors(UNUSED void **state)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	struct cursor bytes;

	copy_self("program");
	assert_ok(elf_file_from_fd(path_open_file("program"), "program", &file));
	assert_int_equal(truncate("program", 100), 0);
	assert_fails(elf_section_bytes(file, elf_file_find_section(file, ".text"), &bytes),
		     "cut short");
	assert_null(frame_index_create(file, FRAME_EH));
	assert_false(elf_file_release(file));
}

static void a_section_past_the_limit_is_refused(UNUSED void **state)
{
	const Elf64_Chdr claim = { .ch_type = ELFCOMPRESS_ZLIB, .ch_size = 64 * GIB };
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO_CLOSE int fd = -1;
	struct elf_section section;
	size_t size;

	copy_self("program");
	assert_ok(elf_file_from_fd(path_open_file("program"), "program", &file));
	section = *elf_file_find_section(file, ".text");
	section.header.sh_flags |= SHF_COMPRESSED;
	fd = open("program", O_WRONLY);
	assert_int_equal(pwrite(fd, &claim, sizeof(claim), (off_t)section.header.sh_offset),
			 sizeof(claim));
	assert_fails(elf_section_size(file, &section, &size), "larger than the limit");
}

/* A copy without the program header has to be indexed by a scan. */
static void both_ways_index_the_same_frames(UNUSED void **state)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(elf_file_close) struct elf_file *bare = NULL;
	AUTO(frame_index_destroy) struct frame_index *by_header = NULL;
	AUTO(frame_index_destroy) struct frame_index *by_scan = NULL;
	AUTO_VEC byte_vec bytes = { 0 };
	struct frame_range one, other;

	assert_ok(file_read("/proc/self/exe", GIB, &bytes));
	assert_ok(elf_file_from_bytes(bytes.data, bytes.len, "self", &file));
	((Elf64_Ehdr *)bytes.data)->e_phnum = 0;
	assert_ok(elf_file_from_bytes(bytes.data, bytes.len, "bare", &bare));
	by_header = frame_index_create(file, FRAME_EH);
	by_scan = frame_index_create(bare, FRAME_EH);
	assert_true(frame_index_count(by_scan) > 10);
	for (size_t i = 0; i < frame_index_count(by_scan); i++) {
		assert_true(frame_index_get(by_scan, i, &one));
		assert_true(frame_index_find(by_header, one.end - 1, &other));
		assert_memory_equal(&one, &other, sizeof(one));
	}
}

static size_t count_descriptors(void)
{
	AUTO(closedir) DIR *folder = opendir("/proc/self/fd");
	size_t count = 0;

	while (readdir(folder))
		count++;
	return count;
}

static void held_files_are_bounded_and_outlive_their_paths(void **state)
{
	const size_t before = count_descriptors();
	AUTO(object_table_destroy)
	struct object_table *table =
		object_table_create(&(struct object_table_options){ .live = true });
	AUTO(elf_file_close) struct elf_file *file = NULL;
	struct object *object = NULL, *first = NULL;

	copy_self("program");
	for (int i = 0; i < 500; i++) {
		AUTO_FREE char *path = string_format("%s/library%d", (char *)*state, i);

		assert_int_equal(link("program", path), 0);
		object = object_table_intern_file(table, path, "");
		object_attach(object, INT32_MAX, INT32_MAX, 0, 1);
		first = first ?: object;
		assert_int_equal(unlink(path), 0);
	}
	assert_in_range(count_descriptors() - before, 1, 256);
	assert_ok(elf_file_open(object, &file));
	assert_fails(elf_file_open(first, &file), "No such file");
}

static void another_build_id_is_refused(UNUSED void **state)
{
	AUTO(object_table_destroy)
	struct object_table *table = object_table_create(&(struct object_table_options){ 0 });
	struct elf_file *file;

	assert_fails(elf_file_open(object_table_intern_file(table, "/proc/self/exe", "0123"),
				   &file),
		     "differs from the recorded file");
	object_table_set_origin(table, &(struct object_origin){ .other_host = true });
	assert_fails(elf_file_open(object_table_intern_file(table, "/proc/self/exe", ""), &file),
		     "no build id to check");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(nothing_leads_out_of_a_root, enter_folder,
						leave_folder),
		cmocka_unit_test_setup_teardown(a_file_that_shrinks_gives_errors, enter_folder,
						leave_folder),
		cmocka_unit_test_setup_teardown(a_section_past_the_limit_is_refused, enter_folder,
						leave_folder),
		cmocka_unit_test_setup_teardown(held_files_are_bounded_and_outlive_their_paths,
						enter_folder, leave_folder),
		cmocka_unit_test(both_ways_index_the_same_frames),
		cmocka_unit_test(another_build_id_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
