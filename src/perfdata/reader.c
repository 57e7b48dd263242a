#include "file_header.h"
#include "layout.h"

#include <errno.h>
#include <zstd.h>

/* Small enough for a block to stay in the cache between the threads that handle it. */
#define BLOCK_SIZE (128 * KIB)
#define OLD_MAGIC "PERFFILE"
#define SWAPPED_MAGIC "2ELIFREP"
/* simpleperf's own records start at this type, and keep the top half of their size in misc. */
#define SIMPLEPERF_FIRST_TYPE 32768U
#define SIMPLEPERF_END_TYPE (SIMPLEPERF_FIRST_TYPE + 256)
/* A stream that began earlier than this is a replay. */
#define LIVE_STREAM_AGE (10 * NSEC_PER_SEC)

/* Bytes that wait to be cut into records. */
struct queue {
	byte_vec bytes;
	size_t taken;
};

struct perfdata_reader {
	int fd;
	struct byte_stream expanded; /* if it is set, it stands in for @fd */
	bool is_seekable;
	u64 position; /* of the byte after those in @stored */
	u64 end;
	enum perfdata_ending ending;
	bool expects_every_byte; /* the header vouches for the data's size */
	bool is_done;
	struct queue stored;
	struct queue inflated;
	u64 to_skip; /* of an AUXTRACE payload */
	ZSTD_DCtx *decompressor;
	ZSTD_inBuffer compressed; /* in @stored, which does not move until this is used up */
	bool may_have_output;
	u64 compressed_total;
	u64 inflated_total;
};

static bool has_magic(const void *head, size_t size, const char *magic)
{
	return size >= MAGIC_SIZE && memcmp(head, magic, MAGIC_SIZE) == 0;
}

static enum perfdata_kind identify_pipe(struct cursor in)
{
	struct perfdata_extras extras = { 0 };
	char boot_id[BOOT_ID_SIZE];
	struct carrier carrier;

	cursor_copy(&in, &carrier, sizeof(carrier));
	if (!has_magic(carrier.magic, MAGIC_SIZE, CARRIER_MAGIC))
		return PERFDATA_PIPE;
	error_destroy(extras_parse(cursor_split(&in, carrier.size), &extras));
	host_boot_id(boot_id);
	if (strcmp(boot_id, extras.boot_id) != 0 ||
	    host_real_time() - extras.started_at > LIVE_STREAM_AGE)
		return PERFDATA_SAVED_PIPE;
	return PERFDATA_LIVE_PIPE;
}

enum perfdata_kind perfdata_identify(const void *head, size_t size)
{
	struct cursor in = cursor_make(head, size);

	if (has_magic(head, size, OLD_MAGIC) || has_magic(head, size, SWAPPED_MAGIC))
		return PERFDATA_FILE;
	if (!size || memcmp(head, MAGIC, MIN(size, MAGIC_SIZE)) != 0)
		return PERFDATA_NONE;
	cursor_bytes(&in, MAGIC_SIZE);
	if (cursor_u64(&in) != PIPE_HEADER_SIZE)
		return PERFDATA_FILE;
	return identify_pipe(in);
}

static struct cursor queue_view(const struct queue *queue)
{
	struct cursor view = cursor_make(queue->bytes.data, queue->bytes.len);

	cursor_bytes(&view, queue->taken);
	return view;
}

/* Drops what was taken, and returns room for BLOCK_SIZE more bytes. */
static u8 *queue_make_room(struct queue *queue)
{
	byte_vec *bytes = &queue->bytes;

	vec_reserve(bytes, bytes->len - queue->taken + BLOCK_SIZE);
	bytes->len -= queue->taken;
	if (queue->taken)
		memmove(bytes->data, bytes->data + queue->taken, bytes->len);
	queue->taken = 0;
	return bytes->data + bytes->len;
}

static struct error *read_descriptor(const struct perfdata_reader *reader, void *to, size_t size,
				     size_t *got)
{
	ssize_t result;

	do
		result = reader->is_seekable ?
				 pread(reader->fd, to, size, (off_t)reader->position) :
				 read(reader->fd, to, size);
	while (result < 0 && errno == EINTR);
	if (result < 0)
		return error_errno(errno, "reading failed at byte %llu", reader->position);
	*got = (size_t)result;
	return NULL;
}

/* Reads some more, or sets is_done. */
static struct error *fill(struct perfdata_reader *reader)
{
	u8 *room = queue_make_room(&reader->stored);
	size_t size = MIN(BLOCK_SIZE, reader->end - reader->position), got = 0;

	if (reader->expanded.read)
		TRY(reader->expanded.read(reader->expanded.context, room, size, &got));
	else
		TRY(read_descriptor(reader, room, size, &got));
	reader->stored.bytes.len += got;
	reader->position += got;
	reader->is_done = !got;
	return NULL;
}

