#include <sprof/record/file_sink.h>

#include "destination.h"
#include "extras/mapped_ids.h"
#include "extras/other_clock.h"
#include "history/history.h"
#include "symbol_collector.h"

#include <sprof/base/clock.h>
#include <sprof/base/file.h>
#include <sprof/event/tracepoint.h>
#include <sprof/perfdata/pipe_reader.h>
#include <sprof/perfdata/writer.h>

/* With the wait in the rings and the queue, a record is on disk within a second. */
#define FLUSH_INTERVAL_NS (450 * NSEC_PER_MSEC)
#define COMMAND_LINE_LIMIT (16 * MIB)

struct file_sink {
	struct record_sink sink;
	const struct file_sink_options *options;
	const struct record_stream *stream;
	struct destination destination;
	byte_vec command_text;
	VEC(const char *) command_line; /* sprof's own, pointing into @command_text */
	struct perfdata_writer *writer;
	struct other_clock *clock; /* NULL for CLOCK_MONOTONIC */
	struct mapped_ids mapped_ids;
	struct history *history; /* NULL if records are written as they come */
	bool owes_symbols; /* those of the last flush could not be had at once */
	u64 first_sample_time;
	u64 last_sample_time;
	u64 flushed_at;
};

static struct error *write_sample(struct record_sink *sink, u32 event, const struct sample *sample)
{
	struct file_sink *file = (struct file_sink *)sink;
	struct sample converted;

	if (unlikely(file->clock)) {
		converted = *sample;
		converted.origin.time = clock_map_convert(&file->clock->map, sample->origin.time);
		sample = &converted;
	}
	if (unlikely(!file->first_sample_time))
		file->first_sample_time = sample->origin.time;
	file->last_sample_time = MAX(file->last_sample_time, sample->origin.time);
	return perfdata_writer_add_sample(file->writer, event, sample);
}

static struct error *write_sideband(struct record_sink *sink, const struct record *record)
{
	struct file_sink *file = (struct file_sink *)sink;
	struct record written = file->clock ? other_clock_convert(file->clock, record) : *record;

	if (file->options->lists_all_build_ids)
		mapped_ids_note(&file->mapped_ids, record);
	return perfdata_writer_add_sideband(file->writer, &written);
}

static struct error *add_sample(struct record_sink *sink, u32 event, const struct sample *sample)
{
	struct file_sink *file = (struct file_sink *)sink;

	symbol_collector_note_sample(file->stream->symbols, sample);
	if (likely(!file->history))
		return write_sample(sink, event, sample);
	history_add_sample(file->history, event, sample);
	return NULL;
}

static struct error *add_sideband(struct record_sink *sink, const struct record *record)
{
	struct file_sink *file = (struct file_sink *)sink;

	if (likely(!file->history))
		return write_sideband(sink, record);
	history_add_sideband(file->history, record);
	return NULL;
}

static struct error *describe_tracepoints(const struct record_stream *stream, byte_vec *data)
{
	AUTO_VEC u64_vec ids = { 0 };

	for (u32 i = 0; i < stream->event_count; i++)
		if (stream->events[i].attr.type == PERF_TYPE_TRACEPOINT)
			vec_push(&ids, stream->events[i].attr.config);
	return ids.len ? tracing_data_build(NULL, ids.data, ids.len, data) : NULL;
}

static struct error *init(struct record_sink *sink, const void *options)
{
	struct file_sink *file = (struct file_sink *)sink;
	byte_vec *text = &file->command_text;

