/* Loads a perf.data file or stream into a profile. */
#include "load/prefetch.h"
#include "opened.h"
#include "sorter.h"

#include <sys/utsname.h>
#include <time.h>

/* A smaller file is read before a second thread could help. */
#define THREADED_SIZE (256 * KIB)
/* Types from here up are counted as one. */
#define COUNTED_TYPES 128U

struct recording_loader {
	struct profile *profile;
	const struct load_options *options;
	const struct load_input *input;
	struct perfdata_header *header;
	const byte_vec *expanded_symbols;
	struct perfdata_extras extras;
	bool has_symbols;
	bool has_early_symbols;
	struct ingester *ingester; /* NULL until the first record of the kernel's */
	struct sorter sorter;
	bool needs_sorting;
	bool is_done;
	size_t build_ids_taken;
	u64 records_size; /* of those that were read */
	u64 counts[COUNTED_TYPES + 1];
};

static void loader_deinit(struct recording_loader *loader)
{
	sorter_deinit(&loader->sorter);
	ingester_destroy(loader->ingester);
}

static void warn(const struct recording_loader *loader, struct error *warning)
{
	notes_add(loader->options->notes, error_context(warning, "%s", loader->input->name));
}

static struct error *take_early_symbols(struct recording_loader *loader)
{
	for (struct cursor in = perfdata_feature(loader->header, FEATURE_EARLY_SYMBOLS); in.left;) {
		const struct cursor part = cursor_split(&in, cursor_u64(&in));

		TRY(symbolizer_add_news(loader->ingester->symbolizer, part.at, part.left));
		loader->has_early_symbols = true;
	}
	return NULL;
}

static void take_extras(struct recording_loader *loader)
{
	struct symbolizer *symbolizer = loader->ingester->symbolizer;
	const byte_vec *expanded = loader->expanded_symbols;
	struct perfdata_extras *extras = &loader->extras;
	struct error *error = perfdata_extras_read(loader->header, extras);

	builder_source(&loader->ingester->builder)->code_address_mask = extras->code_address_mask;
	if (!error && extras->symbols.left && loader->options->depth == LOAD_EVERYTHING) {
		error = expanded->len ? symbolizer_add_expanded(symbolizer, expanded) :
					symbolizer_add_stored(symbolizer, extras->symbols.at,
							      extras->symbols.left);
		loader->has_symbols = true;
	} else if (!error && loader->options->depth == LOAD_EVERYTHING &&
		   !loader->has_early_symbols) {
		error = take_early_symbols(loader);
	}
	warn(loader, error_context(error, "its stored symbols cannot be used"));
}

static void take_build_ids(struct recording_loader *loader)
{
	struct cursor list = perfdata_feature(loader->header, FEATURE_BUILD_ID);
	struct perfdata_build_id entry;
	size_t size = list.left;

	cursor_bytes(&list, loader->build_ids_taken);
	loader->build_ids_taken = size;
	symbolizer_wait(loader->ingester->symbolizer);
	while (perfdata_next_build_id(&list, &entry)) {
		struct build_id id = { .size = entry.size };

		memcpy(id.bytes, entry.bytes, entry.size);
		object_table_list_build_id(loader->ingester->objects, entry.path, &id);
	}
}

static void take_tracing_data(struct recording_loader *loader)
{
	struct cursor data = perfdata_feature(loader->header, FEATURE_TRACING_DATA);
	struct trace_formats **formats = &loader->ingester->trace_formats;

	if (data.left)
		warn(loader, error_context(trace_formats_parse(data.at, data.left, formats),
					   "the fields of its tracepoints cannot be shown"));
	if (*formats && loader->options->raw_traces)
		trace_formats_use_raw(*formats);
}

static void take_new_events(struct recording_loader *loader)
{
	struct ingester *ingester = loader->ingester;

	while (ingester->events.len < loader->header->events.len) {
		struct event_description event = loader->header->events.data[ingester->events.len];
		AUTO_FREE char *name = NULL;

		if (!event.name && event.attr.type == PERF_TYPE_TRACEPOINT &&
		    ingester->trace_formats) {
			const char *known =
				trace_formats_name(ingester->trace_formats, event.attr.config);

			event.name = name = known ? string_copy(known) : NULL;
		}
		ingester_add_event(ingester, &event);
	}
}

static bool differs(const char *recorded, const char *here)
{
	return recorded[0] && strcmp(recorded, here) != 0;
}

static void take_origin(struct recording_loader *loader)
{
	const struct perfdata_header *header = loader->header;
	struct object_origin origin = {
		.written_at = loader->extras.finished_at ?: loader->input->modified_at,
	};
	struct utsname here = { 0 };

	uname(&here);
	origin.other_host =
		differs(perfdata_feature_string(header, FEATURE_HOSTNAME), here.nodename) ||
		differs(perfdata_feature_string(header, FEATURE_OSRELEASE), here.release);
	object_table_set_origin(loader->ingester->objects, &origin);
}

