#include <sprof/event/chain.h>

#include "unit.h"

#include <sys/mman.h>

#define ALL_SAMPLE_FIELDS ((1U << 24) - 1)

static struct perf_event_attr attr_with(u64 sample_type)
{
	return (struct perf_event_attr){ .sample_type = sample_type,
					 .sample_id_all = true,
					 .sample_period = 77,
					 .sample_regs_user = 0x15 };
}

static const u64 chain[] = { PERF_CONTEXT_USER, 0x1000, 0x2000 };
static const u64 registers[] = { 11, 22, 33 };
static const struct record_origin origin = { .time = 500, .id = 9, .pid = 10, .tid = 11, .cpu = 3 };

static struct sample full_sample(void)
{
	return (struct sample){
		.origin = origin,
		.misc = PERF_RECORD_MISC_USER,
		.ip = 0x1000,
		.period = 5,
		.cgroup = 1234,
		.chain = chain,
		.chain_length = ARRAY_SIZE(chain),
		.raw = (const u8 *)"raw!",
		.raw_size = 4,
		.regs_abi = PERF_SAMPLE_REGS_ABI_64,
		.regs_mask = 0x15,
		.regs = registers,
		.stack = (const u8 *)"some stack",
		.stack_size = 10,
	};
}

static void any_layout_of_a_sample_decodes_to_what_was_encoded(UNUSED void **state)
{
	struct sample written = full_sample(), read;
	u64 seed = 1;

	for (int round = 0; round < 2000; round++) {
		struct perf_event_attr attr = attr_with(test_random(&seed) & ALL_SAMPLE_FIELDS);
		u64 type = attr.sample_type;
		AUTO_VEC byte_vec bytes = { 0 };
		struct record record;

		attr.read_format = test_random(&seed) & 0x1f;
		record_encode_sample(&bytes, &attr, &written);
		record = record_view(bytes.data, bytes.len);
		assert_int_equal(bytes.len % 8, 0);
		assert_true(record_decode_sample(&record, &attr, &read));
		assert_int_equal(read.origin.tid, type & PERF_SAMPLE_TID ? 11 : -1);
		assert_int_equal(read.origin.cpu, type & PERF_SAMPLE_CPU ? 3 : NO_ID);
		assert_int_equal(read.period, type & PERF_SAMPLE_PERIOD ? 5 : 77);
		assert_int_equal(read.chain_length, type & PERF_SAMPLE_CALLCHAIN ? 3 : 0);
		assert_int_equal(read.stack_size, type & PERF_SAMPLE_STACK_USER ? 10 : 0);
		assert_int_equal(read.cgroup, type & PERF_SAMPLE_CGROUP ? 1234 : 0);
		assert_int_equal(record_time(&record, &attr), read.origin.time);
		assert_int_equal(record_event_id(&record, &attr), read.origin.id);
		if (type & PERF_SAMPLE_REGS_USER)
			assert_memory_equal(read.regs, registers, sizeof(registers));
	}
}

static void any_layout_of_an_origin_decodes_to_what_was_encoded(UNUSED void **state)
{
	u64 seed = 2;

	for (int round = 0; round < 500; round++) {
		struct perf_event_attr attr = attr_with(test_random(&seed) & ALL_SAMPLE_FIELDS);
		bool has_id = attr.sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER);
		AUTO_VEC byte_vec bytes = { 0 };
		struct record_origin read;
		struct comm_record comm;
		struct record record;

		record_encode_comm(&bytes, &attr, &origin,
				   &(struct comm_record){ 1, 2, true, "a b" });
		record = record_view(bytes.data, bytes.len);
		assert_true(record_decode_comm(&record, &comm) && comm.is_exec);
		assert_string_equal(comm.comm, "a b");
		assert_true(record_decode_origin(&record, &attr, &read));
		assert_int_equal(read.time, attr.sample_type & PERF_SAMPLE_TIME ? 500 : 0);
		assert_int_equal(read.id, has_id ? 9 : 0);
		assert_int_equal(record_time(&record, &attr), read.time);
		assert_int_equal(record_event_id(&record, &attr), read.id);
	}
}

static void a_cut_sample_is_malformed(UNUSED void **state)
{
	struct perf_event_attr attr = attr_with((PERF_SAMPLE_CGROUP * 2 - 1) & ~PERF_SAMPLE_AUX);
	struct sample written = full_sample(), read;
	AUTO_VEC byte_vec bytes = { 0 };

	record_encode_sample(&bytes, &attr, &written);
	for (size_t size = sizeof(struct perf_event_header); size < bytes.len; size++) {
		AUTO_FREE u8 *copy = memory_copy(bytes.data, size);
		struct record record = record_view(copy, size);

		assert_false(record_decode_sample(&record, &attr, &read));
	}
}

static void a_chain_too_long_for_a_record_is_marked_unfinished(UNUSED void **state)
{
	struct perf_event_attr attr = attr_with(PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN);
	AUTO_FREE u64 *deep = NEW_ARRAY(u64, 10000);
	struct sample written = { .chain = deep, .chain_length = 10000 }, read;
	AUTO_VEC byte_vec bytes = { 0 };
	struct record record;

	record_encode_sample(&bytes, &attr, &written);
	record = record_view(bytes.data, bytes.len);
	assert_int_equal(bytes.len, RECORD_MAX_SIZE);
	assert_true(record_decode_sample(&record, &attr, &read));
	assert_true(chain_is_truncated(read.chain, read.chain_length));
}

static void a_mapping_keeps_its_build_id(UNUSED void **state)
{
	struct perf_event_attr attr = attr_with(PERF_SAMPLE_TID);
	struct mmap_record written = { .pid = 4,
				       .start = 0x4000,
				       .build_id = { 1, 2, 3 },
				       .build_id_size = 3,
				       .protection = PROT_EXEC,
				       .path = "/bin/x" };
	AUTO_VEC byte_vec bytes = { 0 };
	struct mmap_record read;
	struct record record;

	record_encode_mmap(&bytes, &attr, &origin, &written);
	record = record_view(bytes.data, bytes.len);
	assert_true(record_decode_mmap(&record, &read));
	assert_int_equal(read.build_id_size, 3);
	assert_memory_equal(read.build_id, written.build_id, sizeof(read.build_id));
	assert_string_equal(read.path, "/bin/x");
	assert_false(read.in_kernel);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_layout_of_a_sample_decodes_to_what_was_encoded),
		cmocka_unit_test(any_layout_of_an_origin_decodes_to_what_was_encoded),
		cmocka_unit_test(a_cut_sample_is_malformed),
		cmocka_unit_test(a_chain_too_long_for_a_record_is_marked_unfinished),
		cmocka_unit_test(a_mapping_keeps_its_build_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
