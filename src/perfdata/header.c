#include <sprof/base/parse.h>

#include "layout.h"

#define STRING_ALIGNMENT 8U
#define EVENT_TYPE_NAME_SIZE 64U
#define EVENT_UPDATE_NAME 2U

const char *feature_string(struct cursor *in)
{
	struct cursor padded = cursor_split(in, cursor_u32(in));

	return cursor_string(&padded);
}

void feature_put_string(byte_vec *to, const char *text)
{
	size_t size = ALIGN_UP(strlen(text) + 1, STRING_ALIGNMENT);
	size_t end = to->len + sizeof(u32) + size;

	bytes_put_u32(to, (u32)size);
	bytes_put_string(to, text);
	vec_resize(to, end, 0);
}

void attr_read(struct cursor *in, u64 size, struct perf_event_attr *attr)
{
	struct cursor stored = cursor_split(in, size);

	memset(attr, 0, sizeof(*attr));
	cursor_copy(&stored, attr, MIN(stored.left, sizeof(*attr)));
}

void attr_put(byte_vec *to, const struct perf_event_attr *attr)
{
	struct perf_event_attr written = *attr;
	size_t end = to->len + WRITTEN_ATTR_SIZE;

	written.size = WRITTEN_ATTR_SIZE;
	vec_append(to, &written, MIN(sizeof(written), WRITTEN_ATTR_SIZE));
	vec_resize(to, end, 0);
}

void perfdata_header_deinit(struct perfdata_header *header)
{
	vec_for_each(event, &header->events) {
		free(event->name);
		vec_deinit(&event->ids);
	}
	vec_deinit(&header->events);
	for (size_t i = 0; i < FEATURE_COUNT; i++)
		vec_deinit(&header->features[i].bytes);
	vec_deinit(&header->arriving);
}

byte_vec *header_begin_feature(struct perfdata_header *header, enum perfdata_feature feature)
{
	header->features[feature].is_present = true;
	header->features[feature].bytes.len = 0;
	return &header->features[feature].bytes;
}

struct cursor perfdata_feature(const struct perfdata_header *header, enum perfdata_feature feature)
{
	const struct feature_bytes *found = &header->features[feature];

	return (struct cursor){ found->bytes.data, found->bytes.len, !found->is_present };
}

const char *perfdata_feature_string(const struct perfdata_header *header,
				    enum perfdata_feature feature)
{
	struct cursor in = perfdata_feature(header, feature);

	return feature_string(&in);
}

bool perfdata_clock_offset(const struct perfdata_header *header, u64 *offset)
{
	struct cursor in = perfdata_feature(header, FEATURE_CLOCK_DATA);
	u32 version = cursor_u32(&in);

	cursor_u32(&in); /* the clock's id */
	*offset = cursor_u64(&in);
	*offset -= cursor_u64(&in);
	return version == CLOCK_DATA_VERSION && !in.failed;
}

char *perfdata_command_line(const struct perfdata_header *header)
{
	struct cursor in = perfdata_feature(header, FEATURE_CMDLINE);
	byte_vec line = { 0 };

	for (u32 words = cursor_u32(&in); words && in.left; words--) {
		bytes_put_string(&line, feature_string(&in));
		vec_last(&line) = ' ';
	}
	bytes_put_u8(&line, 0);
	return (char *)line.data;
}

bool perfdata_next_build_id(struct cursor *list, struct perfdata_build_id *entry)
{
	struct perf_event_header header;
	struct cursor in;
	u8 size;

	cursor_copy(list, &header, sizeof(header));
	in = cursor_split(list, header.size - sizeof(header));
	cursor_u32(&in); /* the pid */
	cursor_copy(&in, entry->bytes, sizeof(entry->bytes));
	size = (u8)cursor_u32(&in);
	entry->size = sizeof(entry->bytes);
	if (header.misc & BUILD_ID_MISC_HAS_SIZE)
		entry->size = MIN(size, entry->size);
	entry->in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	entry->path = cursor_string(&in);
	return !in.failed;
}

