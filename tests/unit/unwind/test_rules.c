/* The rules of real files: against libdw, and the table against single look-ups. */
#include "unit.h"

#include "unwind/source.h"

#include <sprof/arch/table_search.h>
#include <sprof/unwind/table.h>

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#define PROBES 20000

struct table_memory {
	const u32_vec *words;
};

static inline u32 table_word(struct table_memory *memory, u32 position)
{
	assert_in_range(position, 0, memory->words->len - 1);
	return memory->words->data[position];
}

struct fixture {
	struct object_table *objects;
	struct object *library;
	struct rule_source *source;
	struct elf_segment code;
};

static int open_c_library(void **state)
{
	struct fixture *fixture = NEW(struct fixture);
	Dl_info library;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
	fixture->objects = object_table_create(&(struct object_table_options){ 0 });
	fixture->library = object_table_intern_file(fixture->objects, library.dli_fname, "");
	fixture->source = rule_source_create(fixture->library);
	assert_non_null(fixture->source);
	vec_for_each(segment, rule_source_segments(fixture->source))
		if (segment->executable)
			fixture->code = *segment;
	*state = fixture;
	return 0;
}

static int close_c_library(void **state)
{
	struct fixture *fixture = *state;

	rule_source_destroy(fixture->source);
	object_table_destroy(fixture->objects);
	free(fixture);
	return 0;
}

static void assert_same_slot(Dwarf_Frame *frame, int number, u8 place, s32 offset)
{
	Dwarf_Op space[3], *operations;
	size_t count;

	assert_int_equal(dwarf_frame_register(frame, number, space, &operations, &count), 0);
	if (place == PLACE_REGISTER)
		assert_int_equal(count, 0);
	if (place != PLACE_AT_CFA)
		return;
	assert_int_equal(operations[0].atom, DW_OP_call_frame_cfa);
	assert_int_equal(count > 1 ? (s64)operations[1].number : 0, offset);
}

static void assert_same_rule(Dwarf_Frame *frame, const struct unwind_rule *rule)
{
	const struct arch *arch = arch_host();
	bool is_signal;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	Dwarf_Op *cfa;
	size_t count;

	assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
	assert_int_equal(count, 1);
	assert_int_equal(rule_kind_from((u8)cfa->number, arch->sp, arch->fp), rule->kind);
	assert_int_equal((s64)cfa->number2, rule->cfa_offset);
	assert_int_equal(is_signal, !!(rule->flags & RULE_SIGNAL));
	assert_same_slot(frame, return_register, rule->return_place, rule->return_offset);
	assert_same_slot(frame, arch->fp, rule->fp_place, rule->fp_offset);
}

static void rules_are_those_of_libdw(void **state)
{
	struct fixture *fixture = *state;
	AUTO(elf_file_close) struct elf_file *file = NULL;
	u64 seed = 1, compared = 0;
	Dwarf_CFI *oracle;

	assert_ok(elf_file_open(fixture->library, &file));
	oracle = dwarf_getcfi_elf(elf_file_handle(file));
	assert_non_null(oracle);
	for (int i = 0; i < PROBES; i++) {
		struct rule_query query = {
			fixture->code.address + test_random(&seed) % fixture->code.size, UINT64_MAX
		};
		const struct cfi_reader *row = rule_source_query(fixture->source, &query).row;
		AUTO_FREE Dwarf_Frame *frame = NULL;
		bool is_described = dwarf_cfi_addrframe(oracle, query.address, &frame) == 0;

		assert_true(is_described ? query.rule.kind != RULE_NONE : !row);
		if (row && query.rule.kind >= RULE_FROM_SP && !(query.rule.flags & RULE_INDIRECT) &&
		    !rule_is_dead_end(&query.rule)) {
			assert_same_rule(frame, &query.rule);
			compared++;
		}
	}
	assert_in_range(compared, PROBES / 2, PROBES);
	dwarf_cfi_end(oracle);
}

static void table_gives_the_same_rules(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unwind_table_deinit) struct unwind_table table = { 0 };
	struct table_memory memory = { &table.words };
	u64 seed = 2;

	assert_ok(unwind_table_build(fixture->library, SIZE_MAX, UINT64_MAX, &table));
	for (int i = 0; i < 5 * PROBES; i++) {
		u64 within = test_random(&seed) % fixture->code.size;
		struct rule_query query = { fixture->code.address + within, UINT64_MAX };
		u32 position = table_search(&memory, &table.layout, fixture->code.offset + within);

		rule_source_query(fixture->source, &query);
		assert_in_range(position, table.layout.rules, table.words.len - TABLE_RULE_WORDS);
		assert_memory_equal(&table.words.data[position], &query.rule, sizeof(query.rule));
	}
	assert_int_equal(table_search(&memory, &table.layout, 1ULL << 44), 0);
}

static void table_keeps_to_its_limit(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unwind_table_deinit) struct unwind_table table = { 0 };

	assert_fails(unwind_table_build(fixture->library, 2000, 0, &table), "too large");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_are_those_of_libdw),
		cmocka_unit_test(table_gives_the_same_rules),
		cmocka_unit_test(table_keeps_to_its_limit),
	};

	return cmocka_run_group_tests(tests, open_c_library, close_c_library);
}
