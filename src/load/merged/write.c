/* Writes inputs into one merged file. Each is read first, so that no damaged one gets in. */
#include "chunks.h"
#include "load/loaders.h"
#include "load/perf/opened.h"

#include <sprof/load/merge.h>
#include <sprof/symbol/symbol.h>

#define COPY_SIZE (128 * KIB)

struct merger {
	struct chunk_writer chunks;
	const struct load_options *options;
	struct merge_counts *counts;
	byte_vec buffer;
};

static void merger_deinit(struct merger *merger)
{
	chunk_writer_deinit(&merger->chunks);
	vec_deinit(&merger->buffer);
}

static void write_buffer(struct merger *merger)
{
	chunk_write(&merger->chunks, merger->buffer.data, merger->buffer.len);
}

static void describe_member(struct merger *merger, const struct load_input *input,
			    enum member_form form, enum perfdata_ending ending, u64 size)
{
	merger->buffer.len = 0;
	bytes_put_uleb(&merger->buffer, form);
	bytes_put_uleb(&merger->buffer, ending);
	bytes_put_uleb(&merger->buffer, size);
	bytes_put_uleb(&merger->buffer, input->modified_at);
	bytes_put_string(&merger->buffer, input->name);
	write_buffer(merger);
}

static struct error *copy_bytes(struct merger *merger, struct load_input *input)
{
	describe_member(merger, input, MEMBER_BYTES, PERFDATA_COMPLETE, input->size);
	vec_reserve(&merger->buffer, COPY_SIZE);
	do {
		TRY(load_input_read(input, merger->buffer.data, COPY_SIZE, &merger->buffer.len));
		write_buffer(merger);
	} while (merger->buffer.len);
	return NULL;
}

/* Copies the members of another merged file as they are. */
static struct error *copy_members(struct merger *merger, struct load_input *input)
{
	CLEANUP(chunk_reader_deinit) struct chunk_reader reader = { 0 };

	TRY(chunk_reader_init(&reader, input));
	for (;;) {
		u32 leading;

		TRY(chunk_read(&reader, &merger->buffer));
		if (!merger->buffer.len)
			return NULL;
		write_buffer(merger);
		/* A recording's header and symbols precede its content, and may be empty. */
		leading = cursor_uleb(&(struct cursor){ merger->buffer.data,
							merger->buffer.len }) == MEMBER_RECORDING ?
				  2 :
				  0;
		for (u32 i = 0; i <= leading || merger->buffer.len; i++) {
			TRY(chunk_read(&reader, &merger->buffer));
			write_buffer(merger);
		}
	}
}

/* Moves the symbols out of the header, where they are compressed and so could share nothing. */
static void expand_symbols(struct merger *merger, const struct load_input *input,
			   struct opened_recording *recording)
{
	struct perfdata_extras extras;
	AUTO(error_destroy) struct error *error = perfdata_extras_read(&recording->header, &extras);

	if (!extras.is_present && !recording->header.features[FEATURE_EARLY_SYMBOLS].is_present)
		notes_add(
			merger->options->notes,
			error_new("%s stores no symbols, so the merged file too needs its binaries",
				  input->name));
	if (!error && extras.symbols.left)
		error = stored_symbols_expand(extras.symbols.at, extras.symbols.left,
					      &recording->symbols);
	/* Symbols that cannot be expanded stay, for the reader to warn of. */
	if (error)
		recording->symbols.len = 0;
	else if (recording->symbols.len)
		memset((u8 *)extras.symbols.at, 0, extras.symbols.left);
}

static struct error *measure_records(struct merger *merger, struct load_input *input,
				     enum perfdata_ending *ending, u64 *size)
{
	CLEANUP(recording_close) struct opened_recording recording = { 0 };

	TRY(recording_open(&recording, input, LOAD_STATS));
	do {
		TRY(perfdata_reader_read(recording.reader, &merger->buffer));
		*size += merger->buffer.len;
	} while (merger->buffer.len);
	*ending = perfdata_reader_ending(recording.reader);
	return NULL;
}

static struct error *copy_recording(struct merger *merger, struct load_input *input)
{
	CLEANUP(recording_close) struct opened_recording recording = { 0 };
	enum perfdata_ending ending = PERFDATA_COMPLETE;
	u64 size = 0;

	TRY(measure_records(merger, input, &ending, &size));
	TRY(recording_open(&recording, input, LOAD_EVERYTHING));
	describe_member(merger, input, MEMBER_RECORDING, ending, size);
	expand_symbols(merger, input, &recording);
	merger->buffer.len = 0;
	perfdata_header_encode(&recording.header, &merger->buffer);
	write_buffer(merger);
	chunk_write(&merger->chunks, recording.symbols.data, recording.symbols.len);
	do {
		TRY(perfdata_reader_read(recording.reader, &merger->buffer));
		write_buffer(merger);
	} while (merger->buffer.len);
	return NULL;
}

static struct error *check_and_count(struct merger *merger, struct load_input *input)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	const struct load_options options = { .depth = LOAD_STATS,
					      .notes = merger->options->notes };

	TRY(load_any(&profile, input, &options));
	merger->counts->profiles += profile.sources.len;
	vec_for_each(event, &profile.events)
		merger->counts->samples += event->samples;
	return load_input_rewind(input);
}

static struct error *add_input(struct merger *merger, struct load_input *input)
{
	if (!input->is_seekable)
		TRY(load_input_make_seekable(input));
	TRY(load_input_rewind(input));
	TRY(check_and_count(merger, input));
	if (load_is_merged(input->head, input->head_size))
		return copy_members(merger, input);
	if (perfdata_identify(input->head, input->head_size) != PERFDATA_NONE)
		return copy_recording(merger, input);
	return copy_bytes(merger, input);
}

static struct error *add_file(void *context, const char *path)
{
	CLEANUP(load_input_close) struct load_input input = { .fd = -1 };
	struct merger *merger = context;

	TRY(load_input_open(&input, path, merger->options->force));
	return error_context(add_input(merger, &input), "cannot read %s", input.name);
}

struct error *merge_inputs(struct output *out, const char *const *paths, size_t count,
			   const struct load_options *options, struct merge_counts *counts)
{
	CLEANUP(merger_deinit) struct merger merger = { .options = options, .counts = counts };

	*counts = (struct merge_counts){ 0 };
	chunk_writer_init(&merger.chunks, out);
	TRY(load_for_each_file(paths, count, &(struct file_visitor){ add_file, &merger, options }));
	chunk_write(&merger.chunks, NULL, 0);
	chunk_writer_finish(&merger.chunks);
	return NULL;
}
