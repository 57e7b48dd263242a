#include "unit.h"

#include "unwind/retired.h"

#include <elf.h>
#include <sys/mman.h>

#define BASE 0x10000ULL
/* There, a 64-bit little-endian ELF file has the bytes of the x86 instruction add (%rcx), %al. */
#define OFFSET EI_CLASS
#define LENGTH 2

/* Maps @path in place of the last file, and returns how far its instruction moves the pc. */
static u64 advance_in(struct retired_cache *cache, struct task_table *tasks, const char *path)
{
	const struct mmap_record map = { .pid = 1,
					 .tid = 1,
					 .start = BASE,
					 .length = BASE,
					 .protection = PROT_EXEC,
					 .path = path };
	struct walk walk = { .arch = arch_by_elf_machine(EM_X86_64) };

	task_table_apply_mmap(tasks, &map);
	walk.space = task_table_find(tasks, 1, 1)->space;
	walk.registers.value[walk.arch->pc] = BASE + OFFSET;
	assert_true(retired_reconcile(cache, &walk));
	return walk.registers.value[walk.arch->pc] - (BASE + OFFSET);
}

/* Each mapping frees the object before it, whose memory and id a later one soon gets. */
static void a_new_object_does_not_get_the_instructions_of_a_freed_one(void **state)
{
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ 0 });
	AUTO(task_table_destroy) struct task_table *tasks = task_table_create(objects);
	CLEANUP(retired_cache_deinit) struct retired_cache cache = { 0 };

	for (int round = 0; round < 100; round++) {
		assert_int_equal(advance_in(&cache, tasks, "/proc/self/exe"), LENGTH);
		assert_int_equal(advance_in(&cache, tasks, "/absent/first"), 0);
		assert_int_equal(advance_in(&cache, tasks, "/absent/second"), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_object_does_not_get_the_instructions_of_a_freed_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