	file->options = options;
	TRY(destination_open(&file->destination, file->options->path));
	sink->takes_stdout = file->destination.is_stdout;
	if (file->destination.is_stream && file->options->timestamp_name)
		return error_new("%s is no file, so it cannot be switched or renamed",
				 file->destination.path);
	if (file->destination.is_stream && file->options->keeps_history)
		return error_remedy(
			error_new("%s is no file, and --overwrite writes one for each SIGUSR2",
				  file->destination.path),
			"name a file with -o");
	if (file->options->keeps_history)
		destination_discard(&file->destination);
	TRY(error_remedy(file_read("/proc/self/cmdline", COMMAND_LINE_LIMIT, text),
			 "sprof needs /proc: mount -t proc proc /proc"));
	for (size_t at = 0; at < text->len; at += strlen((char *)text->data + at) + 1)
		vec_push(&file->command_line, (const char *)text->data + at);
	vec_push(&file->command_line, NULL);
	return NULL;
}

static void deinit(struct record_sink *sink)
{
	struct file_sink *file = (struct file_sink *)sink;

	perfdata_writer_destroy(file->writer);
	mapped_ids_deinit(&file->mapped_ids);
	other_clock_destroy(file->clock);
	history_destroy(file->history);
	destination_deinit(&file->destination);
	vec_deinit(&file->command_text);
	vec_deinit(&file->command_line);
}

static struct error *open_file(struct file_sink *file)
{
	const struct record_stream *stream = file->stream;
	AUTO_VEC byte_vec tracing_data = { 0 };

	if (!file->destination.is_stream && !file->destination.temporary)
		TRY(destination_reopen(&file->destination));
	mapped_ids_deinit(&file->mapped_ids);
	file->first_sample_time = file->last_sample_time = 0;
	file->flushed_at = clock_now_ns();
	TRY(describe_tracepoints(stream, &tracing_data));
	return perfdata_writer_create(
		&(struct perfdata_writer_options){
			.fd = file->destination.fd,
			.name = file->destination.path,
			.pipe = file->destination.is_stream,
			.is_interrupted = file->options->is_interrupted,
			.compression_level = file->options->compression_level,
			.keeps_cgroup_field = file->options->keeps_cgroup_field,
			.events = file->clock ? file->clock->events.data : stream->events,
			.event_count = stream->event_count,
			.command_line = file->command_line.data,
			.tracing_data = tracing_data.data,
			.tracing_data_size = tracing_data.len,
		},
		&file->writer);
}

static struct error *begin(struct record_sink *sink, const struct record_stream *stream)
{
	struct file_sink *file = (struct file_sink *)sink;

	perfdata_writer_destroy(TAKE(file->writer));
	file->stream = stream;
	if (file->options->has_other_clock && !file->clock)
		file->clock = other_clock_create(file->options->clock, stream);
	if (!file->options->keeps_history)
		return open_file(file);
	history_destroy(file->history);
	file->history = history_create(file->options->limits, stream);
	return NULL;
}

static const struct clock_map *clock_of(const struct file_sink *file)
{
	return file->clock ? &file->clock->map : NULL;
}

static struct error *write_new_symbols(struct file_sink *file)
{
	AUTO_VEC byte_vec symbols = { 0 };

	file->owes_symbols =
		!symbol_collector_take_news(file->stream->symbols, clock_of(file), &symbols);
	return perfdata_writer_write_symbols(file->writer, &symbols);
}

/* Flushes often enough that a crash loses less than the last second, of samples and of names. */
static struct error *tick(struct record_sink *sink, const struct record_progress *progress)
{
	struct file_sink *file = (struct file_sink *)sink;
	u64 now = clock_now_ns();

	if (file->clock)
		clock_map_update(&file->clock->map);
	if (file->history) {
		history_tick(file->history, &progress->segment);
		sink->size = history_size(file->history);
		return NULL;
	}
	if (now - file->flushed_at >= FLUSH_INTERVAL_NS) {
		file->flushed_at = now;
		file->owes_symbols = true;
	}
	if (file->flushed_at == now || file->options->is_unbuffered)
		TRY(perfdata_writer_flush(file->writer));
	if (file->owes_symbols)
		TRY(write_new_symbols(file));
	sink->size = perfdata_writer_size(file->writer);
	return destination_commit(&file->destination, sink->notes);
}

