/*
 * Rules that are derived from a library's instructions, against its real unwind information. The
 * analysis is shown neither that nor the symbols. Arguments name other libraries to compare.
 */
#include "unit.h"

#include "unwind/code/derive.h"
#include "unwind/source.h"

#include <dlfcn.h>
#include <stdio.h>

#define STRETCH_SIZE (128 * KIB)
#define STRETCHES_IN_A_TEST 4

struct comparison {
	u64 described; /* instructions with a plain rule in the unwind information */
	u64 derived;
	u64 different;
	bool is_verbose;
};

static bool has_no_symbol(void *context UNUSED, u64 address UNUSED)
{
	return false;
}

/* Rules may reach the same frame from different registers, and then cannot be compared. */
static bool contradicts(const struct unwind_rule *derived, const struct unwind_rule *real)
{
	if (derived->kind == RULE_OUTERMOST)
		return true;
	if (derived->kind == real->kind && !(derived->flags & RULE_INDIRECT) &&
	    derived->cfa_offset != real->cfa_offset)
		return true;
	return (derived->return_place == PLACE_AT_CFA && real->return_place == PLACE_AT_CFA &&
		derived->return_offset != real->return_offset) ||
	       (derived->fp_place == PLACE_AT_CFA && real->fp_place == PLACE_AT_CFA &&
		derived->fp_offset != real->fp_offset) ||
	       (derived->kind == RULE_FROM_SP && real->kind == RULE_FROM_FP &&
		derived->fp_place == PLACE_REGISTER);
}

static void compare_stretch(struct rule_source *source, const struct code_stretch *stretch,
			    struct comparison *comparison)
{
	AUTO_VEC span_vec spans = { 0 };
	struct cursor code = stretch->bytes;

	code_derive(stretch, &spans);
	for (u64 address = stretch->address; code.left;) {
		struct machine_instruction instruction =
			decoder_decode(stretch->decoder, code, address);
		struct rule_query real = { address, UINT64_MAX }, derived = real;

		cursor_bytes(&code, instruction.length);
		address += instruction.length;
		if (instruction.control == CONTROL_PADDING || instruction.control == CONTROL_TRAP ||
		    !rule_source_query(source, &real).row || real.rule.kind < RULE_FROM_SP ||
		    real.rule.flags || rule_is_dead_end(&real.rule))
			continue;
		comparison->described++;
		if (!spans_query(&spans, &derived)) {
			if (comparison->is_verbose)
				printf("%llx has no rule\n", real.address);
			continue;
		}
		comparison->derived++;
		if (!contradicts(&derived.rule, &real.rule))
			continue;
		comparison->different++;
		if (comparison->is_verbose)
			printf("%llx differs: kind %d and offset %d, not %d and %d\n", real.address,
			       derived.rule.kind, derived.rule.cfa_offset, real.rule.kind,
			       real.rule.cfa_offset);
	}
}

/* Compares up to @most stretches, spread over the library's code. */
static void compare_library(const char *path, u64 most, struct comparison *comparison)
{
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ 0 });
	struct object *library = object_table_intern_file(objects, path, "");
	AUTO(rule_source_destroy) struct rule_source *source = rule_source_create(library);
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(decoder_destroy) struct decoder *decoder = NULL;
	const struct elf_section *text;
	struct cursor bytes;

	assert_non_null(source);
	decoder = decoder_create(rule_source_arch(source));
	assert_ok(elf_file_open(library, &file));
	text = elf_file_find_section(file, ".text");
	assert_ok(elf_section_bytes(file, text, &bytes));
	for (u64 at = 0; at < bytes.left;
	     at += STRETCH_SIZE * (bytes.left / STRETCH_SIZE / most + 1)) {
		struct code_stretch stretch = {
			rule_source_arch(source),
			decoder,
			cursor_make(bytes.at + at, MIN(bytes.left - at, STRETCH_SIZE)),
			text->header.sh_addr + at,
			text->header.sh_addr,
			text->header.sh_addr + bytes.left,
			.has_symbol = has_no_symbol,
		};

		compare_stretch(source, &stretch, comparison);
	}
	printf("%s: of %llu instructions, %.2f%% get a rule, and %llu a different one\n", path,
	       comparison->described,
	       100.0 * (double)comparison->derived / (double)comparison->described,
	       comparison->different);
}

static void assert_agrees(const char *path)
{
	struct comparison comparison = { 0 };

	compare_library(path, STRETCHES_IN_A_TEST, &comparison);
	assert_in_range(comparison.derived, comparison.described * 95 / 100 + 1, UINT64_MAX);
	/* Some of glibc's assembly has wrong tables, and its cold code is a run of calls of abort(). */
	assert_in_range(comparison.different, 0, comparison.derived / 100);
}

static void agrees_with_the_c_library(void **state UNUSED)
{
	Dl_info library;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
	assert_agrees(library.dli_fname);
}

static void agrees_with_the_c_library_of_arm64(void **state UNUSED)
{
	const char *path = "/usr/aarch64-linux-gnu/lib/libc.so.6";

	if (access(path, R_OK))
		path = "/lib/aarch64-linux-gnu/libc.so.6";
	if (access(path, R_OK)) {
		print_message("no C library for arm64 is installed\n");
		skip();
	}
	assert_agrees(path);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_the_c_library),
		cmocka_unit_test(agrees_with_the_c_library_of_arm64),
	};

	for (int i = 1; i < argc; i++)
		compare_library(argv[i], 32, &(struct comparison){ .is_verbose = true });
	return argc > 1 ? 0 : cmocka_run_group_tests(tests, NULL, NULL);
}
