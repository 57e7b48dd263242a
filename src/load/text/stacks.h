/* Turns frames given as text into the stacks of a profile. Each distinct text is parsed once. */
#pragma once

#include "load/builder.h"

#include <sprof/symbol/demangle.h>

/* A bare word of this many hexadecimal digits is an address, and not a name such as "add". */
#define SHORTEST_ADDRESS 6U

/* What the text of a frame says. The strings point into that text. */
struct text_frame {
	const char *name; /* NULL or empty for none */
	const char *object; /* a path or a name; NULL for none */
	enum code_kind kind;
	u64 address;
	u64 offset; /* from the start of the function */
	const char *file; /* NULL for none */
	u32 line;
	bool is_inlined;
	bool is_unnamed; /* @name is only the address */
};

/* Fills @frame, which starts as zeros, from @text, which it may change. */
typedef void text_frame_parser(char *text, struct text_frame *frame);

/* Zero-initialise, and set the first two. */
struct text_stacks {
	struct builder *builder;
	text_frame_parser *parse;
	struct strpool texts;
	VEC(struct parsed_frame {
		str_id name;
		object_id object;
		u64 address;
		u64 offset;
		str_id file;
		u32 line;
		u32 flags;
		location_id alone; /* the location with no other frame, or NO_ID */
	}) frames; /* by the id of the text, less one */
	struct strpool groups; /* the frames of each location that has several, as bytes */
	u32_vec group_locations;
	struct u64_map functions; /* by object and name */
	struct u64_map unnamed_objects;
	u32_vec stack; /* indices into @frames, leaf first, for the sample at hand */
	u32_vec locations;
	struct demangler demangler;
};

void text_stacks_deinit(struct text_stacks *stacks);

/* Whether any stack so far has a frame with @text. */
bool text_stacks_knows(const struct text_stacks *stacks, const char *text);

/* Adds the caller of the frames so far. */
MUST_CHECK struct error *text_stacks_push(struct text_stacks *stacks, const char *text,
					  size_t length);
/* Appends a line feed and @text to the text of the latest frame. */
MUST_CHECK struct error *text_stacks_extend(struct text_stacks *stacks, const char *text,
					    size_t length);
/* Gives @sample the frames so far as its stack, counts it @count times, and starts afresh. */
MUST_CHECK struct error *text_stacks_add_sample(struct text_stacks *stacks,
						struct profile_sample *sample, u64 count);

/* Takes a "+0x1f", or if @decimal a "+31", off the end of @name, and returns it. */
u64 text_take_offset(char *name, bool decimal);
/* Takes " (/lib/libc.so.6)" off the end of @text, and returns what was in the brackets, or NULL. */
char *text_take_object(char *text);
/* If @text is "file.c:12", gives @frame that file, unless it is unknown, and returns true. */
bool text_take_source_line(char *text, struct text_frame *frame);