static struct perfdata_build_id list_entry(const struct object *object)
{
	const struct build_id id = object_build_id(object);
	struct perfdata_build_id entry = {
		.path = object->key.path,
		.size = id.size,
		.in_kernel = object_is_in_kernel(object),
	};

	memcpy(entry.bytes, id.bytes, sizeof(entry.bytes));
	return entry;
}

static void tell_of_file(const struct file_sink *file, const struct collected_symbols *collected,
			 double share, struct finished_file finished)
{
	vec_for_each(object, &collected->objects)
		if (object->unnamed_samples)
			vec_push(&finished.unnamed,
				 (struct unnamed_object){ object->object, object->unnamed_samples,
							  object->why_unnamed });
	if (collected->unmapped_samples)
		vec_push(&finished.unnamed,
			 (struct unnamed_object){ NULL, collected->unmapped_samples });
	vec_for_each(unnamed, &finished.unnamed)
		unnamed->samples = (u64)((double)unnamed->samples * share);
	finished.is_read_by_sprof = pipe_reader_is_sprof(file->destination.fd);
	file->options->on_file(file->options->context, &finished);
	vec_deinit(&finished.unnamed);
}

/* Reduces @counts to what is written, which is the @share of what the symbol collector saw. */
static struct error *write_history(struct file_sink *file, struct recorder_counts *counts,
				   double *share)
{
	const struct history_reader reader = { write_sample, write_sideband, &file->sink };

	TRY(open_file(file));
	TRY(destination_commit(&file->destination, file->sink.notes));
	return history_read(file->history, &reader, counts, share);
}

static struct error *write_copy(void *writer, int fd)
{
	return perfdata_writer_copy(writer, fd);
}

static struct error *finish(struct record_sink *sink, const struct record_progress *progress)
{
	struct file_sink *file = (struct file_sink *)sink;
	AUTO_FREE char *stamped = NULL;
	CLEANUP(collected_symbols_deinit) struct collected_symbols collected = { 0 };
	AUTO_VEC build_id_vec build_ids = { 0 };
	struct recorder_counts counts = progress->segment;
	double share = 1;

	if (file->history)
		TRY(write_history(file, &counts, &share));
	/* Write the samples out before waiting for their symbols. */
	TRY(perfdata_writer_flush(file->writer));
	symbol_collector_finish(file->stream->symbols, clock_of(file), &collected);
	vec_for_each(object, &collected.objects)
		if (object_build_id(object->object).size)
			vec_push(&build_ids, list_entry(object->object));
	mapped_ids_complete(&file->mapped_ids, &build_ids);
	TRY(perfdata_writer_finish(file->writer,
				   &(struct perfdata_trailer){
					   .first_sample_time = file->first_sample_time,
					   .last_sample_time = file->last_sample_time,
					   .quality = counts.quality,
					   .build_ids = build_ids.data,
					   .build_id_count = build_ids.len,
					   .symbols = collected.symbols.data,
					   .symbols_size = collected.symbols.len,
				   }));
	sink->size = perfdata_writer_size(file->writer);
	if (perfdata_writer_wants_copy(file->writer) &&
	    destination_replace(&file->destination, write_copy, file->writer))
		sink->size = perfdata_writer_size(file->writer);
	if (file->options->timestamp_name || !progress->is_over)
		TRY(destination_stamp(&file->destination, file->options->max_files, &stamped));
	tell_of_file(file, &collected, share,
		     (struct finished_file){ stamped ?: file->destination.path, sink->size, &counts,
					     sink->notes });
	return NULL;
}

const struct sink_ops file_sink_ops = {
	.size = sizeof(struct file_sink),
	.stores_symbols = true,
	.init = init,
	.deinit = deinit,
	.begin = begin,
	.sample = add_sample,
	.sideband = add_sideband,
	.tick = tick,
	.finish = finish,
};
