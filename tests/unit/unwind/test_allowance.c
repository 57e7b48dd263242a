/* The limit on the time that the analysis of code without tables may take. */
#include "unit.h"

#include "unwind/cache.h"

#include <link.h>

#ifdef __aarch64__
#define COUNT_DOWN "subs x0, x0, 1"
#else
#define COUNT_DOWN "dec %rdi"
#endif

__asm__(".pushsection .text; .balign 16; .type bare, %function; bare: .rept 16; " COUNT_DOWN
	"; .endr; ret; .size bare, . - bare; .popsection");
extern const char bare[];

static void a_refusal_truncates_and_is_not_remembered(void **state UNUSED)
{
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ 0 });
	AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
	struct object *self = object_table_intern_file(objects, path, "");
	CLEANUP(rule_cache_deinit) struct rule_cache cache = { .allowance = { 4, UINT64_MAX } };
	const struct rule_source *source = rule_cache_source(&cache, self);
	u64 offset = 0;

	assert_non_null(source);
	assert_true(elf_address_to_offset(rule_source_segments(source),
					  (uintptr_t)bare - _r_debug.r_map->l_addr, &offset));
	assert_int_equal(rule_cache_find(&cache, self, offset)->return_place, PLACE_LOST);
	cache.allowance.paid_until = 0;
	assert_int_not_equal(rule_cache_find(&cache, self, offset)->return_place, PLACE_LOST);
	assert_int_not_equal(cache.allowance.paid_until, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refusal_truncates_and_is_not_remembered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