static void set_ids(struct event_description *event, struct cursor ids)
{
	event->ids.len = 0;
	vec_append(&event->ids, ids.at, ids.left / sizeof(u64));
}

struct error *check_feature_size(u64 size)
{
	if (size > LIMIT_FEATURE_SIZE)
		return error_new("its features are larger than the limit of %llu bytes",
				 LIMIT_FEATURE_SIZE);
	return NULL;
}

struct error *check_event_counts(u64 events, u64 ids)
{
	if (events > LIMIT_EVENTS)
		return error_new("it has more events than the limit of %u", LIMIT_EVENTS);
	if (ids > LIMIT_EVENT_IDS)
		return error_new("its events have more ids than the limit of %u", LIMIT_EVENT_IDS);
	return NULL;
}

struct error *header_add_event(struct perfdata_header *header, const struct perf_event_attr *attr,
			       struct cursor ids)
{
	header->id_count += ids.left / sizeof(u64);
	TRY(check_event_counts(header->events.len + 1, header->id_count));
	vec_push(&header->events, (struct event_description){ .attr = *attr });
	set_ids(&vec_last(&header->events), ids);
	return NULL;
}

static void set_name(struct event_description *event, const char *name)
{
	if (!name[0])
		return;
	free(event->name);
	event->name = string_copy(name);
}

void header_add_event_type(struct perfdata_header *header, struct cursor entry)
{
	u64 config = cursor_u64(&entry);
	const char *name;

	entry.left = MIN(entry.left, EVENT_TYPE_NAME_SIZE);
	name = cursor_string(&entry);
	/* The entry has a config but no type, so it can identify only a tracepoint. */
	vec_for_each(event, &header->events)
		if (event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.config == config &&
		    !event->name)
			set_name(event, name);
}

/* Takes the names from lines of "name,type,config". */
static void name_from_list(struct perfdata_header *header, const char *list)
{
	AUTO_FREE char *copy = string_copy(list);
	char *rest = copy;

	for (size_t i = 0; rest && i < header->events.len; i++) {
		struct event_description *event = &header->events.data[i];
		AUTO_FREE char *identity =
			string_format(",%u,%llu", event->attr.type, event->attr.config);
		char *line = strsep(&rest, "\n");

		if (string_ends_with(line, identity)) {
			line[strlen(line) - strlen(identity)] = '\0';
			set_name(event, line);
		}
	}
}

static void name_from_simpleperf(struct perfdata_header *header)
{
	for (struct cursor in = perfdata_feature(header, FEATURE_SIMPLEPERF_INFO); in.left;) {
		const char *key = cursor_string(&in), *value = cursor_string(&in);

		if (strcmp(key, "event_type_info") == 0) {
			name_from_list(header, value);
			return;
		}
	}
}

void perfdata_header_name_events(struct perfdata_header *header)
{
	struct cursor in = perfdata_feature(header, FEATURE_EVENT_DESC);
	u32 count = cursor_u32(&in), attr_size = cursor_u32(&in);

	name_from_simpleperf(header);
	for (size_t i = 0; i < MIN(count, header->events.len); i++) {
		struct event_description *event = &header->events.data[i];
		struct perf_event_attr attr;
		struct cursor ids;
		const char *name;
		u32 id_count;

		attr_read(&in, attr_size, &attr);
		id_count = cursor_u32(&in);
		name = feature_string(&in);
		ids = cursor_split(&in, (u64)id_count * sizeof(u64));
		if (in.failed || attr.type != event->attr.type || attr.config != event->attr.config)
			return;
		set_name(event, name);
		/* A pipe's record of the event has room for only so many. */
		if (id_count > event->ids.len && header->id_count + id_count <= LIMIT_EVENT_IDS) {
			header->id_count += id_count - event->ids.len;
			set_ids(event, ids);
		}
	}
}

