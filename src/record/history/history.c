#include "history.h"

#include "record/symbol_collector.h"

#include <sprof/base/procfs.h>
#include <sprof/event/own_record.h>
#include <sprof/record/recorder.h>

#include <zstd.h>

/* A file exceeds a limit of time by one block, and memory exceeds a limit by one checkpoint's. */
#define BLOCKS_IN_LIMIT 32
#define CHECKPOINTS_IN_LIMIT 4
#define LARGEST_BLOCK (256 * KIB)
/* A checkpoint of a large host is costly. */
#define LEAST_CHECKPOINT_INTERVAL_NS (250 * NSEC_PER_MSEC)
#define COMPRESSION_LEVEL 1

struct block {
	u64 began_at; /* the time of the latest record before it */
	u64 position; /* the bytes of all records before it, dropped ones included */
	struct recorder_counts before;
	bool has_checkpoint;
	byte_vec checkpoint; /* compressed; empty at the start of a segment */
	byte_vec items; /* each a u32 event, NO_ID for sideband, and a record */
};

struct history {
	struct history_limits limits;
	const struct record_stream *stream;
	VEC(struct block) blocks; /* oldest first; the items of all but the last are compressed */
	u64 latest_time; /* ages count from this, as the clock runs ahead of a busy recorder */
	u64 block_opened_at, checkpoint_made_at, checkpoint_position;
	ZSTD_CCtx *compressor;
	byte_vec scratch;
};

struct history *history_create(struct history_limits limits, const struct record_stream *stream)
{
	struct history *history = NEW(struct history);

	*history = (struct history){ limits, stream, .compressor = ZSTD_createCCtx() };
	if (!history->compressor)
		memory_exhausted(LARGEST_BLOCK);
	history->block_opened_at = history->checkpoint_made_at = procfs_record_time_now();
	vec_push(&history->blocks, (struct block){ .has_checkpoint = true });
	return history;
}

static void drop_blocks(struct history *history, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		vec_deinit(&history->blocks.data[i].checkpoint);
		vec_deinit(&history->blocks.data[i].items);
	}
	history->blocks.len -= count;
	memmove(history->blocks.data, history->blocks.data + count,
		history->blocks.len * sizeof(struct block));
}

void history_destroy(struct history *history)
{
	if (!history)
		return;
	drop_blocks(history, history->blocks.len);
	vec_deinit(&history->blocks);
	vec_deinit(&history->scratch);
	ZSTD_freeCCtx(history->compressor);
	free(history);
}

void history_add_sample(struct history *history, u32 event, const struct sample *sample)
{
	byte_vec *items = &vec_last(&history->blocks).items;

	history->latest_time = MAX(history->latest_time, sample->origin.time);
	bytes_put_u32(items, event);
	record_encode_sample(items, &history->stream->events[event].attr, sample);
}

void history_add_sideband(struct history *history, const struct record *record)
{
	const u64 time = record->type < RECORD_FIRST_TOOL_TYPE ?
				 record_time(record, &history->stream->events[0].attr) :
				 0;
	byte_vec *items = &vec_last(&history->blocks).items;

	history->latest_time = MAX(history->latest_time, time);
	bytes_put_u32(items, NO_ID);
	vec_append(items, record->data, record->size);
}

/* Replaces @bytes with their compressed form. */
static void compress(struct history *history, byte_vec *bytes)
{
	const size_t room = ZSTD_compressBound(bytes->len);
	size_t size;

	vec_reserve(&history->scratch, room);
	size = ZSTD_compressCCtx(history->compressor, history->scratch.data, room, bytes->data,
				 bytes->len, COMPRESSION_LEVEL);
	/* With that much room, compression fails only for want of memory. */
	if (ZSTD_isError(size))
		memory_exhausted(room);
	vec_deinit(bytes);
	*bytes = (byte_vec){ memory_copy(history->scratch.data, size), size, size };
}

static struct cursor decompress(struct history *history, const byte_vec *bytes)
{
	const size_t size = bytes->len ? ZSTD_getFrameContentSize(bytes->data, bytes->len) : 0;

	vec_reserve(&history->scratch, size);
	if (size && ZSTD_decompress(history->scratch.data, size, bytes->data, bytes->len) != size)
		memory_exhausted(size);
	return cursor_make(history->scratch.data, size);
}

static void close_block(struct history *history, const struct recorder_counts *counts, u64 now)
{
	struct block *last = &vec_last(&history->blocks);

	compress(history, &last->items);
	vec_push(&history->blocks,
		 (struct block){ history->latest_time, last->position + last->items.len, *counts });
	history->block_opened_at = now;
}

