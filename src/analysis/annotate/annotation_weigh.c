/* Finding the functions to annotate, and sharing a view's samples among their instructions. */
#include <sprof/analysis/annotation.h>
#include <sprof/symbol/demangle.h>

u32 annotation_find_instruction(const struct annotation *annotation, u64 offset)
{
	size_t rank = vec_rank(&annotation->instructions, offset, offset);

	if (!rank ||
	    (annotation->missing && annotation->instructions.data[rank - 1].offset != offset))
		return NO_ID;
	return (u32)rank - 1;
}

/* Ids differ from one profile to the next, so this goes by names. */
static bool is_annotated(const struct annotation *annotation, const struct profile *profile,
			 const struct profile_function *function)
{
	const struct profile_object *object = &profile->objects.data[function->object];

	return function->start == annotation->start && !(function->flags & FUNCTION_INLINED) &&
	       strcmp(profile_text(profile, function->name), annotation->name) == 0 &&
	       strcmp(profile_text(profile, object->path), annotation->object_path) == 0 &&
	       strcmp(profile_text(profile, object->build_id), annotation->build_id) == 0;
}

/* In the result of map_locations(): within the function, but at no instruction that is listed. */
#define UNLISTED (NO_ID - 1)

/* The instruction at each location of @profile, or NO_ID outside the function. */
static u32 *map_locations(const struct annotation *annotation, const struct profile *profile)
{
	u32 *instructions = NEW_ARRAY(u32, profile->locations.len);

	for (location_id id = 0; id < profile->locations.len; id++) {
		function_id function = annotation_location_function(profile, id);
		u64 offset = annotation_location_offset(&profile->locations.data[id]);

		instructions[id] = NO_ID;
		if (is_annotated(annotation, profile, &profile->functions.data[function]))
			instructions[id] = MIN(
				annotation_find_instruction(annotation, offset - annotation->start),
				UNLISTED);
	}
	return instructions;
}

/* Rows are numbered from 1, and each is counted once however often it recurses. */
static void credit(struct annotation_weight *weight, const struct view_row *row, size_t number,
		   bool is_leaf)
{
	if (weight->last_row == number)
		return;
	weight->last_row = number;
	weight->children += row->weight;
	weight->children_samples += row->samples;
	if (is_leaf) {
		weight->self += row->weight;
		weight->self_samples += row->samples;
	}
}

void annotation_weigh(struct annotation *annotation, const struct view *view)
{
	AUTO_FREE u32 *instructions = map_locations(annotation, view->profile);

	annotation->weight = (struct annotation_weight){ 0 };
	vec_for_each(instruction, &annotation->instructions)
		instruction->weight = annotation->weight;
	vec_for_each(source, &annotation->sources)
		source->weight = annotation->weight;
	for (size_t number = 1; number <= view->rows.len; number++) {
		const struct view_row *row = &view->rows.data[number - 1];
		u32 depth;
		const location_id *locations = view_row_locations(view, row, &depth);

		for (u32 i = 0; i < depth; i++) {
			u32 index = instructions[locations[i]];
			struct annotation_instruction *at;

			if (index != NO_ID)
				credit(&annotation->weight, row, number, i == 0);
			if (index >= UNLISTED)
				continue;
			at = &annotation->instructions.data[index];
			credit(&at->weight, row, number, i == 0);
			if (at->source != NO_ID)
				credit(&annotation->sources.data[at->source].weight, row, number,
				       i == 0);
		}
	}
}

function_id annotation_callee(const struct annotation *annotation, const struct view *view,
			      u32 index)
{
	const struct profile *profile = view->profile;
	AUTO_FREE u32 *instructions = map_locations(annotation, profile);
	AUTO_FREE u64 *weights = NEW_ARRAY(u64, profile->functions.len);
	function_id heaviest = NO_ID;

	vec_for_each(row, &view->rows) {
		u32 depth;
		const location_id *locations = view_row_locations(view, row, &depth);

		for (u32 i = 1; i < depth; i++) {
			function_id callee;

			if (instructions[locations[i]] != index)
				continue;
			callee = annotation_location_function(profile, locations[i - 1]);
			weights[callee] += row->weight;
			if (heaviest == NO_ID || weights[callee] > weights[heaviest])
				heaviest = callee;
		}
	}
	return heaviest;
}

static int compare_sources(const void *a, const void *b, void *context)
{
	const struct annotation_source *sources = context;
	u32 first = *(const u32 *)a, second = *(const u32 *)b;
	int order = COMPARE(sources[second].weight.children, sources[first].weight.children);

	return order ? order : COMPARE(first, second);
}

void annotation_rank_sources(const struct annotation *annotation, u32_vec *order)
{
	order->len = 0;
	for (u32 i = 0; i < annotation->sources.len; i++)
		if (annotation->sources.data[i].weight.children_samples)
			vec_push(order, i);
	vec_sort_with(order, compare_sources, annotation->sources.data);
}

function_id annotation_function_of_frame(const struct profile *profile, u32 frame)
{
	while (frame + 1 < profile->frames.len &&
	       profile->functions.data[profile->frames.data[frame].function].flags &
		       FUNCTION_INLINED)
		frame++;
	return profile->frames.data[frame].function;
}

static int compare_functions(const void *a, const void *b, void *context)
{
	const struct annotation_weight *weights = context;
	u32 first = *(const u32 *)a, second = *(const u32 *)b;
	int order = COMPARE(weights[second].self, weights[first].self);

	if (!order)
		order = COMPARE(weights[second].children, weights[first].children);
	return order ? order : COMPARE(first, second);
}

static bool answers_to(const char *shown, const char *name)
{
	const size_t length = strlen(name);

	return strncmp(shown, name, length) == 0 &&
	       (!shown[length] || strcmp(shown + length, SYMBOL_FOLDED_SUFFIX) == 0);
}

/* Which locations have a frame called @name. */
static bool *find_named_locations(const struct profile *profile, const char *name)
{
	bool *named = NEW_ARRAY(bool, profile->locations.len);

	for (location_id id = 0; id < profile->locations.len; id++) {
		u32 count;
		const struct profile_frame *frames = profile_location_frames(profile, id, &count);

		for (u32 i = 0; i < count; i++) {
			str_id known = profile->functions.data[frames[i].function].name;

			named[id] |= answers_to(profile_text(profile, known), name);
		}
	}
	return named;
}

void annotation_find_functions(const struct view *view, const char *name, double percent_limit,
			       u32_vec *functions)
{
	const struct profile *profile = view->profile;
	AUTO_FREE bool *named = name ? find_named_locations(profile, name) : NULL;
	AUTO_FREE struct annotation_weight *weights =
		NEW_ARRAY(struct annotation_weight, profile->functions.len);

	for (size_t number = 1; number <= view->rows.len; number++) {
		const struct view_row *row = &view->rows.data[number - 1];
		u32 depth;
		const location_id *locations = view_row_locations(view, row, &depth);

		for (u32 i = 0; i < (named ? depth : MIN(depth, 1)); i++)
			if (!named || named[locations[i]])
				credit(&weights[annotation_location_function(profile,
									     locations[i])],
				       row, number, i == 0);
	}
	functions->len = 0;
	for (function_id id = 0; id < profile->functions.len; id++)
		if (weights[id].children_samples &&
		    100 * (double)weights[id].children >=
			    percent_limit * (double)view->whole_weight)
			vec_push(functions, id);
	vec_sort_with(functions, compare_functions, weights);
}
