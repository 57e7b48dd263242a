#include "batcher.h"
#include "layout.h"

#include <sprof/base/file.h>
#include <sprof/event/sample_extras.h>

#include <errno.h>
#include <time.h>

#define RECORD_ALIGNMENT 8U
/* Readers count them toward LIMIT_FEATURE_SIZE. */
#define MOST_EARLY_SYMBOLS (64 * MIB)
/* A finished file is worth copying if its early symbols are more than one part in so many. */
#define EARLY_SYMBOLS_TOLERANCE 50
#define LARGEST_COPIED_FILE (128 * MIB)

struct perfdata_writer {
	char *name;
	int level;
	struct perfdata_header header; /* its features only */
	struct file_header file;
	struct batcher batcher;
	byte_vec ready; /* bytes that are no part of a batch */
	u64 started_at;
	VEC(struct event_description) events; /* as written; only their attributes stay valid */
	struct perf_event_attr sideband_attr; /* of the first event, as it was given */
	byte_vec encoded;
	VEC(struct file_section) early_symbols;
	u64 early_size; /* of all those */
};

/* Appends @size bytes, and the padding that makes a multiple of RECORD_ALIGNMENT of them. */
static void put_padded(byte_vec *to, const void *data, size_t size)
{
	size_t end = to->len + ALIGN_UP(size, RECORD_ALIGNMENT);

	vec_append(to, data, size);
	vec_resize(to, end, 0);
}

static void put_pieces(byte_vec *to, enum perfdata_feature feature, struct cursor in)
{
	for (u16 flags = CARRIER_FIRST; !in.failed && (in.left || flags); flags = 0) {
		size_t size = MIN(in.left, RECORD_MAX_SIZE - sizeof(struct carrier));
		size_t padded = MAX(sizeof(struct carrier) + ALIGN_UP(size, RECORD_ALIGNMENT),
				    CARRIER_MIN_SIZE);
		size_t end = to->len + padded;
		struct carrier carrier = {
			.header.type = RECORD_EVENT_TYPE,
			.header.size = (u16)padded,
			.magic = CARRIER_MAGIC,
			.feature = (u16)feature,
			.flags = size == in.left ? flags | CARRIER_LAST : flags,
			.size = (u32)size,
		};

		vec_append(to, &carrier, sizeof(carrier));
		vec_append(to, cursor_bytes(&in, size), size);
		vec_resize(to, end, 0);
	}
}

static void put_carriers(byte_vec *to, const struct perfdata_header *header,
			 enum perfdata_feature feature)
{
	put_pieces(to, feature, perfdata_feature(header, feature));
}

static struct error *failure(const struct perfdata_writer *writer)
{
	int errnum = writer->batcher.errnum;

	if (errnum == ECANCELED)
		return error_new(
			"interrupted while nothing reads %s, so the recording is cut short",
			writer->name);
	return errnum ? error_errno(errnum, "cannot write %s", writer->name) : NULL;
}

static struct error *write_ready(struct perfdata_writer *writer)
{
	batcher_write_plain(&writer->batcher, &writer->ready);
	return failure(writer);
}

struct error *perfdata_writer_flush(struct perfdata_writer *writer)
{
	batcher_flush(&writer->batcher);
	return failure(writer);
}

/* They stay outside the stream of zstd, so that a copy of the file can do without them. */
struct error *perfdata_writer_write_symbols(struct perfdata_writer *writer, const byte_vec *symbols)
{
	if (!symbols->len || writer->early_size + symbols->len > MOST_EARLY_SYMBOLS)
		return NULL;
	TRY(perfdata_writer_flush(writer));
	put_pieces(&writer->ready, FEATURE_EARLY_SYMBOLS, cursor_make(symbols->data, symbols->len));
	vec_push(&writer->early_symbols,
		 (struct file_section){ batcher_size(&writer->batcher), writer->ready.len });
	writer->early_size += writer->ready.len;
	return write_ready(writer);
}

static struct error *add_records(struct perfdata_writer *writer, const void *records, size_t size)
{
	batcher_add(&writer->batcher, records, size);
	return failure(writer);
}

struct error *perfdata_writer_add_sample(struct perfdata_writer *writer, u32 event,
					 const struct sample *sample)
{
	writer->encoded.len = 0;
	record_encode_sample(&writer->encoded, &writer->events.data[event].attr, sample);
	return add_records(writer, writer->encoded.data, writer->encoded.len);
}

struct error *perfdata_writer_add_sideband(struct perfdata_writer *writer,
					   const struct record *record)
{
	const struct perf_event_attr *attr = &writer->events.data[0].attr;

	if (attr->sample_type == writer->sideband_attr.sample_type ||
	    record->type >= RECORD_FIRST_TOOL_TYPE)
		return add_records(writer, record->data, record->size);
	writer->encoded.len = 0;
	if (!record_reencode(&writer->encoded, attr, record, &writer->sideband_attr))
		return error_new("cannot write %s: a record lacks its sample id", writer->name);
	return add_records(writer, writer->encoded.data, writer->encoded.len);
}

