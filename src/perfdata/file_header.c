#include <sprof/base/file.h>

#include "file_header.h"
#include "layout.h"

#define EVENT_TYPE_SIZE 72U
#define LIMIT_ATTR_SIZE (4 * KIB)

static struct error *cut_early(void)
{
	return error_new("it is cut short, and ends before its first record");
}

static bool is_within(const struct perfdata_input *input, struct file_section section)
{
	return section.size <= input->size && section.offset <= input->size - section.size;
}

/* The caller has checked the size against a limit. */
static bool read_section(const struct perfdata_input *input, struct file_section section,
			 byte_vec *to)
{
	to->len = 0;
	if (!section.size)
		return true;
	return is_within(input, section) &&
	       file_read_at(input->fd, vec_extend(to, section.size), section.size, section.offset);
}

static struct error *read_events(const struct perfdata_input *input, const struct file_header *file,
				 struct perfdata_header *header)
{
	AUTO_VEC byte_vec entry = { 0 }, ids = { 0 };

	if (file->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
	    file->attr_size > LIMIT_ATTR_SIZE)
		return error_new("its header gives an event the impossible size of %llu bytes",
				 file->attr_size);
	TRY(check_event_counts(file->attrs.size / file->attr_size, 0));
	for (u64 i = 0; i < file->attrs.size / file->attr_size; i++) {
		struct file_section section = { file->attrs.offset + i * file->attr_size,
						file->attr_size };
		struct perf_event_attr attr;
		struct cursor in;

		if (!read_section(input, section, &entry))
			return cut_early();
		in = cursor_make(entry.data, entry.len);
		attr_read(&in, in.left - sizeof(section), &attr);
		cursor_copy(&in, &section, sizeof(section));
		TRY(check_event_counts(0, section.size / sizeof(u64)));
		if (!read_section(input, section, &ids))
			return cut_early();
		TRY(header_add_event(header, &attr, cursor_make(ids.data, ids.len)));
	}
	return NULL;
}

static void read_event_types(const struct perfdata_input *input, struct file_section section,
			     struct perfdata_header *header)
{
	AUTO_VEC byte_vec types = { 0 };

	if (section.size > (u64)LIMIT_EVENTS * EVENT_TYPE_SIZE ||
	    !read_section(input, section, &types))
		return;
	for (struct cursor in = cursor_make(types.data, types.len); in.left;)
		header_add_event_type(header, cursor_split(&in, EVENT_TYPE_SIZE));
}

/* Others are only noted, since they can be large. */
static bool is_wanted(size_t feature)
{
	return feature == FEATURE_SPROF || feature == FEATURE_SIMPLEPERF_INFO ||
	       (feature < FEATURE_END_OF_KNOWN && feature != FEATURE_AUXTRACE &&
		feature != FEATURE_BPF_PROG_INFO && feature != FEATURE_BPF_BTF);
}

static struct error *read_features(const struct perfdata_input *input,
				   const struct file_header *file, struct perfdata_header *header,
				   enum perfdata_ending *ending)
{
	u64 entry = file->data.offset + file->data.size, total = 0;

	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		struct feature_bytes *feature = &header->features[i];
		struct file_section section;

		if (!(file->features[i / 64] >> i % 64 & 1))
			continue;
		entry += sizeof(section);
		if (!file_read_at(input->fd, &section, sizeof(section), entry - sizeof(section)) ||
		    !is_within(input, section)) {
			*ending = PERFDATA_FEATURES_CUT;
			continue;
		}
		if (!is_wanted(i))
			section.size = 0;
		total += section.size;
		TRY(check_feature_size(total));
		if (!read_section(input, section, &feature->bytes))
			return error_new("its features cannot be read");
		feature->is_present = feature->is_final = true;
	}
	return NULL;
}

struct error *file_header_read(const struct perfdata_input *input, struct perfdata_header *header,
			       enum perfdata_ending *ending)
{
	struct file_header file;

	if (!input->is_seekable)
		return error_new("it was not recorded for a pipe, so it cannot be read from one");
	if (!file_read_at(input->fd, &file, sizeof(file), 0))
		return cut_early();
	if (file.size == offsetof(struct file_header, features))
		memset(file.features, 0, sizeof(file.features));
	else if (file.size < sizeof(file))
		return error_new("its header has the impossible size of %llu bytes", file.size);
	TRY(read_events(input, &file, header));
	read_event_types(input, file.event_types, header);
	if (file.data.offset > input->size)
		return cut_early();
	if (file.data.offset < file.size)
		return error_new("its header puts the records at the impossible offset %llu",
				 file.data.offset);
	header->data_offset = file.data.offset;
	header->data_size = file.data.size;
	if (!file.data.size)
		*ending = PERFDATA_UNFINISHED;
	else if (!is_within(input, file.data))
		*ending = PERFDATA_CUT;
	else
		TRY(read_features(input, &file, header, ending));
	if (header->features[FEATURE_DIR_FORMAT].is_present)
		return error_remedy(
			error_new("it is a part of a recording that perf made with --threads"),
			"make one file of that folder with: perf inject -i FOLDER -o FILE");
	return NULL;
}
