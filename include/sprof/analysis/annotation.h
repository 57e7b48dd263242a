/*
 * One function's samples, by instruction and by source line.
 *
 * An annotation copies what it needs, so it outlives the profile that it was made from and can take
 * new weights from another profile. All its text is escaped (base/escape.h).
 */
#pragma once

#include <sprof/analysis/view.h>
#include <sprof/symbol/symbol.h>

/* All zeros are the defaults. The strings must outlive the annotator. */
struct annotation_options {
	struct symbol_options symbols;
	const char *symfs;
	const char *source_prefix; /* put before the path of each source file */
	u64 source_strip; /* leading folders to take off that path first */
	bool intel_syntax;
	bool shows_bytes; /* before the text of each instruction */
	bool shows_paths; /* in the name of each source file */
};

/* @children is @self plus the samples in the functions called from here, each counted once. */
struct annotation_weight {
	u64 self;
	u64 children;
	u64 self_samples;
	u64 children_samples;
	size_t last_row; /* private */
};

struct annotation_source {
	const char *file;
	const char *file_name; /* without its folder, unless the options ask for paths */
	const char *text; /* NULL if the file cannot be read */
	const char *inlined; /* the inlined function that the line is in, or NULL */
	u32 line;
	u32 first_instruction;
	struct annotation_weight weight;
};

struct annotation_instruction {
	u64 address; /* as objdump shows it */
	u32 offset; /* from the function's start */
	u32 source; /* index into annotation.sources, or NO_ID */
	u32 target; /* the instruction that it jumps to, or NO_ID */
	bool is_target;
	bool is_call;
	const char *text;
	struct annotation_weight weight;
};

struct annotation {
	const char *name;
	const char *object_name;
	const char *object_path;
	const char *build_id;
	u64 start; /* as in struct profile_function */
	u64 size;
	/* Why there is no code, in which case only addresses with samples are listed; or NULL. */
	struct error *missing;
	struct notes notes;
	VEC(struct annotation_instruction) instructions; /* by address */
	VEC(struct annotation_source) sources; /* each line once, in order of first use */
	struct annotation_weight weight;
	struct arena strings;
};

/* Keeps binaries and source files open from one function to the next. */
struct annotator;

MUST_CHECK struct error *annotator_create(const struct annotation_options *options,
					  struct annotator **created);
void annotator_destroy(struct annotator *annotator);
DEFINE_AUTO(struct annotator, annotator_destroy)

/* Disassembles @function, which must not be inlined, and gives it the weights of @view. */
void annotation_init(struct annotation *annotation, struct annotator *annotator,
		     const struct view *view, function_id function);
/* Accepts a zeroed annotation. */
void annotation_deinit(struct annotation *annotation);

/* Replaces every weight with those of @view. */
void annotation_weigh(struct annotation *annotation, const struct view *view);

/* The instruction that holds the byte at @offset from the function's start, or NO_ID. */
u32 annotation_find_instruction(const struct annotation *annotation, u64 offset);

/* A byte of the instruction that @location stands for: a return address lies past its call. */
static inline u64 annotation_location_offset(const struct profile_location *location)
{
	return location->offset - location->is_return;
}

/* The callee with the most samples at the call instruction @index, or NO_ID. */
function_id annotation_callee(const struct annotation *annotation, const struct view *view,
			      u32 index);

/* Whether any of the function's samples are in its callees. */
static inline bool annotation_has_calls(const struct annotation *annotation)
{
	return annotation->weight.children_samples > annotation->weight.self_samples;
}

/* Whether the source line of instruction @index differs from that of the one before. */
static inline bool annotation_starts_line(const struct annotation *annotation, size_t index)
{
	const struct annotation_instruction *at = &annotation->instructions.data[index];

	return at->source != NO_ID && (index == 0 || at[-1].source != at->source);
}

/* Sets @order to the indices of the source lines that have samples, hottest first. */
void annotation_rank_sources(const struct annotation *annotation, u32_vec *order);

/* The function whose machine code holds @frame: for an inlined frame, the enclosing function. */
function_id annotation_function_of_frame(const struct profile *profile, u32 frame);

/* The same for @location. With --own, the frames that it counts may all be inlined. */
static inline function_id annotation_location_function(const struct profile *profile,
						       location_id location)
{
	return annotation_function_of_frame(profile, profile->locations.data[location].first_frame);
}

/*
 * Sets @functions to the functions of @view that can be annotated, hottest first. With a @name,
 * these are the functions that have that name or inline it; otherwise, all that have self samples.
 * Functions below @percent_limit of the total are left out.
 */
void annotation_find_functions(const struct view *view, const char *name, double percent_limit,
			       u32_vec *functions);
