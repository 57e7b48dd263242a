#include "entries.h"

#include <sprof/base/escape.h>

#define NAME_WIDTH 50

static void write_member(struct output *out, const char *key, const char *value)
{
	if (!value)
		return;
	output_format(out, ",\n\t\"%s\": ", key);
	escape_json(out, value);
}

/* The keys are those of perf. */
static void write_object(struct entry_writer *writer, const struct catalog_entry *entry,
			 const char *label)
{
	struct output *out = writer->out;

	output_format(out, "%s\n{\n\t\"EventName\": ", writer->count ? "," : "[");
	escape_json(out, entry->name);
	write_member(out, "EventAlias", entry->synonym);
	write_member(out, "EventType", label);
	write_member(out, "Unit", entry->pmu);
	write_member(out, "BriefDescription", entry->description);
	write_member(out, "Encoding", entry->encoding);
	output_string(out, "\n}");
}

static void write_line(struct entry_writer *writer, const struct catalog_entry *entry,
		       const char *label)
{
	AUTO_FREE char *names = entry->synonym ?
					string_format("%s OR %s", entry->name, entry->synonym) :
					string_copy(entry->name);
	struct output *out = writer->out;

	output_string(out, "  ");
	escape_text(out, names);
	output_repeat(out, ' ', NAME_WIDTH - (s64)strlen(names));
	output_format(out, " [%s]\n", label);
	if (writer->style->describes && entry->description)
		output_format(out, "       [%s]\n", entry->description);
	if (writer->style->shows_encoding && entry->encoding) {
		output_string(out, "        ");
		escape_text(out, entry->encoding);
		output_char(out, '\n');
	}
}

void entry_write(struct entry_writer *writer, const struct catalog_entry *entry, const char *label)
{
	if (writer->style->names_only) {
		escape_text(writer->out, entry->name);
		output_char(writer->out, '\n');
	} else if (writer->style->json) {
		write_object(writer, entry, label);
	} else {
		write_line(writer, entry, label);
	}
	writer->count++;
}

void entry_writer_finish(struct entry_writer *writer)
{
	if (writer->style->json && !writer->style->names_only)
		output_string(writer->out, writer->count ? "\n]\n" : "[]\n");
}
