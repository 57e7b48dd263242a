#include "unit.h"

#include <sprof/base/file.h>
#include <sprof/object/elf.h>
#include <sprof/symbol/symbol.h>

#include <fcntl.h>

static bool names_the_entry(struct symbolizer *symbolizer, const struct symbol_query *query)
{
	struct symbol_answer answer;

	symbolizer_lookup(symbolizer, query, &answer);
	return strcmp(answer.frames[answer.frame_count - 1].name, "_start") == 0;
}

/* The object is a link to this program. Once that is gone, only an open binary gives a name. */
static void trimming_closes_only_idle_binaries_beyond_the_limit(void **state)
{
	char folder[] = "/tmp/sprof-test-XXXXXX";
	AUTO_FREE char *path = string_format("%s/program", mkdtemp(folder));
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ "" });
	AUTO(symbolizer_destroy) struct symbolizer *symbolizer = NULL;
	AUTO(elf_file_close) struct elf_file *file = NULL;
	struct symbol_query query = { object_table_intern_file(objects, path, "") };

	assert_int_equal(symlink("/proc/self/exe", path), 0);
	assert_ok(elf_file_open(query.object, &file));
	assert_true(elf_address_to_offset(elf_file_segments(file), elf_file_entry(file),
					  &query.offset));
	assert_ok(symbolizer_create(&(struct symbol_options){ .no_inlines = true }, NULL,
				    &symbolizer));
	assert_true(names_the_entry(symbolizer, &query));
	symbolizer_trim(symbolizer, 0);
	symbolizer_trim(symbolizer, 0);
	assert_true(names_the_entry(symbolizer, &query));

	assert_int_equal(unlink(path) || rmdir(folder), 0);
	symbolizer_trim(symbolizer, 0);
	symbolizer_trim(symbolizer, SIZE_MAX);
	assert_true(names_the_entry(symbolizer, &query));
	symbolizer_trim(symbolizer, 0);
	symbolizer_trim(symbolizer, 0);
	assert_false(names_the_entry(symbolizer, &query));
}

static void trimming_lets_an_unused_object_be_freed(void **state)
{
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ 0 });
	AUTO(symbolizer_destroy) struct symbolizer *symbolizer = NULL;
	struct symbol_query query = { object_table_intern_file(objects, "/proc/self/exe", "") };
	const u64 serial = query.object->serial;
	struct symbol_answer answer;

	assert_ok(symbolizer_create(&(struct symbol_options){ 0 }, NULL, &symbolizer));
	symbolizer_lookup(symbolizer, &query, &answer);
	object_unref(query.object);
	query.object = object_table_intern_file(objects, "/proc/self/exe", "");
	assert_int_equal(query.object->serial, serial);
	object_unref(query.object);
	symbolizer_trim(symbolizer, SIZE_MAX);
	assert_int_not_equal(object_table_intern_file(objects, "/proc/self/exe", "")->serial,
			     serial);
}

/* top keeps its symbolizer for minutes, in which a missing file may come within reach. */
static void a_live_file_that_failed_to_open_is_tried_again(void **state)
{
	char folder[] = "/tmp/sprof-test-XXXXXX";
	AUTO_FREE char *path = string_format("%s/program", mkdtemp(folder));
	AUTO(object_table_destroy)
	struct object_table *objects =
		object_table_create(&(struct object_table_options){ .live = true });
	AUTO(symbolizer_destroy) struct symbolizer *symbolizer = NULL;
	AUTO(elf_file_close) struct elf_file *self = NULL;
	AUTO_VEC byte_vec program = { 0 };
	AUTO_CLOSE int copy = -1;
	struct symbol_query query = { 0 };

	assert_ok(elf_file_from_fd(path_open_file("/proc/self/exe"), "self", &self));
	assert_true(elf_address_to_offset(elf_file_segments(self), elf_file_entry(self),
					  &query.offset));
	query.object = object_table_intern(
		objects, &(struct object_key){ OBJECT_FILE, path, elf_file_build_id(self) });
	assert_ok(symbolizer_create(&(struct symbol_options){ .no_inlines = true }, NULL,
				    &symbolizer));
	assert_false(names_the_entry(symbolizer, &query));

	assert_ok(file_read("/proc/self/exe", GIB, &program));
	copy = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	assert_int_equal(file_write_all(copy, program.data, program.len), 0);
	assert_true(names_the_entry(symbolizer, &query));
	assert_int_equal(unlink(path) || rmdir(folder), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(trimming_closes_only_idle_binaries_beyond_the_limit),
		cmocka_unit_test(trimming_lets_an_unused_object_be_freed),
		cmocka_unit_test(a_live_file_that_failed_to_open_is_tried_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
