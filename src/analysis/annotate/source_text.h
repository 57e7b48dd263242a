/* The lines of source files, each file read once. Zero-initialise. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/base/strpool.h>

struct source_file {
	byte_vec content; /* with a NUL in place of each line's end */
	u32_vec line_starts; /* empty if the file cannot be read */
	s64 modified_at;
};

struct source_files {
	struct strpool paths;
	VEC(struct source_file) files; /* by the id of the path */
};

/* Valid until the next call. */
const struct source_file *source_files_get(struct source_files *files, const char *path);
void source_files_deinit(struct source_files *files);

/* Writes line @line in the safe form, with tabs as spaces. Returns false if there is none. */
bool source_file_write_line(const struct source_file *file, u32 line, struct output *out);