/* Whether @ns or @bytes come to one of @parts equal parts of their limit. */
static bool fills_part(const struct history *history, u64 ns, u64 bytes, u64 parts)
{
	const struct history_limits *limits = &history->limits;

	return (limits->ns && ns >= limits->ns / parts) ||
	       (limits->bytes && bytes >= limits->bytes / parts);
}

/*
 * The first block that a file needs. It is the newest from which the records cover the whole limit
 * of time, or the oldest from which they fit the limit of size, but one that has records in any case.
 */
static size_t first_wanted(const struct history *history)
{
	const struct history_limits *limits = &history->limits;
	const struct block *blocks = history->blocks.data;
	const u64 end = vec_last(&history->blocks).position;
	size_t first = 0;

	while (first + 1 < history->blocks.len) {
		const bool is_too_old = limits->ns &&
					history->latest_time - blocks[first + 1].began_at >
						limits->ns;
		const bool is_too_much = limits->bytes && first + 2 < history->blocks.len &&
					 end - blocks[first].position > limits->bytes;

		if (!is_too_old && !is_too_much)
			break;
		first++;
	}
	return first;
}

static void drop_unwanted(struct history *history)
{
	size_t start = 0;

	for (size_t i = 1, first = first_wanted(history); i <= first; i++) {
		if (!history->blocks.data[i].has_checkpoint)
			continue;
		symbol_collector_drop_generation(history->stream->symbols);
		start = i;
	}
	drop_blocks(history, start);
}

static void add_checkpoint(struct history *history, u64 now)
{
	struct block *block = &vec_last(&history->blocks);

	block->has_checkpoint = true;
	history->stream->replay(history->stream->pipeline, &block->checkpoint);
	compress(history, &block->checkpoint);
	symbol_collector_begin_generation(history->stream->symbols);
	history->checkpoint_made_at = now;
	history->checkpoint_position = block->position;
}

void history_tick(struct history *history, const struct recorder_counts *counts)
{
	const size_t pending = vec_last(&history->blocks).items.len;
	const u64 now = procfs_record_time_now(), age = now - history->checkpoint_made_at;

	if (!pending ||
	    (pending < LARGEST_BLOCK &&
	     !fills_part(history, now - history->block_opened_at, pending, BLOCKS_IN_LIMIT)))
		return;
	close_block(history, counts, now);
	if (age >= LEAST_CHECKPOINT_INTERVAL_NS &&
	    fills_part(history, age,
		       vec_last(&history->blocks).position - history->checkpoint_position,
		       CHECKPOINTS_IN_LIMIT))
		add_checkpoint(history, now);
	drop_unwanted(history);
}

u64 history_size(const struct history *history)
{
	return vec_last(&history->blocks).position - history->blocks.data[0].position;
}

/* Whether @record tells of a moment, and not of something that later samples depend on. */
static bool is_transient(const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return true;
	default:
		return own_record_identify(record, NULL) == OWN_RECORD_WAIT;
	}
}

static struct record next_record(struct cursor *in)
{
	struct perf_event_header header;

	memcpy(&header, in->at, sizeof(header));
	return record_view(cursor_bytes(in, header.size), header.size);
}

static struct error *read_block(struct history *history, const struct block *block, bool is_wanted,
				const struct history_reader *reader)
{
	for (struct cursor in = decompress(history, &block->items); in.left;) {
		const u32 event = cursor_u32(&in);
		const struct record record = next_record(&in);
		struct sample sample;

		if (!is_wanted && is_transient(&record))
			continue;
		if (event == NO_ID)
			TRY(reader->sideband(reader->sink, &record));
		else if (record_decode_sample(&record, &history->stream->events[event].attr,
					      &sample))
			TRY(reader->sample(reader->sink, event, &sample));
	}
	return NULL;
}

struct error *history_read(struct history *history, const struct history_reader *reader,
			   struct recorder_counts *counts, double *share)
{
	const struct block *blocks;
	size_t first;
	u64 noted;

	close_block(history, counts, 0);
	blocks = history->blocks.data;
	first = first_wanted(history);
	for (struct cursor in = decompress(history, &blocks[0].checkpoint); in.left;) {
		const struct record record = next_record(&in);

		TRY(reader->sideband(reader->sink, &record));
	}
	for (size_t i = 0; i < history->blocks.len; i++)
		TRY(read_block(history, &blocks[i], i >= first, reader));
	noted = counts->samples - blocks[0].before.samples;
	if (blocks[first].position) {
		*counts = recorder_counts_since(*counts, &blocks[first].before);
		/* The target's CPU time is read too seldom to know its part in these blocks. */
		counts->quality.target_cpu_ns = counts->quality.target_kernel_ns = 0;
		counts->quality.lost_with_room =
			MIN(counts->quality.lost_with_room, counts->quality.lost_samples);
	}
	*share = (double)counts->samples / (double)MAX(noted, 1);
	return NULL;
}
