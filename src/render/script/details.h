/* The fields of `script` that come from a sample's record, and not from the profile. */
#pragma once

#include <sprof/event/sample_extras.h>
#include <sprof/render/script.h>

#define ADDRESS_WIDTH 16

/* Zero-initialise, and set the first two. */
struct details {
	const struct profile *profile;
	const struct script_options *options;
	size_t widest_source;
	struct profile_frame last_line; /* that srccode has printed */

	/* For the sample at hand. */
	const struct profile_sample *shown;
	const struct profile_source *source;
	struct sample sample;
	struct sample_extras extras;
	u64 fields;
};

/* Takes up @shown. Fails if one of @fields was not recorded. */
MUST_CHECK struct error *details_begin(struct details *details, const struct profile_sample *shown,
				       u64 fields);
/* Each writes the fields that stand at one place in the line. */
void details_write_before_time(const struct details *details, struct output *out);
void details_write_before_ip(struct details *details, struct output *out);
void details_write_after_ip(const struct details *details, struct output *out);
void details_write_after_line(struct details *details, struct output *out);

/* brstack, brstacksym or brstackoff. */
void details_write_branches(const struct details *details, struct output *out);
/* The fields that list instructions: the sampled one, and those between the branches. */
void details_write_instructions(const struct details *details, struct output *out);

/* "PERF_RECORD_COMM: ...", and the end of the line. */
void script_write_record_body(const struct sample_detail *detail, struct output *out);
/* Lines of @width bytes in hexadecimal and as text, after @first_margin or @margin. */
void script_dump_bytes(struct cursor bytes, size_t width, const char *first_margin,
		       const char *margin, struct output *out);
