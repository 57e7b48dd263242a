#include "file.h"

#include "load/loaders.h"

#include <sprof/base/limits.h>

#define READ_SIZE (256 * KIB)
#define WIRE_TYPE_BITS 3

/* The numbers of the fields of Profile, in profile/pprof.proto. */
enum profile_field {
	PPROF_QUANTITY = 1,
	PPROF_SAMPLE,
	PPROF_MAPPING,
	PPROF_LOCATION,
	PPROF_FUNCTION,
	PPROF_STRING,
	PPROF_DROP_FRAMES,
	PPROF_KEEP_FRAMES,
	PPROF_START,
	PPROF_DURATION,
	PPROF_PERIOD_QUANTITY,
	PPROF_PERIOD,
	PPROF_COMMENT,
	PPROF_DEFAULT_QUANTITY,
	PPROF_DOCUMENT_URL,
};

struct field {
	u64 number;
	u32 wire_type;
	u64 value; /* or the size of @bytes */
	struct cursor bytes;
};

/* Consumes a field of the outermost message. protobuf-c can only decode a message as a whole. */
static struct field next_field(struct cursor *in)
{
	const u64 tag = cursor_uleb(in);
	struct field field = { tag >> WIRE_TYPE_BITS, tag & ((1U << WIRE_TYPE_BITS) - 1) };

	if (field.wire_type == PROTOBUF_C_WIRE_TYPE_64BIT)
		field.value = cursor_u64(in);
	else if (field.wire_type == PROTOBUF_C_WIRE_TYPE_32BIT)
		field.value = cursor_u32(in);
	else
		field.value = cursor_uleb(in);
	if (field.wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
		field.bytes = cursor_split(in, field.value);
	return field;
}

/* Whether a field that pprof defines has the right type. Repeated numbers may have either. */
static bool is_well_typed(const struct field *field)
{
	const bool has_bytes = field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;

	if (field->number <= PPROF_STRING || field->number == PPROF_PERIOD_QUANTITY)
		return field->number && has_bytes;
	return field->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT ||
	       (field->number == PPROF_COMMENT && has_bytes);
}

/*
 * A letter or a line feed can pass for a field. But every profile soon has the tag of a message's
 * first field or the size of the empty string, and text has neither of those bytes.
 */
bool load_is_pprof(const struct load_input *input)
{
	struct cursor in = cursor_make(input->head, input->head_size);
	bool has_whole_field = false;

	while (in.left) {
		struct field field = next_field(&in);

		if (in.failed)
			break;
		if (field.number > PPROF_DOCUMENT_URL || !is_well_typed(&field))
			return false;
		has_whole_field = true;
	}
	return has_whole_field && (memchr(input->head, '\b', input->head_size) ||
				   memchr(input->head, '\0', input->head_size));
}

struct error *pprof_damaged(const char *what)
{
	return error_new("it is a pprof profile that is damaged or cut short: %s", what);
}

struct error *pprof_decode(const ProtobufCMessageDescriptor *type, struct cursor entry,
			   void *message)
{
	ProtobufCMessage *decoded;

	if (entry.left > LIMIT_PPROF_ENTRY_SIZE)
		return error_new("an entry is larger than the limit of %llu bytes",
				 LIMIT_PPROF_ENTRY_SIZE);
	decoded = protobuf_c_message_unpack(type, NULL, entry.left, entry.at);
	memcpy(message, &decoded, sizeof(void *));
	return decoded ? NULL : pprof_damaged("an entry does not decode");
}

void pprof_release(void *message)
{
	ProtobufCMessage *decoded;

	memcpy(&decoded, message, sizeof(void *));
	if (decoded)
		protobuf_c_message_free_unpacked(decoded, NULL);
}

struct error *pprof_file_string(const struct pprof_file *file, u64 index, str_id *id)
{
	if (index >= file->string_table.len)
		return pprof_damaged("an entry refers to a string that it lacks");
	*id = file->string_table.data[index];
	return NULL;
}

static struct error *add_id(struct u64_map *indices, u64 id)
{
	const size_t index = indices->count;

	if (!id || u64_map_find(indices, id))
		return pprof_damaged("an id is 0, or is used twice");
	u64_map_insert(indices, id)->value = index;
	return NULL;
}

/* NOLINTBEGIN(clang-analyzer-core.NullDereference): it takes a new error for NULL. */
static struct error *decode_quantity(const struct pprof_file *file, struct cursor entry,
				     struct pprof_quantity *quantity)
{
	AUTO_MESSAGE Pprof__Quantity *message = NULL;

	TRY(pprof_decode(&pprof__quantity__descriptor, entry, &message));
	TRY(pprof_file_string(file, message->name_text, &quantity->name));
	return pprof_file_string(file, message->unit_text, &quantity->unit);
}

static struct error *add_mapping(struct pprof_file *file, struct cursor entry)
{
	AUTO_MESSAGE Pprof__Mapping *message = NULL;
	struct pprof_mapping *mapping;

	TRY(pprof_decode(&pprof__mapping__descriptor, entry, &message));
	TRY(add_id(&file->mapping_by_id, message->id));
	vec_push(&file->mappings, (struct pprof_mapping){ message->start, message->file_offset });
	mapping = &vec_last(&file->mappings);
	TRY(pprof_file_string(file, message->path_text, &mapping->path));
	return pprof_file_string(file, message->build_id_text, &mapping->build_id);
}

static struct error *add_location(struct pprof_file *file, struct cursor entry)
{
	AUTO_MESSAGE Pprof__Location *message = NULL;