static struct error *check_magic(const void *head, size_t size)
{
	if (has_magic(head, size, SWAPPED_MAGIC))
		return error_remedy(
			error_new("it has the byte order of a big-endian machine, "
				  "and sprof reads only little-endian recordings"),
			"turn it into text, which sprof reads: perf script -i FILE > FILE.txt");
	if (has_magic(head, size, OLD_MAGIC))
		return error_remedy(
			error_new("it is in version 1 of perf's format, from before Linux 3.4"),
			"turn it into text, which sprof reads: perf script -i FILE > FILE.txt");
	if (has_magic(head, size, MERGED_MAGIC))
		return error_remedy(
			error_new("it is a merged file, and this needs a single recording"),
			"give one of the recordings that were merged");
	if (perfdata_identify(head, size) == PERFDATA_NONE)
		return error_new("it is not a perf.data file");
	return NULL;
}

struct error *perfdata_reader_open(const struct perfdata_input *input,
				   struct perfdata_header *header, struct perfdata_reader **opened)
{
	AUTO(perfdata_reader_close) struct perfdata_reader *reader = NEW(struct perfdata_reader);

	TRY(check_magic(input->head, input->head_size));
	reader->fd = input->fd;
	reader->is_seekable = input->is_seekable;
	reader->end = input->is_seekable ? input->size : ~0ULL;
	header->is_pipe = perfdata_identify(input->head, input->head_size) != PERFDATA_FILE;
	if (header->is_pipe) {
		vec_append(&reader->stored.bytes, input->head, input->head_size);
		reader->stored.taken = PIPE_HEADER_SIZE;
		reader->position = input->head_size;
		reader->end = MAX(reader->end, reader->position);
	} else {
		TRY(file_header_read(input, header, &reader->ending));
		reader->position = header->data_offset;
		reader->expects_every_byte = reader->ending == PERFDATA_COMPLETE ||
					     reader->ending == PERFDATA_FEATURES_CUT;
		if (reader->expects_every_byte)
			reader->end = header->data_offset + header->data_size;
	}
	*opened = TAKE(reader);
	return NULL;
}

struct perfdata_reader *perfdata_reader_open_expanded(const struct byte_stream *records,
						      enum perfdata_ending ending)
{
	struct perfdata_reader *reader = NEW(struct perfdata_reader);

	reader->expanded = *records;
	reader->end = ~0ULL;
	reader->ending = ending;
	reader->expects_every_byte = true;
	return reader;
}

void perfdata_reader_close(struct perfdata_reader *reader)
{
	if (!reader)
		return;
	ZSTD_freeDCtx(reader->decompressor);
	vec_deinit(&reader->stored.bytes);
	vec_deinit(&reader->inflated.bytes);
	free(reader);
}

size_t perfdata_long_record_size(const u8 *data)
{
	struct perf_event_header header;
	u32 payload;

	memcpy(&header, data, sizeof(header));
	if (header.type > SIMPLEPERF_FIRST_TYPE && header.type < SIMPLEPERF_END_TYPE)
		return (size_t)header.misc << 16 | header.size;
	/* Old simpleperf counts the tracing data in the record's own size. */
	if (header.type != RECORD_TRACING_DATA || header.size < HEADER_SIZE + sizeof(payload) ||
	    header.size > HEADER_SIZE + sizeof(u64))
		return header.size;
	memcpy(&payload, data + HEADER_SIZE, sizeof(payload));
	return (size_t)header.size + payload;
}

/* Handles bytes that are not a record. In an input that was cut short, they mark its end. */
static struct error *meet_damage(struct perfdata_reader *reader, struct error *damage)
{
	u64 offset = reader->position - queue_view(&reader->stored).left;

	if (reader->expects_every_byte)
		return error_context(damage, "it is damaged near byte %llu", offset);
	error_destroy(damage);
	if (reader->ending == PERFDATA_COMPLETE)
		reader->ending = PERFDATA_CUT;
	reader->is_done = true;
	return NULL;
}

/* Gives the size of the record at the start of @in, or 0 if it is not all there. */
static inline struct error *measure(struct perfdata_reader *reader, const struct cursor *in,
				    u32 *type, size_t *size)
{
	struct perf_event_header header;
	size_t whole;

	*size = 0;
	if (in->left < HEADER_SIZE)
		return NULL;
	memcpy(&header, in->at, sizeof(header));
	if (header.size > in->left)
		return NULL;
	whole = header.type < RECORD_FIRST_TOOL_TYPE ? header.size :
						       perfdata_long_record_size(in->at);
	if (unlikely(whole < HEADER_SIZE))
		return meet_damage(reader, error_new("a record has the size %zu", whole));
	if (unlikely(whole > LIMIT_RECORD_SIZE))
		return error_new("a record of %zu bytes is larger than the limit of %llu", whole,
				 LIMIT_RECORD_SIZE);
	*type = header.type;
	*size = whole <= in->left ? whole : 0;
	return NULL;
}