static void add_header_line(void *builder, const char *text, bool verbose, bool brief)
{
	builder_add_header_line(builder, text, verbose, brief);
}

static void describe_source(struct recording_loader *loader)
{
	const struct perfdata_header *header = loader->header;
	struct builder *builder = &loader->ingester->builder;
	struct profile_source *source = builder_source(builder);
	AUTO_FREE char *command = perfdata_command_line(header);
	u64 captured_at = loader->extras.started_at ?: loader->input->modified_at;

	if (command[0])
		command[strlen(command) - 1] = '\0';
	source->command_line = profile_intern(loader->profile, command);
	source->host =
		profile_intern(loader->profile, perfdata_feature_string(header, FEATURE_HOSTNAME));
	source->captured_at = captured_at ? captured_at / NSEC_PER_SEC : (u64)time(NULL);
	source->has_clock_offset = perfdata_clock_offset(header, &source->clock_offset);
	source->header.len = 0;
	perfdata_header_describe(header, source->captured_at, add_header_line, builder);
}

static void take_groups(struct recording_loader *loader)
{
	struct ingester *ingester = loader->ingester;

	for (u32 leader = 0; leader < ingester->events.len; leader++) {
		u32 size = perfdata_group_size(loader->header, leader);
		event_id id = ingester->events.data[leader].id;

		if (size && id != NO_ID)
			loader->profile->events.data[id].followers = size - 1;
	}
}

/* Creates the ingester. Call it once all events and features have been read. */
static struct error *start(struct recording_loader *loader)
{
	struct perfdata_header *header = loader->header;

	if (!header->events.len)
		return error_new(header->is_pipe ? "it ends before it describes any event" :
						   "it describes no event");
	perfdata_header_name_events(header);
	TRY(ingester_create(loader->profile, loader->options, loader->input->name,
			    perfdata_feature_string(header, FEATURE_ARCH), false,
			    &loader->ingester));
	take_extras(loader);
	take_origin(loader);
	take_build_ids(loader);
	take_tracing_data(loader);
	take_new_events(loader);
	take_groups(loader);
	perfdata_cpu_sockets(header, &loader->ingester->sockets);
	describe_source(loader);
	builder_share_threads(&loader->ingester->builder, loader->extras.boot_id,
			      loader->extras.quality.setup);
	/* The symbols and build ids of a stream may follow its samples. */
	loader->ingester->locator.names_at_once = loader->ingester->builder.source &&
						  (!header->is_pipe || loader->has_symbols);
	loader->sorter.ingester = loader->ingester;
	/* If only samples have times, sorting would separate them from their mappings. */
	loader->needs_sorting = !loader->extras.is_present && !loader->options->keep_file_order &&
				header->events.data[0].attr.sample_id_all;
	loader->is_done = loader->options->depth == LOAD_HEADER;
	return traits_check_switches(loader->ingester);
}

static void note_position(struct recording_loader *loader, const struct record *record)
{
	loader->ingester->position =
		loader->header->data_offset + loader->records_size - record->size;
}

static struct error *add_tool_record(struct recording_loader *loader, const struct record *record)
{
	TRY(perfdata_header_absorb(loader->header, record));
	if (!loader->ingester)
		return NULL;
	note_position(loader, record);
	if (record_types_have(&loader->options->records, record->type))
		TRY(detail_show_record(loader->ingester, record));
	if (record->type == RECORD_ATTR)
		take_new_events(loader);
	else if (record->type == RECORD_BUILD_ID)
		take_build_ids(loader);
	else if (record->type == RECORD_FINISHED_ROUND)
		return sorter_end_round(&loader->sorter);
	return NULL;
}

static struct error *add_records(struct recording_loader *loader, struct sorter_block *block)
{
	struct cursor in = cursor_make(block->bytes.data, block->bytes.len);
	struct record record;

	while (perfdata_next_record(&in, &record)) {
		loader->counts[MIN(record.type, COUNTED_TYPES)]++;
		loader->records_size += record.size;
		if (record.type >= RECORD_FIRST_TOOL_TYPE && !record_is_own(&record)) {
			TRY(add_tool_record(loader, &record));
			continue;
		}
		if (unlikely(!loader->ingester)) {
			TRY(start(loader));
			if (loader->is_done)
				break;
		}
		if (loader->needs_sorting) {
			sorter_add(&loader->sorter, block, &record);
			continue;
		}
		note_position(loader, &record);
		TRY(ingester_add_record(loader->ingester, &record));
	}
	return NULL;
}

static struct error *read_records(struct recording_loader *loader, struct perfdata_reader *reader)
{
	const struct load_input *input = loader->input;
	CLEANUP(prefetcher_deinit)
	struct prefetcher prefetcher = { reader, (input->is_seekable || input->stream.read) &&
							 input->size > THREADED_SIZE };
	AUTO_FREE char *activity = string_format("reading %s", input->name);
	AUTO_VEC byte_vec bytes = { 0 };