	TRY(pprof_decode(&pprof__location__descriptor, entry, &message));
	vec_push(&file->locations, entry);
	return add_id(&file->location_by_id, message->id);
}

static struct error *add_function(struct pprof_file *file, struct cursor entry)
{
	AUTO_MESSAGE Pprof__Function *message = NULL;
	struct pprof_function *function;

	TRY(pprof_decode(&pprof__function__descriptor, entry, &message));
	TRY(add_id(&file->function_by_id, message->id));
	function = vec_extend(&file->functions, 1);
	TRY(pprof_file_string(file, message->name_text, &function->name));
	TRY(pprof_file_string(file, message->linkage_name_text, &function->linkage_name));
	return pprof_file_string(file, message->file_text, &function->file);
}
/* NOLINTEND(clang-analyzer-core.NullDereference) */

static struct error *add_comments(struct pprof_file *file, struct field field)
{
	if (field.wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
		return pprof_file_string(file, field.value, vec_extend(&file->comments, 1));
	while (field.bytes.left && file->comments.len < LIMIT_PPROF_ENTRIES)
		TRY(pprof_file_string(file, cursor_uleb(&field.bytes),
				      vec_extend(&file->comments, 1)));
	return NULL;
}

static struct error *add_field(struct pprof_file *file, struct field field)
{
	switch (field.number) {
	case PPROF_QUANTITY:
		if (file->quantities.len == LIMIT_PPROF_QUANTITIES)
			return error_new("it has more sample types than the limit of %u",
					 LIMIT_PPROF_QUANTITIES);
		return decode_quantity(file, field.bytes, vec_extend(&file->quantities, 1));
	case PPROF_SAMPLE:
		vec_push(&file->samples, field.bytes);
		return NULL;
	case PPROF_MAPPING:
		return add_mapping(file, field.bytes);
	case PPROF_LOCATION:
		return add_location(file, field.bytes);
	case PPROF_FUNCTION:
		return add_function(file, field.bytes);
	case PPROF_DROP_FRAMES:
		return pprof_file_string(file, field.value, &file->drop_frames);
	case PPROF_START:
		file->started_at = field.value;
		return NULL;
	case PPROF_DURATION:
		file->duration_ns = field.value;
		return NULL;
	case PPROF_PERIOD_QUANTITY:
		return decode_quantity(file, field.bytes, &file->period_quantity);
	case PPROF_PERIOD:
		file->period = field.value;
		return NULL;
	case PPROF_COMMENT:
		return add_comments(file, field);
	case PPROF_DEFAULT_QUANTITY:
		return pprof_file_string(file, field.value, &file->default_quantity);
	default:
		return NULL;
	}
}

/* Checks the framing of all fields, and takes the strings, which usually come last. */
static struct error *read_strings(struct pprof_file *file)
{
	struct cursor in = cursor_make(file->bytes.data, file->bytes.len);

	for (u32 entries = 0; in.left; entries++) {
		const struct field field = next_field(&in);
		const char *text = (const char *)field.bytes.at;

		if (in.failed || (field.number <= PPROF_DEFAULT_QUANTITY && !is_well_typed(&field)))
			return pprof_damaged("a field has the wrong size or type");
		if (entries == LIMIT_PPROF_ENTRIES)
			return error_new("it has more entries than the limit of %u",
					 LIMIT_PPROF_ENTRIES);
		if (field.number != PPROF_STRING)
			continue;
		if (field.bytes.left > LIMIT_NAME_LENGTH)
			return error_new("a string is longer than the limit of %llu bytes",
					 LIMIT_NAME_LENGTH);
		vec_push(&file->string_table,
			 strpool_intern_n(&file->strings, text, strnlen(text, field.bytes.left)));
	}
	if (!file->string_table.len || file->string_table.data[0])
		return pprof_damaged("its strings do not begin with the empty one");
	return NULL;
}

struct error *pprof_file_read(struct pprof_file *file, struct load_input *input)
{
	for (size_t got = 1; got; file->bytes.len += got) {
		if (file->bytes.len > LIMIT_PPROF_SIZE)
			return error_new("it is larger than the limit of %llu bytes",
					 LIMIT_PPROF_SIZE);
		vec_reserve(&file->bytes, file->bytes.len + READ_SIZE);
		TRY(load_input_read(input, file->bytes.data + file->bytes.len, READ_SIZE, &got));
	}
	TRY(read_strings(file));
	for (struct cursor in = cursor_make(file->bytes.data, file->bytes.len); in.left;)
		TRY(add_field(file, next_field(&in)));
	return file->quantities.len ? NULL : pprof_damaged("it has no sample type");
}

void pprof_file_deinit(struct pprof_file *file)
{
	vec_deinit(&file->bytes);
	strpool_deinit(&file->strings);
	vec_deinit(&file->string_table);
	vec_deinit(&file->quantities);
	vec_deinit(&file->samples);
	vec_deinit(&file->locations);
	vec_deinit(&file->functions);
	vec_deinit(&file->mappings);
	vec_deinit(&file->comments);
	u64_map_deinit(&file->location_by_id);
	u64_map_deinit(&file->function_by_id);
	u64_map_deinit(&file->mapping_by_id);
}
