#include "unit.h"

#include <sprof/base/file.h>
#include <sprof/base/output.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

static void write_at_random(struct output *out, u64 seed)
{
	for (int i = 0; i < 2000; i++) {
		u64 value = test_random(&seed);

		output_repeat(out, 'x', i == 1000 ? (s64)MIB : (s64)(value % 300) - 20);
		output_format(out, "%*llu", (int)(value % 260), value);
		output_char(out, '\n');
	}
}

static void a_file_gets_what_memory_does(void **state)
{
	AUTO_CLOSE int fd = memfd_create("test", MFD_CLOEXEC);
	CLEANUP(output_deinit) struct output file = output_to_fd(fd, "the file");
	CLEANUP(output_deinit) struct output memory = output_to_memory();
	AUTO_VEC byte_vec content = { 0 };

	write_at_random(&file, 1);
	write_at_random(&memory, 1);
	assert_ok(output_flush(&file));
	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	assert_ok(file_read_fd(fd, "the file", memory.len, &content));
	assert_int_equal(content.len, memory.len);
	assert_true(strcmp((char *)content.data, output_text(&memory)) == 0);
	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	assert_fails(file_read_fd(fd, "the file", memory.len - 1, &content),
		     "larger than the limit");
}

static void numbers_are_written_as_printf_writes_them(void **state)
{
	u64 seed = 2;

	for (int i = 0; i < 1000; i++) {
		u64 value = i < 2 ? -(u64)i : test_random(&seed) >> i % 64;
		AUTO_FREE char *expected =
			string_format("%*llu%*llx", i % 25, value, i % 19, value);
		CLEANUP(output_deinit) struct output out = output_to_memory();

		output_decimal(&out, value, i % 25);
		output_hex(&out, value, i % 19);
		assert_string_equal(output_text(&out), expected);
	}
}

/* Shares of a round total fall on ties, or a bit beside them. */
static void fractions_are_rounded_as_printf_rounds_them(void **state)
{
	for (int part = 0; part <= 20000; part++) {
		double value = 100.0 * part / (part % 2 ? 20000 : 2000000);
		AUTO_FREE char *expected = string_format("%.*f", part % 5, value);
		CLEANUP(output_deinit) struct output out = output_to_memory();

		output_fixed(&out, value, part % 5);
		assert_string_equal(output_text(&out), expected);
	}
}

static void a_write_error_is_kept_for_the_flush(void **state)
{
	AUTO_CLOSE int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
	CLEANUP(output_deinit) struct output out = output_to_fd(fd, "the disk");

	write_at_random(&out, 3);
	assert_fails(output_flush(&out), "cannot write to the disk: No space left");
	assert_fails(output_flush(&out), "No space left");
}

static void small_files_give_a_line_or_a_number(void **state)
{
	AUTO_CLOSE int fd = memfd_create("test", MFD_CLOEXEC);
	AUTO_FREE char *line = NULL;
	char bytes[4];

	assert_int_equal(file_read_integer(7, "/proc/self/fd/%d", fd), 7);
	assert_int_equal(file_write_all(fd, "-1 a\nb\n", 7), 0);
	assert_int_equal(file_read_integer(7, "/proc/self/fd/%d", fd), -1);
	line = file_read_line("/proc/self/fd/%d", fd);
	assert_string_equal(line, "-1 a");
	assert_null(file_read_line("/proc/self/%s", "absent"));
	assert_true(file_read_at(fd, bytes, sizeof(bytes), 3));
	assert_memory_equal(bytes, "a\nb\n", sizeof(bytes));
	assert_false(file_read_at(fd, bytes, sizeof(bytes), 4));
}

static void an_error_keeps_its_cause_under_context(void **state)
{
	AUTO(error_destroy) struct error *error = error_errno(ENOENT, "cannot open %s", "x");

	error = error_remedy(error_context(error, "input %d", 2), "make it");
	error = error_remedy(error, "%s first", error->remedy);
	assert_string_equal(error->message, "input 2: cannot open x: No such file or directory");
	assert_string_equal(error->remedy, "make it first");
	assert_int_equal(error->errnum, ENOENT);
	assert_null(error_remedy(error_context(NULL, "context"), "remedy"));
}

static void a_note_is_kept_once(void **state)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	struct notes others = { 0 };

	notes_add(NULL, error_new("dropped"));
	notes_add(&notes, NULL);
	notes_add(&notes, error_new("one"));
	notes_add(&others, error_new("one"));
	notes_add(&others, error_new("two"));
	notes_move(&notes, &others);
	assert_int_equal(others.list.len, 0);
	assert_int_equal(notes.list.len, 2);
	assert_string_equal(notes.list.data[1]->message, "two");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_gets_what_memory_does),
		cmocka_unit_test(numbers_are_written_as_printf_writes_them),
		cmocka_unit_test(fractions_are_rounded_as_printf_rounds_them),
		cmocka_unit_test(a_write_error_is_kept_for_the_flush),
		cmocka_unit_test(small_files_give_a_line_or_a_number),
		cmocka_unit_test(an_error_keeps_its_cause_under_context),
		cmocka_unit_test(a_note_is_kept_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
