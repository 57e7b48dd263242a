/* Reads single instructions and source lines at a profile's locations, for `script`. */
#pragma once

#include <sprof/analysis/annotation.h>
#include <sprof/base/output.h>

/* It lasts until the next one is read. */
struct code_instruction {
	const u8 *bytes;
	u32 size;
	const char *mnemonic;
	const char *operands;
};

struct code_reader;

/* Borrows @profile, which may grow, and @notes, which learn once of each object that has no code. */
MUST_CHECK struct error *code_reader_create(const struct annotation_options *options,
					    const struct profile *profile, struct notes *notes,
					    struct code_reader **created);
void code_reader_destroy(struct code_reader *reader);
DEFINE_AUTO(struct code_reader, code_reader_destroy)

/*
 * Decodes the instruction that starts @distance bytes after @location, which was at @address.
 * Returns false if the code is missing, or if that is past the end of the function.
 */
bool code_reader_decode(struct code_reader *reader, location_id location, u64 address, u64 distance,
			struct code_instruction *instruction);

/* Writes the text of the source line of @frame. Returns false if it cannot be read. */
bool code_reader_write_line(struct code_reader *reader, const struct profile_frame *frame,
			    struct output *out);
