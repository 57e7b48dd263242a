/*
 * pprof's format. Messages of one type merge when they follow each other, so
 * the profile is packed an entry at a time, and never built as a whole.
 */
#include "extract.h"
#include "gzip.h"
#include "render/flame/palette.h"

#include <pprof.pb-c.h>
#include <sprof/render/export.h>

#include <stdio.h>

#define MAX_LABELS 6

struct writer {
	struct extract extract;
	const struct profile *profile;
	struct output packed;
	struct strpool strings;
	struct u64_map functions; /* from a symbol and a source file to an id */
	Pprof__Mapping *mappings; /* by the new id of their object */
	VEC(uint64_t) location_ids;
};

static void pack(struct writer *writer, Pprof__Profile part)
{
	size_t size;

	part.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
	size = pprof__profile__get_packed_size(&part);
	writer->packed.len +=
		pprof__profile__pack(&part, (u8 *)output_reserve(&writer->packed, size));
}

#define PACK_ENTRY(writer, table, entry) \
	pack(writer, (Pprof__Profile){ .n_##table = 1, .table = (__typeof__(entry)[]){ entry } })

static str_id intern(struct writer *writer, const char *text)
{
	return strpool_intern(&writer->strings, text);
}

static str_id copy_text(struct writer *writer, str_id id)
{
	return intern(writer, profile_text(writer->profile, id));
}

static void write_quantities(struct writer *writer, const struct view *view)
{
	Pprof__Quantity samples = PPROF__QUANTITY__INIT, weight = PPROF__QUANTITY__INIT;

	samples.name_text = intern(writer, "samples");
	samples.unit_text = intern(writer, "count");
	/* Text inputs call their event "samples" too, and pprof chooses a quantity by its name. */
	weight.name_text =
		intern(writer, strcmp(view->name, "samples") != 0 ? view->name : "weight");
	weight.unit_text = intern(writer, view->unit == UNIT_NANOSECONDS ? "nanoseconds" :
					  view_counts_bytes(view)	 ? "bytes" :
									   "count");
	PACK_ENTRY(writer, quantities, &samples);
	PACK_ENTRY(writer, quantities, &weight);
	pack(writer, (Pprof__Profile){ .period_quantity = &weight,
				       .period = view->weight / MAX(view->samples, 1) });
}

static void write_times(struct writer *writer)
{
	u64 start = 0, duration = 0;

	vec_for_each(source, &writer->profile->sources) {
		if (source->captured_at && (!start || source->captured_at < start))
			start = source->captured_at;
		duration += source->last_time - source->first_time;
	}
	pack(writer, (Pprof__Profile){ .start_nanoseconds = start * NSEC_PER_SEC,
				       .duration_nanoseconds = duration });
}

struct labels {
	Pprof__Label items[MAX_LABELS];
	Pprof__Label *pointers[MAX_LABELS];
	size_t count;
};

static void add_label(struct writer *writer, struct labels *labels, const char *key,
		      const char *value)
{
	Pprof__Label *label = &labels->items[labels->count];

	if (!*value)
		return;
	pprof__label__init(label);
	label->key_text = intern(writer, key);
	label->value_text = intern(writer, value);
	labels->pointers[labels->count++] = label;
}

/* As text: pprof gives numeric labels a unit, and reads 0 as no label. */
static void add_id_label(struct writer *writer, struct labels *labels, const char *key, s32 id)
{
	char text[sizeof("-2147483648")];

	snprintf(text, sizeof(text), "%d", id);
	add_label(writer, labels, key, id < 0 ? "" : text);
}

static void find_labels(struct writer *writer, const struct bucket_key *key, struct labels *labels)
{
	const struct profile *profile = writer->profile;
	const struct profile_thread *thread = &profile->threads.data[key->thread];

	labels->count = 0;
	add_label(writer, labels, "comm", profile_text(profile, thread->comm));
	add_id_label(writer, labels, "pid", thread->pid);
	add_id_label(writer, labels, "tid", thread->tid);
	add_label(writer, labels, "host",
		  profile_text(profile, profile->sources.data[thread->source].host));
	add_label(writer, labels, "cgroup", profile_text(profile, thread->cgroup));
	if (writer->extract.view->event == EVENT_WALL || key->state != STATE_RUNNING)
		add_label(writer, labels, "state", palette[tint_of_state(key->state, false)].key);
}

static void write_sample(struct writer *writer, const struct view_row *row, struct labels *labels)
{
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	uint64_t values[] = { row->samples, row->weight };
	u32 depth;
	const location_id *locations = view_row_locations(writer->extract.view, row, &depth);

	vec_reserve(&writer->location_ids, depth);
	for (u32 i = 0; i < depth; i++)
		writer->location_ids.data[i] = writer->extract.locations.new_ids[locations[i]] + 1;
	sample.n_location_ids = depth;
	sample.location_ids = writer->location_ids.data;
	sample.n_values = ARRAY_SIZE(values);
	sample.values = values;
	sample.n_labels = labels->count;
	sample.labels = labels->pointers;
	PACK_ENTRY(writer, samples, &sample);
}

static void write_samples(struct writer *writer, const struct view *view)
{
	struct bucket_key labelled = { .thread = NO_ID };
	struct labels labels = { 0 };

	vec_for_each(row, &view->rows) {
		if (row->key.thread != labelled.thread || row->key.state != labelled.state)
			find_labels(writer, &row->key, &labels);
		labelled = row->key;
		write_sample(writer, row, &labels);
	}
}

/* Returns the id of the function of @frame, and writes it if it is new. */
static u64 intern_function(struct writer *writer, const struct profile_frame *frame)
{
	u64 symbol = writer->extract.symbols.new_ids[frame->function];
	u64 *id = &u64_map_insert(&writer->functions, symbol << 32 | frame->file)->value;
	Pprof__Function function = PPROF__FUNCTION__INIT;

	if (*id)
		return *id;
	function.id = *id = writer->functions.count;
	function.name_text =
		copy_text(writer, writer->profile->functions.data[frame->function].name);
	function.file_text = copy_text(writer, frame->file);
	PACK_ENTRY(writer, functions, &function);
	return function.id;
}

/* Also widens the location's mapping to hold it. */
static void write_location(struct writer *writer, location_id id)
{
	const struct profile_location *source = &writer->profile->locations.data[id];
	const struct profile_frame *frames = &writer->profile->frames.data[source->first_frame];
	Pprof__Mapping *mapping =
		&writer->mappings[writer->extract.objects.new_ids[source->object]];
	AUTO_FREE Pprof__Line *lines = NEW_ARRAY(Pprof__Line, source->frame_count);
	AUTO_VEC VEC(Pprof__Line *) pointers = { 0 };
	Pprof__Location location = PPROF__LOCATION__INIT;

	for (u32 i = 0; i < source->frame_count; i++) {
		pprof__line__init(&lines[i]);
		lines[i].function_id = intern_function(writer, &frames[i]);
		lines[i].number = frames[i].line;
		vec_push(&pointers, &lines[i]);
		mapping->has_files |= frames[i].file != 0;
		mapping->has_lines |= frames[i].line != 0;
		mapping->has_inlines |= i > 0;
	}
	location.id = writer->extract.locations.new_ids[id] + 1;
	location.mapping_id = mapping->id;
	location.address = source->offset - (source->is_return && source->offset);
	location.n_lines = pointers.len;
	location.lines = pointers.data;
	mapping->end = MAX(mapping->end, location.address + 1);
	PACK_ENTRY(writer, locations, &location);
}

/* Addresses are file offsets, so each object is mapped at 0, whatever process it was in. */
static void write_code(struct writer *writer)
{
	const u32_vec *objects = &writer->extract.objects.old_ids;

	writer->mappings = NEW_ARRAY(Pprof__Mapping, objects->len);
	for (size_t i = 0; i < objects->len; i++) {
		const struct profile_object *object =
			&writer->profile->objects.data[objects->data[i]];
		Pprof__Mapping *mapping = &writer->mappings[i];

		pprof__mapping__init(mapping);
		mapping->id = i + 1;
		mapping->path_text = copy_text(writer, object->path ?: object->name);
		mapping->build_id_text = copy_text(writer, object->build_id);
		mapping->has_functions = true;
	}
	vec_for_each(id, &writer->extract.locations.old_ids)
		write_location(writer, *id);
	for (size_t i = 0; i < objects->len; i++)
		PACK_ENTRY(writer, mappings, &writer->mappings[i]);
}

void export_pprof(struct output *out, const struct view *view, const struct notes *notes)
{
	struct writer writer = { .profile = view->profile, .packed = output_to_memory() };

	extract_init(&writer.extract, view);
	write_quantities(&writer, view);
	write_times(&writer);
	write_samples(&writer, view);
	write_code(&writer);
	vec_for_each(note, &notes->list) {
		AUTO_FREE char *text = note_text(*note);
		uint64_t comment = intern(&writer, text);

		PACK_ENTRY(&writer, comments_text, comment);
	}
	for (str_id id = 0; id < strpool_count(&writer.strings); id++)
		PACK_ENTRY(&writer, strings, (char *)strpool_text(&writer.strings, id));
	gzip_write(out, &writer.packed);

	extract_deinit(&writer.extract);
	output_deinit(&writer.packed);
	strpool_deinit(&writer.strings);
	u64_map_deinit(&writer.functions);
	free(writer.mappings);
	vec_deinit(&writer.location_ids);
}
