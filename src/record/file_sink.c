#include <sprof/record/file_sink.h>

#include "keeper.h"

#include <sprof/base/clock.h>
#include <sprof/event/tracepoint.h>
#include <sprof/perfdata/writer.h>

/* With the wait in the rings and the queue, a record is on disk within a second. */
#define FLUSH_INTERVAL_NS (500 * NSEC_PER_MSEC)

struct file_sink {
	struct record_sink sink; /* first, so that it converts to the whole */
	const struct recording *recording;
	struct perfdata_writer *writer;
	byte_vec encoded;
	u64 first_sample_time;
	u64 last_sample_time;
	u64 flushed_at;
};

static struct error *write_sample(struct record_sink *sink, u32 event, const struct sample *sample)
{
	struct file_sink *file = (struct file_sink *)sink;

	if (unlikely(!file->first_sample_time))
		file->first_sample_time = sample->origin.time;
	file->last_sample_time = MAX(file->last_sample_time, sample->origin.time);
	keeper_note_sample(file->recording->keeper, sample);
	file->encoded.len = 0;
	record_encode_sample(&file->encoded, &file->recording->events[event].attr, sample);
	return perfdata_writer_add(file->writer, file->encoded.data, file->encoded.len);
}

static struct error *write_record(struct record_sink *sink, const struct record *record)
{
	return perfdata_writer_add(((struct file_sink *)sink)->writer, record->data, record->size);
}

static struct error *describe_tracepoints(const struct recording *recording, byte_vec *data)
{
	AUTO_VEC u64_vec ids = { 0 };

	for (u32 i = 0; i < recording->event_count; i++)
		if (recording->events[i].attr.type == PERF_TYPE_TRACEPOINT)
			vec_push(&ids, recording->events[i].attr.config);
	return ids.len ? tracing_data_build(NULL, ids.data, ids.len, data) : NULL;
}

struct error *file_sink_create(const struct file_sink_options *options, struct file_sink **created)
{
	AUTO(file_sink_destroy) struct file_sink *file = NEW(struct file_sink);
	AUTO_VEC byte_vec tracing_data = { 0 };
	struct perfdata_writer_options writing = {
		.fd = options->destination->fd,
		.name = options->destination->path,
		.pipe = options->destination->is_stream,
		.compression_level = options->compression_level,
		.events = options->recording->events,
		.event_count = options->recording->event_count,
		.command_line = options->command_line,
	};

	file->sink = (struct record_sink){ write_sample, write_record };
	file->recording = options->recording;
	file->flushed_at = clock_now_ns();
	TRY(describe_tracepoints(options->recording, &tracing_data));
	writing.tracing_data = tracing_data.data;
	writing.tracing_data_size = tracing_data.len;
	TRY(perfdata_writer_create(&writing, &file->writer));
	*created = TAKE(file);
	return NULL;
}

void file_sink_destroy(struct file_sink *file)
{
	auto_perfdata_writer_destroy(&file->writer);
	vec_deinit(&file->encoded);
	free(file);
}

struct record_sink *file_sink_interface(struct file_sink *file)
{
	return &file->sink;
}

struct error *file_sink_tick(struct file_sink *file)
{
	u64 now = clock_now_ns();

	if (now - file->flushed_at < FLUSH_INTERVAL_NS)
		return NULL;
	file->flushed_at = now;
	return perfdata_writer_flush(file->writer);
}

u64 file_sink_size(const struct file_sink *file)
{
	return perfdata_writer_size(file->writer);
}

static struct perfdata_build_id list_entry(const struct kept_object *kept)
{
	enum object_kind kind = kept->object->key.kind;
	struct perfdata_build_id entry = {
		.path = kept->path,
		.size = kept->build_id.size,
		.in_kernel = kind == OBJECT_KERNEL || kind == OBJECT_MODULE,
	};

	memcpy(entry.bytes, kept->build_id.bytes, sizeof(entry.bytes));
	return entry;
}

struct error *file_sink_finish(struct file_sink *file, const struct profile_quality *quality,
			       unnamed_object_vec *unnamed)
{
	CLEANUP(keeper_result_deinit) struct keeper_result kept = { 0 };
	AUTO_VEC VEC(struct perfdata_build_id) build_ids = { 0 };

	/* The samples are safe before we wait for their symbols. */
	TRY(perfdata_writer_flush(file->writer));
	keeper_finish(file->recording->keeper, &kept);
	vec_for_each(object, &kept.objects) {
		if (object->build_id.size)
			vec_push(&build_ids, list_entry(object));
		if (object->unnamed_samples)
			vec_push(unnamed,
				 (struct unnamed_object){ object->object, object->unnamed_samples,
							  TAKE(object->why_unnamed) });
	}
	if (kept.unmapped_samples)
		vec_push(unnamed, (struct unnamed_object){ NULL, kept.unmapped_samples });
	return perfdata_writer_finish(file->writer,
				      &(struct perfdata_trailer){
					      .first_sample_time = file->first_sample_time,
					      .last_sample_time = file->last_sample_time,
					      .quality = *quality,
					      .build_ids = build_ids.data,
					      .build_id_count = build_ids.len,
					      .symbols = kept.symbols.data,
					      .symbols_size = kept.symbols.len,
				      });
}

void unnamed_objects_deinit(unnamed_object_vec *unnamed)
{
	vec_for_each(object, unnamed)
		error_destroy(object->why);
	vec_deinit(unnamed);
}
