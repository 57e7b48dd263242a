/* Rings, the drain and the merge, fed by a stand-in for the kernel. */
#include "collect/rings/merge.h"
#include "fake_ring.h"
#include "unit.h"

#include <sprof/base/clock.h>
#include <sprof/base/procfs.h>

#include <poll.h>

#define EVENT_ID 7
#define COPY_SIZE 8192ULL

static int set_up(void **state)
{
	struct event_table *events = NEW(struct event_table);
	struct event_description event = { 0 };

	event.attr.sample_type = PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CGROUP;
	layout_apply(&event.attr);
	vec_push(&events->list, event);
	u64_map_insert(&events->index_of_id, EVENT_ID)->value = 0;
	*state = events;
	return 0;
}

static int tear_down(void **state)
{
	event_table_deinit(*state);
	free(*state);
	return 0;
}

/* A sample as the kernel lays it out, with @filled bytes of a copy of @reserved. */
static bool write_sample(struct ring *ring, u64 time, u64 serial, u64 reserved, u64 filled)
{
	AUTO_VEC byte_vec record = { 0 };
	struct sample_head head = { { PERF_RECORD_SAMPLE }, EVENT_ID, serial, 1, 1, time };

	vec_extend(&record, sizeof(head));
	bytes_put_u64(&record, ring->cpu);
	bytes_put_u64(&record, reserved);
	for (u64 i = 0; i < reserved; i++)
		bytes_put_u8(&record, (u8)(serial + i));
	if (reserved)
		bytes_put_u64(&record, filled);
	bytes_put_u64(&record, ~serial);
	head.header.size = record.len;
	memcpy(record.data, &head, sizeof(head));
	return fake_ring_write(ring, &record);
}

static void drain_into(struct ring *ring, const struct event_table *events, size_t sample_limit,
		       byte_vec *to)
{
	AUTO_VEC byte_vec scratch = { 0 };
	struct ring_progress progress;

	to->len = 0;
	progress = ring_read(ring,
			     &(struct ring_copy){ to, sample_limit, SIZE_MAX, events, &scratch });
	ring_advance(ring, &progress);
	assert_int_equal(fake_ring_used(ring), 0);
}

static struct record take_record(struct cursor *records)
{
	struct perf_event_header header;

	assert_true(records->left >= sizeof(header));
	memcpy(&header, records->at, sizeof(header));
	return record_view(cursor_bytes(records, header.size), header.size);
}

static void copies_are_cut_wherever_they_wrap(void **state)
{
	const struct event_table *events = *state;
	struct ring ring = fake_ring_create(2 * COPY_SIZE, 3);
	AUTO_VEC byte_vec copied = { 0 };
	u64 seed = 1;

	for (u64 serial = 0; serial < 1000; serial++) {
		u64 filled = serial < 2 ? serial * COPY_SIZE : test_random(&seed) % COPY_SIZE;
		struct record record;
		struct sample sample;

		assert_true(write_sample(&ring, 1, serial, COPY_SIZE, filled));
		drain_into(&ring, events, SIZE_MAX, &copied);
		assert_in_range(copied.len, filled, filled + 80);
		record = record_view(copied.data, copied.len);
		assert_true(record_decode_sample(&record, &events->list.data[0].attr, &sample));
		assert_int_equal(sample.ip, serial);
		assert_int_equal(sample.cgroup, ~serial);
		assert_int_equal(sample.stack_size, filled);
		for (u64 i = 0; i < filled; i += 97)
			assert_int_equal(sample.stack[i], (u8)(serial + i));
	}
	fake_ring_destroy(&ring);
}

static void brief_readings_add_up_to_a_whole_one(void **state)
{
	struct ring ring = fake_ring_create(4 * MIB, 0);
	AUTO_VEC byte_vec copied = { 0 }, scratch = { 0 };
	const struct ring_copy brief = { &copied, SIZE_MAX, SIZE_MAX, *state, &scratch, true };
	struct ring_progress progress;
	u64 written = 0, readings = 0;
	struct cursor records;

	while (write_sample(&ring, written, written, COPY_SIZE, 64))
		written++;
	do {
		progress = ring_read(&ring, &brief);
		ring_advance(&ring, &progress);
		assert_int_equal(progress.is_partial, fake_ring_used(&ring) != 0);
		readings++;
	} while (progress.is_partial);
	assert_true(readings > 2 && ring.ended_full);
	records = cursor_make(copied.data, copied.len);
	for (u64 time = 0; time < written; time++)
		assert_int_equal(layout_origin(take_record(&records).data).time, time);
	assert_int_equal(records.left, 0);
	fake_ring_destroy(&ring);
}

