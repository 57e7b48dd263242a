/*
 * Reads the records of a perf.data file or stream, a block at a time, and in memory that does not
 * depend on the file's size. Compressed records come out decompressed. A reader may move between
 * threads. It borrows the descriptor.
 */
#pragma once

#include <sprof/perfdata/header.h>

/* How much of an input perfdata_identify() wants to see. */
#define PERFDATA_HEAD_SIZE 128U

/* How the files of `sprof merge` begin. They are no perf.data, and the loader reads them. */
#define MERGED_MAGIC "SPROFMRG"

enum perfdata_kind {
	PERFDATA_NONE,
	PERFDATA_FILE, /* includes variants that the reader rejects with a specific message */
	PERFDATA_PIPE,
	/* sprof's streams, whose symbols come last. LIVE: it is being recorded on this host now. */
	PERFDATA_LIVE_PIPE,
	PERFDATA_SAVED_PIPE,
};

enum perfdata_kind perfdata_identify(const void *head, size_t size);

struct perfdata_input {
	int fd; /* borrowed */
	bool is_seekable; /* then it is read with pread(), up to @size */
	u64 size;
	const void *head; /* its first PERFDATA_HEAD_SIZE bytes, which were already read */
	size_t head_size;
};

struct perfdata_reader;

/* Fills the empty @header with what is outside the records. A file must be seekable. */
MUST_CHECK struct error *perfdata_reader_open(const struct perfdata_input *input,
					      struct perfdata_header *header,
					      struct perfdata_reader **opened);
void perfdata_reader_close(struct perfdata_reader *reader);
DEFINE_AUTO(struct perfdata_reader, perfdata_reader_close)

/* Replaces @block with the next whole records. It is empty at the end. */
MUST_CHECK struct error *perfdata_reader_read(struct perfdata_reader *reader, byte_vec *block);

/* How far into the input the reader is. */
u64 perfdata_reader_position(const struct perfdata_reader *reader);

enum perfdata_ending {
	PERFDATA_COMPLETE,
	PERFDATA_UNFINISHED, /* its writer was killed, ran out of room, or is still at work */
	PERFDATA_CUT, /* it ends among its records */
	PERFDATA_FEATURES_CUT, /* it has all its records, but not all that follows them */
};

/* Bytes from elsewhere than a descriptor. @read gives up to @size of them, and none at the end. */
struct byte_stream {
	struct error *(*read)(void *context, void *to, size_t size, size_t *got);
	void *context;
};

/* Reads again what perfdata_reader_read() once gave, from a reader that then had @ending. */
NEVER_NULL struct perfdata_reader *perfdata_reader_open_expanded(const struct byte_stream *records,
								 enum perfdata_ending ending);

/* Final once a read has given an empty block. */
enum perfdata_ending perfdata_reader_ending(const struct perfdata_reader *reader);

/* The size of a record whose payload, as with RECORD_TRACING_DATA, lies beyond its stated size. */
size_t perfdata_long_record_size(const u8 *data);

/* Consumes the next record of a block. Returns false at its end. */
static inline bool perfdata_next_record(struct cursor *block, struct record *record)
{
	struct perf_event_header header;
	size_t size;

	if (!block->left)
		return false;
	memcpy(&header, block->at, sizeof(header));
	size = likely(header.type < RECORD_FIRST_TOOL_TYPE) ? header.size :
							      perfdata_long_record_size(block->at);
	*record = (struct record){ header.type, header.misc, cursor_bytes(block, size), size };
	return !block->failed;
}
