/* How `list` prints an event: as a line, as a bare name, or as an object of a JSON array. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/event/catalog.h>

struct entry_style {
	bool names_only;
	bool json;
	bool describes;
	bool shows_encoding;
};

/* Set @style and @out, which are borrowed, and zero the rest. */
struct entry_writer {
	const struct entry_style *style;
	struct output *out;
	size_t count;
};

/* @label names the kind of event. */
void entry_write(struct entry_writer *writer, const struct catalog_entry *entry, const char *label);
/* Call it after the last. */
void entry_writer_finish(struct entry_writer *writer);
