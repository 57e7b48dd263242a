/* Loads each input that a merged file holds, as if it had been named by itself. */
#include "chunks.h"
#include "load/loaders.h"
#include "load/perf/opened.h"

struct merged_loader {
	struct profile *profile;
	const struct load_options *options;
	struct chunk_reader chunks;
	byte_vec description; /* of the member at hand */
	byte_vec chunk;
	size_t taken; /* of @chunk */
	bool is_at_end; /* of the member's content */
};

static void loader_deinit(struct merged_loader *loader)
{
	chunk_reader_deinit(&loader->chunks);
	vec_deinit(&loader->description);
	vec_deinit(&loader->chunk);
}

/* The content of a member is the chunks up to an empty one. */
static struct error *read_content(void *context, void *to, size_t size, size_t *got)
{
	struct merged_loader *loader = context;

	if (loader->taken == loader->chunk.len && !loader->is_at_end) {
		loader->taken = 0;
		TRY(chunk_read(&loader->chunks, &loader->chunk));
		loader->is_at_end = !loader->chunk.len;
	}
	*got = MIN(size, loader->chunk.len - loader->taken);
	if (*got)
		memcpy(to, loader->chunk.data + loader->taken, *got);
	loader->taken += *got;
	return NULL;
}

static struct error *load_expanded(struct merged_loader *loader, const struct load_input *member,
				   enum perfdata_ending ending)
{
	CLEANUP(recording_close) struct opened_recording recording = { 0 };

	TRY(chunk_read(&loader->chunks, &recording.symbols));
	TRY(perfdata_header_decode(&recording.header,
				   cursor_make(recording.symbols.data, recording.symbols.len)));
	TRY(chunk_read(&loader->chunks, &recording.symbols));
	recording.reader = perfdata_reader_open_expanded(&member->stream, ending);
	return recording_load(&recording, loader->profile, member, loader->options);
}

static struct error *load_member(struct merged_loader *loader)
{
	struct cursor in = cursor_make(loader->description.data, loader->description.len);
	struct load_input member = { .fd = -1, .stream = { read_content, loader } };
	const u64 form = cursor_uleb(&in), ending = cursor_uleb(&in);
	struct error *error;

	member.size = cursor_uleb(&in);
	member.modified_at = cursor_uleb(&in);
	member.name = cursor_string(&in);
	if (in.failed || ending > PERFDATA_FEATURES_CUT ||
	    (form != MEMBER_BYTES && form != MEMBER_RECORDING))
		return error_new("the merged file is damaged");
	loader->taken = loader->chunk.len = 0;
	loader->is_at_end = false;
	if (form == MEMBER_RECORDING)
		error = load_expanded(loader, &member, (enum perfdata_ending)ending);
	else
		error = load_input_read_head(&member) ?:
				load_pprof_or_text(loader->profile, &member, loader->options);
	/* The file as a whole is a profile, so a folder's scan must not pass over it. */
	if (error && error->errnum == NOT_A_PROFILE)
		error->errnum = 0;
	TRY(error);
	while (!loader->is_at_end) {
		TRY(chunk_read(&loader->chunks, &loader->chunk));
		loader->is_at_end = !loader->chunk.len;
	}
	return NULL;
}

struct error *load_merged(struct profile *profile, struct load_input *input,
			  const struct load_options *options)
{
	CLEANUP(loader_deinit) struct merged_loader loader = { profile, options };

	TRY(chunk_reader_init(&loader.chunks, input));
	TRY(chunk_read(&loader.chunks, &loader.description));
	do {
		TRY(load_member(&loader));
		TRY(chunk_read(&loader.chunks, &loader.description));
	} while (loader.description.len);
	return chunk_reader_finish(&loader.chunks);
}