static void a_full_queue_counts_samples_and_keeps_sideband(void **state)
{
	const struct event_table *events = *state;
	struct ring ring = fake_ring_create(4096, 0);
	AUTO_VEC byte_vec comm = { 0 }, copied = { 0 };
	struct lost_record lost;
	struct cursor records;
	struct record record;

	record_encode_comm(&comm, &events->list.data[0].attr, &(struct record_origin){ .time = 9 },
			   &(struct comm_record){ 1, 1, true, "new" });
	for (u64 i = 0; i < 5; i++)
		assert_true(write_sample(&ring, i, i, 0, 0));
	assert_true(fake_ring_write(&ring, &comm));
	drain_into(&ring, events, 1, &copied);
	records = cursor_make(copied.data, copied.len);
	assert_int_equal(take_record(&records).type, PERF_RECORD_SAMPLE);
	assert_int_equal(take_record(&records).type, PERF_RECORD_COMM);
	record = take_record(&records);
	assert_true(record_decode_lost(&record, &lost));
	assert_int_equal(lost.count, 4);
	assert_int_equal(lost.id, EVENT_ID);
	assert_int_equal(records.left, 0);
	fake_ring_destroy(&ring);
}

static void a_corrupt_size_does_not_hang_the_reader(void **state)
{
	struct ring ring = fake_ring_create(4096, 0);
	AUTO_VEC byte_vec zeros = { 0 }, copied = { 0 };

	vec_resize(&zeros, 64, 0);
	assert_true(fake_ring_write(&ring, &zeros));
	drain_into(&ring, *state, SIZE_MAX, &copied);
	assert_int_equal(copied.len, 0);
	fake_ring_destroy(&ring);
}

/* Takes what is ready, which must be the samples that come next. */
static void take_in_order(struct merge *merge, u64 *next_serial)
{
	struct sample_head head;
	struct record record;

	while (merge_next(merge, &record)) {
		memcpy(&head, record.data, sizeof(head));
		assert_int_equal(head.ip, (*next_serial)++);
	}
}

/* One writer makes each record the cause of the next, on whichever ring. */
static void causes_come_first_across_rings_and_threads(void **state)
{
	enum {
		CPUS = 96,
		SAMPLES = 30000
	};
	s64 offset = procfs_clock_offset_ns();
	struct ring rings[CPUS];
	struct merge merge = { 0 };
	u64 seed = 2, taken = 0, time = 0;

	for (u32 i = 0; i < CPUS; i++)
		rings[i] = fake_ring_create(8192, i);
	assert_ok(drain_start(&(struct drain_options){ rings, CPUS, *state, CPUS }, &merge.drain));
	for (u64 serial = 0; serial < SAMPLES; serial++) {
		struct ring *ring = &rings[test_random(&seed) % CPUS];
		u64 before = time;

		while (fake_ring_used(ring) > ring->size - 128) {
			poll(&(struct pollfd){ drain_fd(merge.drain), POLLIN }, 1, -1);
			take_in_order(&merge, &taken);
		}
		while (time == before)
			time = clock_now_ns() - offset;
		assert_true(write_sample(ring, time, serial, 0, 0));
	}
	drain_stop(merge.drain);
	take_in_order(&merge, &taken);
	assert_int_equal(taken, SAMPLES);
	merge_deinit(&merge);
	drain_destroy(merge.drain);
	for (u32 i = 0; i < CPUS; i++)
		fake_ring_destroy(&rings[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_are_cut_wherever_they_wrap),
		cmocka_unit_test(brief_readings_add_up_to_a_whole_one),
		cmocka_unit_test(a_full_queue_counts_samples_and_keeps_sideband),
		cmocka_unit_test(a_corrupt_size_does_not_hang_the_reader),
		cmocka_unit_test(causes_come_first_across_rings_and_threads),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
