/* Return addresses that arm64 has signed. */
#include "unit.h"

#include "perfdata/layout.h"
#include "unwind/cfi.h"

#include <sprof/perfdata/header.h>

#include <dwarf.h>

#define FUNCTION 0x1000
#define LINK 30

static void put_entry(byte_vec *to, const u8 *body, u32 size)
{
	vec_append(to, &size, sizeof(size));
	vec_append(to, body, size);
}

#define PUT_ENTRY(to, ...) \
	put_entry(to, (const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }))

/* Each operand of 0x2b would change the row if it were run as an instruction. */
static void instructions_about_signing_leave_the_rules_alone(void **state)
{
	struct cfi_section section = { .arch = arch_by_name("aarch64") };
	AUTO_VEC byte_vec bytes = { 0 };
	struct cfi_reader reader;
	size_t fde;

	PUT_ENTRY(&bytes, 0xff, 0xff, 0xff, 0xff, 1, 'z', 'R', 0, 4, 0x78, LINK, 1, DW_EH_PE_udata2,
		  DW_CFA_def_cfa, 31, 0);
	fde = bytes.len;
	PUT_ENTRY(&bytes, 0, 0, 0, 0, 0, 0x10, 12, 0, 0, 0x2c, DW_CFA_advance_loc | 1, 0x2b, 2,
		  0xfc, 0x7e, DW_CFA_def_cfa_offset, 32, DW_CFA_advance_loc | 1, 0x2d,
		  DW_CFA_offset | LINK, 3);
	section.data = bytes.data;
	section.size = bytes.len;
	cfi_reader_init(&reader, &section);
	assert_true(cfi_reader_open(&reader, fde, FUNCTION, FUNCTION + 12));
	for (u64 row = 0; row < 3; row++) {
		assert_true(cfi_reader_next(&reader));
		assert_int_equal(reader.start, FUNCTION + 4 * row);
		assert_int_equal(reader.state.cfa_offset, row ? 32 : 0);
	}
	assert_int_equal(reader.state.registers[LINK].kind, CFI_AT_OFFSET);
	assert_int_equal(reader.state.registers[LINK].value, -24);
}

static void a_recording_stores_the_mask_of_its_host(void **state)
{
	struct perfdata_extras extras = { 0 };
	AUTO_VEC byte_vec stored = { 0 };
	u64 address = (u64)&extras;

	extras_put(&stored, 1, NULL);
	assert_ok(extras_parse(cursor_make(stored.data, stored.len), &extras));
	assert_int_equal(extras.code_address_mask, arch_host_code_address_mask());
	assert_int_equal(address & extras.code_address_mask, address);
#ifdef __aarch64__
	for (u64 i = 0; i < 64; i++) {
		register u64 link __asm__("x30") = address + i;
		u64 signed_address;

		__asm__("hint #25\n\tmov %0, x30" : "=r"(signed_address), "+r"(link)); /* PACIASP */
		assert_int_equal(signed_address & extras.code_address_mask, address + i);
	}
#endif
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_about_signing_leave_the_rules_alone),
		cmocka_unit_test(a_recording_stores_the_mask_of_its_host),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