/* A file that is not compressed is for other readers, and hotspot does not know the cgroup field. */
static void choose_layout(struct perfdata_writer *writer, struct perfdata_writer_options *options)
{
	vec_append(&writer->events, options->events, options->event_count);
	writer->sideband_attr = options->events[0].attr;
	if (!writer->level && !options->keeps_cgroup_field)
		vec_for_each(event, &writer->events)
			attr_move_cgroup_to_stream(&event->attr);
	options->events = writer->events.data;
}

static void describe_events(struct perfdata_header *header,
			    const struct perfdata_writer_options *options)
{
	byte_vec *to = header_begin_feature(header, FEATURE_EVENT_DESC);

	bytes_put_u32(to, (u32)options->event_count);
	bytes_put_u32(to, WRITTEN_ATTR_SIZE);
	for (size_t i = 0; i < options->event_count; i++) {
		const struct event_description *event = &options->events[i];

		attr_put(to, &event->attr);
		bytes_put_u32(to, (u32)event->ids.len);
		feature_put_string(to, event->name ?: "");
		vec_append(to, event->ids.data, event->ids.len * sizeof(u64));
	}
}

static void describe_groups(struct perfdata_header *header,
			    const struct perfdata_writer_options *options)
{
	AUTO_VEC byte_vec groups = { 0 };
	u32 count = 0;
	byte_vec *to;

	for (u32 leader = 0, end = 1; leader < options->event_count; leader = end++) {
		while (end < options->event_count && options->events[end].joins_group)
			end++;
		if (end == leader + 1)
			continue;
		count++;
		feature_put_string(&groups, "{anon_group}");
		bytes_put_u32(&groups, leader);
		bytes_put_u32(&groups, end - leader);
	}
	if (!count)
		return;
	to = header_begin_feature(header, FEATURE_GROUP_DESC);
	bytes_put_u32(to, count);
	vec_append(to, groups.data, groups.len);
}

static void describe_command(struct perfdata_header *header, const char *const *words)
{
	byte_vec *to = header_begin_feature(header, FEATURE_CMDLINE);
	u32 count = 0;

	while (words && words[count])
		count++;
	bytes_put_u32(to, count);
	for (u32 i = 0; i < count; i++)
		feature_put_string(to, words[i]);
}

/* Ties the clock of the samples to the time of day. */
static void describe_clock(struct perfdata_header *header, const struct perf_event_attr *attr)
{
	struct timespec now;
	byte_vec *to;

	if (!attr->use_clockid || clock_gettime(attr->clockid, &now))
		return;
	to = header_begin_feature(header, FEATURE_CLOCK_DATA);
	bytes_put_u32(to, CLOCK_DATA_VERSION);
	bytes_put_u32(to, (u32)attr->clockid);
	bytes_put_u64(to, host_real_time());
	bytes_put_u64(to, (u64)now.tv_sec * NSEC_PER_SEC + (u64)now.tv_nsec);
}

static void describe_compression(struct perfdata_writer *writer)
{
	u64 stored = MAX(writer->file.data.size, 1);
	byte_vec *to;

	if (!writer->level)
		return;
	to = header_begin_feature(&writer->header, FEATURE_COMPRESSED);
	bytes_put_u32(to, 0); /* the version */
	bytes_put_u32(to, COMPRESSION_ZSTD);
	bytes_put_u32(to, (u32)writer->level);
	bytes_put_u32(to, (u32)((writer->batcher.uncompressed_size + stored / 2) / stored));
	bytes_put_u32(to, STATED_BUFFER_SIZE);
}

static void describe_start(struct perfdata_writer *writer,
			   const struct perfdata_writer_options *options)
{
	struct perfdata_header *header = &writer->header;

	host_add_features(header);
	describe_events(header, options);
	describe_groups(header, options);
	describe_command(header, options->command_line);
	describe_compression(writer);
	if (options->event_count)
		describe_clock(header, &options->events[0].attr);
	/* perf's report then shows branches by default, which is not wanted of a call stack. */
	if (options->event_count && options->events[0].attr.branch_sample_type &&
	    !attr_has_branch_call_stack(&options->events[0].attr))
		header_begin_feature(header, FEATURE_BRANCH_STACK);
	if (options->tracing_data_size) {
		byte_vec *to = header_begin_feature(header, FEATURE_TRACING_DATA);

		vec_append(to, options->tracing_data, options->tracing_data_size);
	}
	extras_put(header_begin_feature(header, FEATURE_SPROF), writer->started_at, NULL);
}

