#include "opened.h"

#include "load/loaders.h"

#include <sprof/event/own_record.h>

/* sprof ends a stream with its symbols, which are needed before its samples. */
static struct error *read_trailer(const struct perfdata_input *input,
				  struct perfdata_header *header)
{
	AUTO(perfdata_reader_close) struct perfdata_reader *reader = NULL;
	AUTO_VEC byte_vec block = { 0 };
	struct record record;

	TRY(perfdata_reader_open(input, header, &reader));
	do {
		TRY(perfdata_reader_read(reader, &block));
		for (struct cursor in = cursor_make(block.data, block.len);
		     perfdata_next_record(&in, &record);)
			if (record.type == RECORD_EVENT_TYPE && !record_is_own(&record))
				TRY(perfdata_header_absorb(header, &record));
	} while (block.len);
	header->features[FEATURE_SPROF].is_final = true;
	return NULL;
}

/* An unfinished file has its symbols among its records, each some time after its first sample. */
static void read_early_symbols(const struct perfdata_input *input, struct perfdata_header *header)
{
	CLEANUP(perfdata_header_deinit) struct perfdata_header ahead = { 0 };

	/* The reading proper meets any damage again, and reports it. */
	error_destroy(read_trailer(input, &ahead));
	SWAP(header->features[FEATURE_EARLY_SYMBOLS], ahead.features[FEATURE_EARLY_SYMBOLS]);
	header->features[FEATURE_EARLY_SYMBOLS].is_final = true;
}

struct error *recording_open(struct opened_recording *recording, struct load_input *input,
			     enum load_depth depth)
{
	enum perfdata_kind kind = perfdata_identify(input->head, input->head_size);
	bool can_stream = kind == PERFDATA_PIPE || kind == PERFDATA_LIVE_PIPE;
	struct perfdata_input bytes;

	if (!input->is_seekable && (input->gzip || !can_stream))
		TRY(load_input_make_seekable(input));
	bytes = (struct perfdata_input){ input->fd, input->is_seekable, input->size, input->head,
					 input->head_size };
	if (input->is_seekable && (kind == PERFDATA_LIVE_PIPE || kind == PERFDATA_SAVED_PIPE))
		TRY(read_trailer(&bytes, &recording->header));
	TRY(perfdata_reader_open(&bytes, &recording->header, &recording->reader));
	if (depth == LOAD_EVERYTHING && kind == PERFDATA_FILE &&
	    perfdata_reader_ending(recording->reader) != PERFDATA_COMPLETE)
		read_early_symbols(&bytes, &recording->header);
	return NULL;
}

void recording_close(struct opened_recording *recording)
{
	perfdata_reader_close(recording->reader);
	perfdata_header_deinit(&recording->header);
	vec_deinit(&recording->symbols);
}

struct error *load_recording(struct profile *profile, struct load_input *input,
			     const struct load_options *options)
{
	CLEANUP(recording_close) struct opened_recording recording = { 0 };

	TRY(recording_open(&recording, input, options->depth));
	return recording_load(&recording, profile, input, options);
}