	while (!loader->is_done) {
		struct sorter_block *block;
		struct error *error;
		u64 position;

		TRY(prefetcher_read(&prefetcher, &bytes, &position));
		if (!bytes.len)
			break;
		block = sorter_begin_block(&loader->sorter, &bytes);
		error = add_records(loader, block);
		sorter_end_block(&loader->sorter, block);
		TRY(error);
		TRY(sorter_bound_memory(&loader->sorter));
		load_tell_progress(loader->options, activity, position, input->size);
	}
	return loader->ingester ? sorter_drain(&loader->sorter) : start(loader);
}

static void count_records(struct recording_loader *loader)
{
	struct profile_source *source = builder_source(&loader->ingester->builder);
	u64 unknown = 0;

	for (u32 type = 0; type <= COUNTED_TYPES; type++) {
		const char *name = record_type_name(type);
		struct record_count count = { .count = loader->counts[type] };

		if (!name && type < COUNTED_TYPES) {
			unknown += count.count;
			continue;
		}
		count.count += name ? 0 : unknown;
		if (count.count) {
			count.name = profile_intern(loader->profile, name ?: "UNKNOWN");
			vec_push(&source->record_counts, count);
		}
	}
}

/* What the events tell of a recording that does not say how it was made. */
static void infer_setup(const struct ingester *ingester, struct profile_quality *quality)
{
	vec_for_each(event, &ingester->events) {
		if (event->id == NO_ID || event->is_off_cpu)
			continue;
		quality->setup.flags |= event->attr.freq ? 0 : SETUP_FIXED_PERIOD;
		quality->setup.copy_size =
			MAX(quality->setup.copy_size, event->attr.sample_stack_user);
	}
}

static void settle_quality(struct recording_loader *loader)
{
	struct profile_quality *quality = &builder_source(&loader->ingester->builder)->quality;
	const struct profile_quality seen = *quality;

	if (loader->extras.finished_at) {
		*quality = loader->extras.quality;
		quality->lost_samples = MAX(quality->lost_samples, seen.lost_samples);
	} else {
		quality->kernel_excluded = true;
		vec_for_each(event, &loader->ingester->events)
			if (event->id != NO_ID && !event->attr.exclude_kernel)
				quality->kernel_excluded = false;
	}
	/* Copies in the file were unwound again, perhaps without the binaries. */
	if (seen.setup.flags & SETUP_UNWOUND_BY_READER) {
		quality->setup.flags |= SETUP_UNWOUND_BY_READER;
		memcpy(quality->cuts, seen.cuts, sizeof(seen.cuts));
	}
	if (!(quality->setup.flags & SETUP_KNOWN))
		infer_setup(loader->ingester, quality);
}

static struct error *describe_ending(const struct recording_loader *loader,
				     enum perfdata_ending ending)
{
	bool lacks_trailer = loader->extras.is_present && !loader->extras.finished_at;
	const char *what = "cut short or damaged; the records before that point are shown";
	struct error *warning;

	if (ending == PERFDATA_COMPLETE && !lacks_trailer)
		return NULL;
	if (ending == PERFDATA_FEATURES_CUT)
		what = "cut short after its last record; all its samples are shown";
	else if (ending != PERFDATA_CUT)
		what = "unfinished, as its recorder was killed, ran out of room or still runs; "
		       "what it holds so far is shown";
	warning = error_new("%s is %s", loader->input->name, what);
	if (!lacks_trailer)
		return warning;
	if (loader->header->features[FEATURE_EARLY_SYMBOLS].is_present)
		return error_remedy(warning, "code that first ran in its last second has no stored "
					     "symbols, and is named only where its binaries are");
	return error_remedy(warning, "it has no stored symbols, so read it where its binaries are, "
				     "or use --symfs");
}

static struct error *finish(struct recording_loader *loader, const struct perfdata_reader *reader)
{
	if (loader->header->is_pipe && !loader->has_symbols) {
		take_extras(loader);
		take_build_ids(loader);
		describe_source(loader);
	}
	TRY(ingester_finish(loader->ingester));
	if (loader->options->depth == LOAD_HEADER)
		return NULL;
	if (loader->header->is_pipe)
		builder_source(&loader->ingester->builder)->kind = SOURCE_STREAM;
	count_records(loader);
	settle_quality(loader);
	notes_add(loader->options->notes, describe_ending(loader, perfdata_reader_ending(reader)));
	return NULL;
}

struct error *recording_load(struct opened_recording *recording, struct profile *profile,
			     const struct load_input *input, const struct load_options *options)
{
	CLEANUP(loader_deinit)
	struct recording_loader loader = { profile, options, input, &recording->header,
					   &recording->symbols };
	struct error *error = read_records(&loader, recording->reader);

	if (!error)
		return finish(&loader, recording->reader);
	/* The observer gets the samples before the fault. */
	if (loader.ingester)
		error_destroy(backlog_flush(&loader.ingester->backlog));
	return error;
}
