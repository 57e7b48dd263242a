#include "ring.h"

/* Below this, cutting a stack copy would save less than finding it costs. */
#define WORTH_CUTTING 2048
/* A sideband ring with less room than this has probably turned a record away. */
#define LEAST_SIDEBAND_ROOM 512
#define BRIEF_READ_SIZE (768 * KIB)

/* Returns the @size bytes at @position, in one piece. */
static const u8 *ring_bytes(const struct ring *ring, u64 position, size_t size, byte_vec *scratch)
{
	size_t offset = position & (ring->size - 1), first = ring->size - offset;

	if (likely(size <= first))
		return ring->data + offset;
	scratch->len = 0;
	vec_append(scratch, ring->data + offset, first);
	vec_append(scratch, ring->data, size - first);
	return scratch->data;
}

/* A copy is its size, that many bytes, and the number of them that the kernel filled. */
static bool copy_cut_sample(const struct record *record, const struct ring_copy *copy)
{
	u32 event = event_table_find(copy->events, layout_origin(record->data).id);
	size_t start = copy->to->len, before, after;
	struct perf_event_header header = { record->type, record->misc, 0 };
	struct sample sample;
	u64 reserved, kept;

	if (event == NO_ID ||
	    !record_decode_sample(record, &copy->events->list.data[event].attr, &sample) ||
	    !sample.stack)
		return false;
	before = (size_t)(sample.stack - record->data) - sizeof(reserved);
	memcpy(&reserved, record->data + before, sizeof(reserved));
	kept = MAX(ALIGN_UP(sample.stack_size, sizeof(u64)), sizeof(u64));
	if (kept >= reserved || reserved > record->size - before - sizeof(reserved))
		return false;
	after = before + sizeof(reserved) + reserved;
	vec_append(copy->to, record->data, before);
	bytes_put_u64(copy->to, kept);
	vec_append(copy->to, sample.stack, kept);
	vec_append(copy->to, record->data + after, record->size - after);
	header.size = (u16)(copy->to->len - start);
	memcpy(copy->to->data + start, &header, sizeof(header));
	return true;
}

static void put_lost(const struct ring *ring, const struct ring_copy *copy,
		     struct record_origin origin, u64 count)
{
	origin.cpu = ring->cpu;
	record_encode_lost(copy->to, &copy->events->list.data[0].attr, &origin, PERF_RECORD_LOST,
			   &(struct lost_record){ origin.id, count });
}

static void copy_record(const struct record *record, const struct ring_copy *copy,
			struct ring_progress *progress)
{
	struct lost_record lost;

	if (record->type == PERF_RECORD_LOST && record_decode_lost(record, &lost))
		progress->lost += lost.count;
	if (record->type != PERF_RECORD_SAMPLE || record->size < WORTH_CUTTING ||
	    !copy_cut_sample(record, copy))
		vec_append(copy->to, record->data, record->size);
}

/*
 * The acquire keeps our reads of the records after the kernel's writes, and the release in
 * ring_advance() keeps them before the kernel's reuse of the space.
 */
struct ring_progress ring_read(const struct ring *ring, const struct ring_copy *copy)
{
	u64 tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
	u64 head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	struct ring_progress progress = { .had_records = head != tail,
					  .was_full = head - tail + UINT16_MAX > ring->size };
	bool was_full = ring->is_sideband && head - tail + LEAST_SIDEBAND_ROOM > ring->size;
	struct record_origin last = { 0 };
	const u64 start = tail;
	u64 dropped = 0;

	while (tail != head && copy->to->len < copy->limit) {
		struct perf_event_header header;
		struct record record;

		progress.is_partial = copy->is_brief && !ring->is_sideband &&
				      tail - start >= BRIEF_READ_SIZE;
		if (progress.is_partial)
			break;
		memcpy(&header, ring_bytes(ring, tail, sizeof(header), copy->scratch),
		       sizeof(header));
		if (unlikely(header.size < LAYOUT_MIN_SIZE || header.size > head - tail ||
			     header.size > ring->size)) {
			tail = head;
			break;
		}
		record = record_view(ring_bytes(ring, tail, header.size, copy->scratch),
				     header.size);
		if (record.type == PERF_RECORD_SAMPLE && copy->to->len >= copy->sample_limit) {
			last = layout_origin(record.data);
			dropped++;
		} else {
			copy_record(&record, copy, &progress);
		}
		if (unlikely(was_full))
			last = layout_origin(record.data);
		tail += header.size;
	}
	progress.tail = tail;
	/* The kernel reports a loss only ahead of its next record here, which may never come. */
	if (dropped || (was_full && last.id))
		put_lost(ring, copy, last, dropped);
	return progress;
}

void ring_advance(struct ring *ring, const struct ring_progress *progress)
{
	ring->reported_lost += progress->lost;
	if (progress->had_records)
		ring->ended_full = progress->was_full || (ring->is_half_read && ring->ended_full);
	ring->is_half_read = progress->is_partial;
	__atomic_store_n(&ring->control->data_tail, progress->tail, __ATOMIC_RELEASE);
}
