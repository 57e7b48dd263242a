/* The kernel's tables keep within their memory, and give way only when they are idle. */
#include "unit.h"

#include "record/bpf/tables.h"

#include <fcntl.h>
#include <sys/utsname.h>

/* Three of these fit. */
#define LARGE (BPF_TABLE_WORD_LIMIT * 3 / 10)

struct fixture {
	struct bpf_walker *walker;
	struct bpf_tables *tables;
};

/* Any other error, above all the verifier's refusal, is a fault of the programs. */
static bool is_out_of_reach(const struct error *error)
{
	struct utsname kernel;

	assert_int_equal(uname(&kernel), 0);
	return !HAVE_BPF || strverscmp(kernel.release, "6.1") < 0 ||
	       strstr(error->message, "may not load") || strstr(error->message, "has no BTF") ||
	       strstr(error->message, "can deadlock");
}

static int load(void **state)
{
	struct fixture *fixture = *state = NEW(struct fixture);
	AUTO(error_destroy)
	struct error *error =
		bpf_walker_create(&(struct bpf_walker_options){ 0 }, &fixture->walker);

	if (error) {
		print_message("%s\n", error->message);
		return is_out_of_reach(error) ? 0 : -1;
	}
	if (HAVE_BPF)
		assert_ok(bpf_tables_create(fixture->walker, &fixture->tables));
	return 0;
}

static int unload(void **state)
{
	struct fixture *fixture = *state;

	if (HAVE_BPF && fixture->tables) {
		bpf_tables_destroy(fixture->tables);
		bpf_walker_destroy(fixture->walker);
	}
	free(fixture);
	return 0;
}

static bool add(struct bpf_tables *tables, u64 key, u64 content, size_t size, bool may_evict)
{
	AUTO_VEC u32_vec words = { 0 };

	vec_resize(&words, size, 0);
	return HAVE_BPF && bpf_tables_add(tables, (struct table_name){ key, content },
					  &(struct table_layout){ 0 }, &words, may_evict);
}

static bool has(const struct bpf_tables *tables, u64 key, u64 content)
{
	return HAVE_BPF && bpf_tables_contain(tables, (struct table_name){ key, content });
}

static void oldest_idle_table_is_evicted(void **state)
{
	struct bpf_tables *tables = ((struct fixture *)*state)->tables;

	if (!HAVE_BPF || !tables) {
		skip();
		return;
	}
	assert_true(add(tables, 10, 0, LARGE, true));
	bpf_tables_tick(tables);
	assert_true(add(tables, 11, 0, LARGE, true) && add(tables, 12, 0, LARGE, true));
	assert_false(add(tables, 13, 0, LARGE, true));
	bpf_tables_tick(tables);
	assert_false(add(tables, 13, 0, LARGE, false));
	assert_true(add(tables, 13, 0, LARGE, true));
	assert_true(!has(tables, 10, 0) && has(tables, 11, 0) && has(tables, 12, 0));

	assert_true(add(tables, 11, 1, LARGE, false));
	assert_true(has(tables, 11, 1) && !has(tables, 11, 0) && has(tables, 13, 0));
}

static void small_table_is_not_evicted_for_a_large_one(void **state)
{
	struct bpf_tables *tables = ((struct fixture *)*state)->tables;

	if (!HAVE_BPF || !tables) {
		skip();
		return;
	}
	assert_true(add(tables, 20, 0, BLOCK_WORDS, false));
	bpf_tables_tick(tables);
	bpf_tables_tick(tables);
	assert_true(add(tables, 21, 0, BPF_TABLE_WORD_LIMIT, true));
	bpf_tables_tick(tables);
	bpf_tables_tick(tables);
	assert_true(add(tables, 22, 0, BPF_TABLE_WORD_LIMIT, true));
	assert_true(has(tables, 20, 0) && !has(tables, 21, 0));
	assert_false(add(tables, 23, 0, BPF_TABLE_WORD_LIMIT + 1, true));
}

static void file_has_one_key_until_it_changes(void **state)
{
	struct bpf_tables *tables = ((struct fixture *)*state)->tables;
	AUTO_CLOSE int fd = open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	u64 first, again, grown;

	if (!HAVE_BPF || !tables) {
		skip();
		return;
	}
	assert_true(bpf_tables_file_key(tables, fd, &first));
	assert_true(bpf_tables_file_key(tables, fd, &again));
	assert_int_equal(write(fd, "x", 1), 1);
	assert_true(bpf_tables_file_key(tables, fd, &grown));
	assert_true(first == again && first != grown);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(oldest_idle_table_is_evicted),
		cmocka_unit_test(small_table_is_not_evicted_for_a_large_one),
		cmocka_unit_test(file_has_one_key_until_it_changes),
	};

	return cmocka_run_group_tests(tests, load, unload);
}