static struct error *absorb_attr(struct perfdata_header *header, struct cursor in)
{
	struct perf_event_attr attr;
	struct cursor peek = in;

	cursor_u32(&peek);
	attr_read(&in, cursor_u32(&peek) ?: PERF_ATTR_SIZE_VER0, &attr);
	if (in.failed)
		return error_new("the description of an event is malformed");
	return header_add_event(header, &attr, in);
}

static void absorb_update(struct perfdata_header *header, struct cursor in)
{
	u64 kind = cursor_u64(&in), id = cursor_u64(&in);

	if (kind != EVENT_UPDATE_NAME)
		return;
	vec_for_each(event, &header->events) {
		if (event->ids.len && event->ids.data[0] == id) {
			set_name(event, cursor_string(&in));
			return;
		}
	}
}

static void absorb_feature(struct perfdata_header *header, u64 feature, struct cursor in)
{
	byte_vec *bytes;

	if (in.failed || feature >= FEATURE_COUNT || header->features[feature].is_final)
		return;
	if (feature == FEATURE_EARLY_SYMBOLS) {
		/* A final feature of sprof's means that the file is finished, or was read ahead. */
		if (header->features[FEATURE_SPROF].is_final)
			return;
		header->features[feature].is_present = true;
		bytes = &header->features[feature].bytes;
		bytes_put_u64(bytes, in.left);
	} else {
		bytes = header_begin_feature(header, (enum perfdata_feature)feature);
	}
	vec_append(bytes, in.at, in.left);
}

static void absorb_tracing_data(struct perfdata_header *header, struct cursor in)
{
	u32 size = cursor_u32(&in);

	/* Writers differ in the padding that they put before the data, which ends the record. */
	cursor_bytes(&in, in.left - size);
	absorb_feature(header, FEATURE_TRACING_DATA, in);
}

static void absorb_carrier(struct perfdata_header *header, const struct record *record)
{
	struct cursor in = cursor_make(record->data, record->size), piece;
	struct carrier carrier;

	cursor_copy(&in, &carrier, sizeof(carrier));
	if (memcmp(carrier.magic, CARRIER_MAGIC, MAGIC_SIZE) != 0) {
		header_add_event_type(header, record_body(record));
		return;
	}
	piece = cursor_split(&in, carrier.size);
	if (carrier.flags & CARRIER_FIRST)
		header->arriving.len = 0;
	vec_append(&header->arriving, piece.at, piece.left);
	if (carrier.flags & CARRIER_LAST) {
		absorb_feature(header, carrier.feature,
			       cursor_make(header->arriving.data, header->arriving.len));
		vec_deinit(&header->arriving);
	}
}

static struct error *absorb_feature_record(struct perfdata_header *header,
					   const struct record *record)
{
	struct feature_bytes *build_ids = &header->features[FEATURE_BUILD_ID];
	struct cursor in = record_body(record);

	header->absorbed_size += record->size;
	TRY(check_feature_size(header->absorbed_size));
	if (record->type == RECORD_EVENT_TYPE) {
		absorb_carrier(header, record);
	} else if (record->type == RECORD_FEATURE) {
		u64 feature = cursor_u64(&in);

		absorb_feature(header, feature, in);
	} else if (record->type == RECORD_TRACING_DATA) {
		absorb_tracing_data(header, in);
	} else {
		build_ids->is_present = true;
		vec_append(&build_ids->bytes, record->data, record->size);
	}
	return NULL;
}

struct error *perfdata_header_absorb(struct perfdata_header *header, const struct record *record)
{
	switch (record->type) {
	case RECORD_ATTR:
		return header->is_pipe ? absorb_attr(header, record_body(record)) : NULL;
	case RECORD_EVENT_UPDATE:
		absorb_update(header, record_body(record));
		return NULL;
	case RECORD_EVENT_TYPE:
	case RECORD_FEATURE:
	case RECORD_TRACING_DATA:
	case RECORD_BUILD_ID:
		return absorb_feature_record(header, record);
	default:
		return NULL;
	}
}
