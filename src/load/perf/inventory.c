#include <sprof/load/inventory.h>

#include "load/loaders.h"

#include <sprof/base/file.h>
#include <sprof/event/own_record.h>
#include <sprof/event/spec.h>

#define COPY_SIZE (64 * KIB)

/* A pipe or an unfinished file has its header among its records, and a pipe has a trailer too. */
static struct error *read_header(const struct load_input *input, struct perfdata_header *header)
{
	const struct perfdata_input bytes = { input->fd, true, input->size, input->head,
					      input->head_size };
	AUTO(perfdata_reader_close) struct perfdata_reader *reader = NULL;
	AUTO_VEC byte_vec block = { 0 };
	struct record record;

	TRY(perfdata_reader_open(&bytes, header, &reader));
	do {
		TRY(perfdata_reader_read(reader, &block));
		for (struct cursor in = cursor_make(block.data, block.len);
		     perfdata_next_record(&in, &record);)
			if (record.type >= RECORD_FIRST_TOOL_TYPE && !record_is_own(&record))
				TRY(perfdata_header_absorb(header, &record));
	} while (block.len && header->is_pipe);
	return header->events.len ? NULL : error_new("it describes no event");
}

static struct error *name_events(struct inventory *inventory)
{
	struct cursor data = perfdata_feature(&inventory->header, FEATURE_TRACING_DATA);

	if (data.left)
		TRY(trace_formats_parse(data.at, data.left, &inventory->trace_formats));
	perfdata_header_name_events(&inventory->header);
	vec_for_each(event, &inventory->header.events) {
		const char *known = NULL;

		if (event->name)
			continue;
		if (event->attr.type == PERF_TYPE_TRACEPOINT && inventory->trace_formats)
			known = trace_formats_name(inventory->trace_formats, event->attr.config);
		event->name = known ? string_copy(known) : event_attr_name(&event->attr);
	}
	return NULL;
}

static struct error *take_stock(struct inventory *inventory)
{
	struct load_input *input = inventory->input;

	if (perfdata_identify(input->head, input->head_size) == PERFDATA_NONE)
		return error_new("it is not a perf.data file");
	if (!input->is_seekable)
		TRY(load_input_make_seekable(input));
	TRY(read_header(input, &inventory->header));
	return name_events(inventory);
}

struct error *inventory_open(struct inventory *inventory, const char *path, bool force)
{
	inventory->input = NEW(struct load_input);
	TRY(load_input_open(inventory->input, path, force));
	return error_context(take_stock(inventory), "cannot read %s", inventory->input->name);
}

void inventory_deinit(struct inventory *inventory)
{
	perfdata_header_deinit(&inventory->header);
	trace_formats_destroy(inventory->trace_formats);
	if (inventory->input)
		load_input_close(inventory->input);
	free(inventory->input);
}

struct error *inventory_load(struct inventory *inventory, struct profile *profile,
			     const struct load_options *options)
{
	return error_context(load_recording(profile, inventory->input, options), "cannot read %s",
			     inventory->input->name);
}

struct error *inventory_copy(const struct inventory *inventory, struct output *out)
{
	const struct load_input *input = inventory->input;

	for (u64 offset = 0; offset < input->size && !out->errnum; offset += COPY_SIZE) {
		size_t size = MIN(input->size - offset, COPY_SIZE);

		if (!file_read_at(input->fd, output_reserve(out, size), size, offset))
			return error_new("cannot read all of %s", input->name);
		out->len += size;
	}
	return NULL;
}
