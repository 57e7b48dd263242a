/* The text of `script`: each sample as it is loaded, in perf's layout. */
#pragma once

#include <sprof/analysis/code_reader.h>
#include <sprof/analysis/own.h>
#include <sprof/base/output.h>
#include <sprof/load/detail.h>
#include <sprof/render/script_fields.h>

struct script_options {
	struct script_fields fields;
	u64 max_stack; /* 0 for all */
	struct own_code *own; /* borrowed; if it is not NULL, stacks show only the user's code */
	struct matcher
		*last_frames; /* borrowed, or NULL; a stack ends at a function that it takes */
	struct code_reader *code; /* borrowed; needed for the fields of instructions and source */
	const char *kernel_path; /* shown in place of [kernel.kallsyms]; may be NULL */
	u64 max_blocks; /* of a branch stack, whose instructions are listed; 0 for all */
	bool dumps_records;
	bool narrow_heading; /* as in the kernel's latency traces */
	bool hide_stacks;
	bool nanoseconds;
	bool relative_time; /* since the first sample */
	bool delta_time; /* since the sample before */
};

struct script;

/* Borrows all three. @profile may grow between samples. */
NEVER_NULL struct script *script_create(const struct profile *profile,
					const struct script_options *options, struct output *out);
void script_destroy(struct script *script);
DEFINE_AUTO(struct script, script_destroy)

/* Fails if a field was asked for that @sample lacks. */
MUST_CHECK struct error *script_write(struct script *script, const struct profile_sample *sample);
/* The same for one whose detail is that of a record. */
MUST_CHECK struct error *script_write_record(struct script *script,
					     const struct profile_sample *record);
/* Sends what follows to @out. */
void script_set_output(struct script *script, struct output *out);
/* The bytes of such a record, its place in the file, and its fields, as -D prints them. */
void script_dump_record(const struct profile_sample *shown, struct output *out);