static struct error *begin_inflating(struct perfdata_reader *reader, const struct record *record)
{
	struct cursor in = record_body(record);

	if (record->type == RECORD_COMPRESSED2)
		in = cursor_split(&in, cursor_u64(&in));
	if (in.failed)
		return meet_damage(reader, error_new("a compressed record has a wrong size"));
	if (!reader->decompressor)
		reader->decompressor = ZSTD_createDCtx();
	if (!reader->decompressor)
		return error_errno(ENOMEM, "cannot decompress it");
	reader->compressed = (ZSTD_inBuffer){ in.at, in.left, 0 };
	reader->compressed_total += in.left;
	reader->may_have_output = in.left;
	return NULL;
}

/* Moves the whole records of @queue to @block. In @stored it stops after one with a payload. */
static struct error *take_records(struct perfdata_reader *reader, struct queue *queue,
				  byte_vec *block)
{
	struct cursor in = queue_view(queue);
	const u8 *start = in.at;
	struct record last = { 0 };

	for (;;) {
		size_t size;
		u32 type;

		TRY(measure(reader, &in, &type, &size));
		if (!size)
			break;
		if (queue == &reader->stored && !reader->expanded.read &&
		    (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2 ||
		     type == RECORD_AUXTRACE)) {
			last = record_view(in.at, size);
			break;
		}
		cursor_bytes(&in, size);
		queue->taken += size;
	}
	if (!last.size && !block->len && start == queue->bytes.data && in.at > start) {
		/* The block takes over the buffer, so only the part of a record at its end is copied. */
		SWAP(*block, queue->bytes);
		block->len = (size_t)(in.at - start);
		queue->taken = 0;
		vec_reserve(&queue->bytes, in.left + BLOCK_SIZE);
		vec_append(&queue->bytes, in.at, in.left);
		return NULL;
	}
	vec_append(block, start, (size_t)(in.at - start));
	if (!last.size)
		return NULL;
	/* Only its header is passed on, so that it can be counted. */
	vec_append(block, &((struct perf_event_header){ last.type, 0, HEADER_SIZE }), HEADER_SIZE);
	queue->taken += last.size;
	if (last.type != RECORD_AUXTRACE)
		return begin_inflating(reader, &last);
	in = record_body(&last);
	reader->to_skip = cursor_u64(&in);
	return NULL;
}

static struct error *inflate_some(struct perfdata_reader *reader, byte_vec *block)
{
	ZSTD_outBuffer out = { queue_make_room(&reader->inflated), BLOCK_SIZE, 0 };
	size_t result = ZSTD_decompressStream(reader->decompressor, &out, &reader->compressed);

	if (ZSTD_isError(result))
		return meet_damage(reader, error_new("zstd: %s", ZSTD_getErrorName(result)));
	reader->may_have_output = out.pos == out.size ||
				  reader->compressed.pos < reader->compressed.size;
	reader->inflated.bytes.len += out.pos;
	reader->inflated_total += out.pos;
	if (reader->inflated_total >
	    LIMIT_FREE_EXPANSION + reader->compressed_total * LIMIT_COMPRESSION_RATIO)
		return error_new("its records expand to more than the limit of %u times their size",
				 LIMIT_COMPRESSION_RATIO);
	return take_records(reader, &reader->inflated, block);
}

static struct error *read_more(struct perfdata_reader *reader)
{
	TRY(fill(reader));
	if (reader->is_done &&
	    (reader->stored.bytes.len || reader->to_skip || queue_view(&reader->inflated).left))
		return meet_damage(reader, error_new("a record runs past the end of the data"));
	return NULL;
}

struct error *perfdata_reader_read(struct perfdata_reader *reader, byte_vec *block)
{
	block->len = 0;
	while (!reader->is_done && block->len < BLOCK_SIZE / 2) {
		size_t skipped = MIN(reader->to_skip, queue_view(&reader->stored).left);
		size_t before = block->len;

		if (reader->may_have_output) {
			TRY(inflate_some(reader, block));
			continue;
		}
		reader->stored.taken += skipped;
		reader->to_skip -= skipped;
		TRY(take_records(reader, &reader->stored, block));
		if (block->len > before || reader->is_done)
			continue;
		/* A live stream may be silent for long, so return the records at hand. */
		if (block->len)
			break;
		TRY(read_more(reader));
	}
	return NULL;
}

u64 perfdata_reader_position(const struct perfdata_reader *reader)
{
	return reader->position;
}

enum perfdata_ending perfdata_reader_ending(const struct perfdata_reader *reader)
{
	return reader->ending;
}