static void begin_file(struct perfdata_writer *writer,
		       const struct perfdata_writer_options *options)
{
	struct file_header *file = &writer->file;
	AUTO_VEC byte_vec attrs = { 0 };
	byte_vec *to = &writer->ready;

	vec_resize(to, sizeof(*file), 0);
	for (size_t i = 0; i < options->event_count; i++) {
		const u64_vec *ids = &options->events[i].ids;

		attr_put(&attrs, &options->events[i].attr);
		bytes_put_u64(&attrs, to->len);
		bytes_put_u64(&attrs, ids->len * sizeof(u64));
		vec_append(to, ids->data, ids->len * sizeof(u64));
	}
	/* Until the file is finished its data has the size 0, which tells readers so. */
	*file = (struct file_header){
		.magic = MAGIC,
		.size = sizeof(*file),
		.attr_size = WRITTEN_ATTR_SIZE + sizeof(struct file_section),
		.attrs = { to->len, attrs.len },
		.data.offset = to->len + attrs.len,
	};
	vec_append(to, attrs.data, attrs.len);
	memcpy(to->data, file, sizeof(*file));
	for (enum perfdata_feature feature = 0; feature < FEATURE_COUNT; feature++)
		put_carriers(&writer->batcher.waiting, &writer->header, feature);
}

static void put_attr_record(byte_vec *to, const struct event_description *event)
{
	size_t room = RECORD_MAX_SIZE - HEADER_SIZE - WRITTEN_ATTR_SIZE;
	size_t ids_size = MIN(event->ids.len * sizeof(u64), room);

	put_header(to, RECORD_ATTR, 0, HEADER_SIZE + WRITTEN_ATTR_SIZE + ids_size);
	attr_put(to, &event->attr);
	vec_append(to, event->ids.data, ids_size);
}

static void put_feature_record(byte_vec *to, const struct perfdata_header *header,
			       enum perfdata_feature feature)
{
	struct cursor in = perfdata_feature(header, feature);
	size_t size = HEADER_SIZE + sizeof(u64) + ALIGN_UP(in.left, RECORD_ALIGNMENT);

	if (size > RECORD_MAX_SIZE) {
		put_carriers(to, header, feature);
	} else if (!in.failed) {
		put_header(to, RECORD_FEATURE, 0, size);
		bytes_put_u64(to, feature);
		put_padded(to, in.at, in.left);
	}
}

static void begin_pipe(struct perfdata_writer *writer,
		       const struct perfdata_writer_options *options)
{
	byte_vec *to = &writer->ready;

	vec_append(to, MAGIC, MAGIC_SIZE);
	bytes_put_u64(to, PIPE_HEADER_SIZE);
	put_carriers(to, &writer->header, FEATURE_SPROF);
	for (size_t i = 0; i < options->event_count; i++)
		put_attr_record(to, &options->events[i]);
	/*
	 * perf ends the features with an empty one, but no number for that suits all its versions.
	 */
	for (enum perfdata_feature feature = FEATURE_BUILD_ID; feature < FEATURE_END_OF_KNOWN;
	     feature++)
		put_feature_record(to, &writer->header, feature);
	if (options->tracing_data_size) {
		put_header(to, RECORD_TRACING_DATA, 0, HEADER_SIZE + sizeof(u64));
		bytes_put_u64(to, ALIGN_UP(options->tracing_data_size, RECORD_ALIGNMENT));
		put_padded(to, options->tracing_data, options->tracing_data_size);
	}
}

struct error *perfdata_writer_create(const struct perfdata_writer_options *options,
				     struct perfdata_writer **created)
{
	AUTO(perfdata_writer_destroy) struct perfdata_writer *writer = NEW(struct perfdata_writer);
	struct perfdata_writer_options written = *options;

	writer->name = string_copy(options->name);
	writer->level = options->compression_level;
	writer->header.is_pipe = options->pipe;
	writer->started_at = host_real_time();
	if (!batcher_init(&writer->batcher, options->fd, writer->level))
		return error_errno(ENOMEM, "cannot compress %s", writer->name);
	writer->batcher.is_interrupted = options->pipe ? options->is_interrupted : NULL;
	choose_layout(writer, &written);
	describe_start(writer, &written);
	if (options->pipe)
		begin_pipe(writer, &written);
	else
		begin_file(writer, &written);
	TRY(write_ready(writer));
	TRY(perfdata_writer_flush(writer));
	*created = TAKE(writer);
	return NULL;
}

void perfdata_writer_destroy(struct perfdata_writer *writer)
{
	if (!writer)
		return;
	batcher_deinit(&writer->batcher);
	perfdata_header_deinit(&writer->header);
	vec_deinit(&writer->ready);
	vec_deinit(&writer->events);
	vec_deinit(&writer->encoded);
	vec_deinit(&writer->early_symbols);
	free(writer->name);
	free(writer);
}

static void put_build_id(byte_vec *to, const struct perfdata_build_id *id)
{
	u16 mode = id->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	size_t fixed = HEADER_SIZE + sizeof(u32) + sizeof(id->bytes) + sizeof(u32);
	size_t size = ALIGN_UP(fixed + strlen(id->path) + 1, RECORD_ALIGNMENT);
	size_t end = to->len + size;

	if (size > RECORD_MAX_SIZE)
		return;
	put_header(to, 0, mode | BUILD_ID_MISC_HAS_SIZE, size);
	bytes_put_u32(to, (u32)-1); /* the pid that stands for the host, as against a guest */
	vec_append(to, id->bytes, sizeof(id->bytes));
	bytes_put_u32(to, id->size);
	bytes_put_string(to, id->path);
	vec_resize(to, end, 0);
}

static void describe_end(struct perfdata_writer *writer, const struct perfdata_trailer *trailer)
{
	struct perfdata_header *header = &writer->header;
	byte_vec *times = header_begin_feature(header, FEATURE_SAMPLE_TIME);
	byte_vec *ids = header_begin_feature(header, FEATURE_BUILD_ID);

	bytes_put_u64(times, trailer->first_sample_time);
	bytes_put_u64(times, trailer->last_sample_time);
	for (size_t i = 0; i < trailer->build_id_count; i++)
		put_build_id(ids, &trailer->build_ids[i]);
	extras_put(header_begin_feature(header, FEATURE_SPROF), writer->started_at, trailer);
}

static struct error *finish_file(struct perfdata_writer *writer)
{
	const struct feature_bytes *features = writer->header.features;
	struct file_header *file = &writer->file;
	u64 offset = batcher_size(&writer->batcher);

	file->data.size = offset - file->data.offset;
	describe_compression(writer);
	for (size_t i = 0; i < FEATURE_COUNT; i++)
		offset += features[i].is_present * sizeof(struct file_section);
	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		if (!features[i].is_present)
			continue;
		file->features[i / 64] |= 1ULL << i % 64;
		bytes_put_u64(&writer->ready, offset);
		bytes_put_u64(&writer->ready, features[i].bytes.len);
		offset += features[i].bytes.len;
	}
	for (size_t i = 0; i < FEATURE_COUNT; i++)
		vec_append(&writer->ready, features[i].bytes.data, features[i].bytes.len);
	TRY(write_ready(writer));
	if (pwrite(writer->batcher.fd, file, sizeof(*file), 0) != sizeof(*file))
		writer->batcher.errnum = errno ?: EIO;
	return failure(writer);
}

struct error *perfdata_writer_finish(struct perfdata_writer *writer,
				     const struct perfdata_trailer *trailer)
{
	TRY(perfdata_writer_flush(writer));
	describe_end(writer, trailer);
	if (!writer->header.is_pipe)
		return finish_file(writer);
	put_carriers(&writer->ready, &writer->header, FEATURE_BUILD_ID);
	put_carriers(&writer->ready, &writer->header, FEATURE_SAMPLE_TIME);
	put_carriers(&writer->ready, &writer->header, FEATURE_SPROF);
	return write_ready(writer);
}

bool perfdata_writer_wants_copy(const struct perfdata_writer *writer)
{
	const u64 size = batcher_size(&writer->batcher);

	return !writer->header.is_pipe && size <= LARGEST_COPIED_FILE &&
	       writer->early_size > size / EARLY_SYMBOLS_TOLERANCE;
}

static struct error *copy_range(struct perfdata_writer *writer, int from, u64 start, u64 end)
{
	while (start < end) {
		const size_t size = MIN(end - start, COMPRESSION_INPUT_SIZE);

		if (!file_read_at(from, vec_extend(&writer->ready, size), size, start))
			return error_new("cannot read %s again", writer->name);
		start += size;
		if (writer->ready.len >= COMPRESSION_INPUT_SIZE)
			TRY(write_ready(writer));
	}
	return NULL;
}

struct error *perfdata_writer_copy(struct perfdata_writer *writer, int fd)
{
	const u64 end = writer->file.data.offset + writer->file.data.size;
	const int from = writer->batcher.fd;
	u64 start = 0;

	writer->batcher.fd = fd;
	writer->batcher.size = 0;
	vec_for_each(skipped, &writer->early_symbols) {
		TRY(copy_range(writer, from, start, skipped->offset));
		start = skipped->offset + skipped->size;
	}
	TRY(copy_range(writer, from, start, end));
	TRY(write_ready(writer));
	return finish_file(writer);
}

u64 perfdata_writer_size(const struct perfdata_writer *writer)
{
	return batcher_size(&writer->batcher);
}
