#include <sprof/analysis/chains.h>
#include <sprof/analysis/names.h>
#include <sprof/render/stacks.h>

#define FRAME_MARGIN 14
#define COUNT_WIDTH 17
#define PAIR_MARGIN 2
/* One long name should not push every other line off the screen. */
#define MAX_NAME_COLUMN 60

struct pair {
	str_id leaf, caller;
	u64 count;
};

struct stacks {
	const struct view *view;
	bool by_weight;
	struct strpool texts; /* "module`function+0x1a" and "module`function" */
	u32_vec function_texts; /* by the id of a text of the first kind: its second kind */
	struct chains chains; /* of ids in @texts */
	chain_group_vec groups;
};

static u64 count_of(const struct stacks *stacks, const struct chain_group *group)
{
	return stacks->by_weight ? group->weight : group->samples;
}

static str_id add_frame(struct stacks *stacks, const struct profile_location *location, u32 frame)
{
	const struct profile *profile = stacks->view->profile;
	const struct profile_function *function =
		&profile->functions.data[profile->frames.data[frame].function];
	str_id module = profile->objects.data[function->object].name, plain, full;
	CLEANUP(output_deinit) struct output text = output_to_memory();
	const char *name = profile_text(profile, function->name);
	const char *address = function->flags & FUNCTION_UNNAMED ? strstr(name, "+0x") : NULL;

	if (module && strcmp(profile_text(profile, module), NAME_UNKNOWN) != 0 &&
	    !(function->flags & FUNCTION_TRUNCATED))
		output_format(&text, "%s`", profile_text(profile, module));
	/* The name of stripped code repeats its module. */
	output_string(&text, address && text.len ? address + 1 : *name ? name : NAME_UNKNOWN);
	plain = strpool_intern(&stacks->texts, output_text(&text));
	if (!(function->flags & (FUNCTION_INLINED | FUNCTION_TRUNCATED)) &&
	    location->offset > function->start && !profile->objects.data[function->object].runtime)
		output_format(&text, "+0x%llx", location->offset - function->start);
	full = strpool_intern(&stacks->texts, output_text(&text));
	vec_resize(&stacks->function_texts, strpool_count(&stacks->texts), 0);
	stacks->function_texts.data[full] = plain;
	return full;
}

static void find_stacks(struct stacks *stacks, u64 depth)
{
	const struct profile *profile = stacks->view->profile;
	AUTO_FREE str_id *texts = NEW_ARRAY(str_id, profile->frames.len);

	vec_for_each(location, &profile->locations)
		for (u32 i = 0; i < location->frame_count; i++)
			texts[location->first_frame + i] =
				add_frame(stacks, location, location->first_frame + i);
	chains_init(&stacks->chains, stacks->view, &(struct chain_shape){ ORDER_CALLEE });
	vec_for_each(frame, &stacks->chains.frames)
		*frame = texts[*frame];
	chains_group(&stacks->chains, stacks->view, (u32)strpool_count(&stacks->texts),
		     depth ? (u32)MIN(depth, NO_ID) : NO_ID, &stacks->groups);
}

/* Equal counts keep the order of the input. */
static int compare_groups(const void *left, const void *right, void *stacks)
{
	const struct chain_group *a = left, *b = right;

	return COMPARE(count_of(stacks, a), count_of(stacks, b)) ?: COMPARE(a->start, b->start);
}

static int compare_pairs(const void *left, const void *right, void *texts)
{
	const struct pair *a = left, *b = right;

	return COMPARE(a->count, b->count)						  ?:
		       strcmp(strpool_text(texts, a->leaf), strpool_text(texts, b->leaf)) ?:
		       strcmp(strpool_text(texts, a->caller), strpool_text(texts, b->caller));
}

static void write_stack(const struct stacks *stacks, const struct chain_group *group,
			struct output *out)
{
	for (u32 i = 0; i < group->length; i++) {
		output_repeat(out, ' ', FRAME_MARGIN);
		output_string(out, strpool_text(&stacks->texts,
						stacks->chains.frames.data[group->start + i]));
		output_char(out, '\n');
	}
	output_repeat(out, ' ', FRAME_MARGIN);
	output_decimal(out, count_of(stacks, group), COUNT_WIDTH - FRAME_MARGIN);
	output_string(out, "\n\n");
}

/* The function at @level of @group's stack, or a dash if the stack is not that deep. */
static str_id function_at(struct stacks *stacks, const struct chain_group *group, u32 level)
{
	if (level >= group->length)
		return strpool_intern(&stacks->texts, "-");
	return stacks->function_texts.data[stacks->chains.frames.data[group->start + level]];
}

static void write_pairs(struct stacks *stacks, size_t first, struct output *out)
{
	CLEANUP(u64_map_deinit) struct u64_map counts = { 0 };
	AUTO_VEC VEC(struct pair) pairs = { 0 };
	size_t leaf_width = 0, caller_width = 0;

	for (size_t i = first; i < stacks->groups.len; i++) {
		const struct chain_group *group = &stacks->groups.data[i];
		u64 leaf = function_at(stacks, group, 0), caller = function_at(stacks, group, 1);

		u64_map_insert(&counts, leaf << 32 | caller)->value += count_of(stacks, group);
	}
	u64_map_for_each(slot, &counts) {
		struct pair pair = { (str_id)(slot->key >> 32), (str_id)slot->key, slot->value };

		leaf_width = MAX(leaf_width, strpool_length(&stacks->texts, pair.leaf));
		caller_width = MAX(caller_width, strpool_length(&stacks->texts, pair.caller));
		vec_push(&pairs, pair);
	}
	vec_sort_with(&pairs, compare_pairs, &stacks->texts);
	vec_for_each(pair, &pairs)
		output_format(out, "%*s%-*s %-*s %8llu\n", PAIR_MARGIN, "",
			      (int)MIN(leaf_width, MAX_NAME_COLUMN),
			      strpool_text(&stacks->texts, pair->leaf),
			      (int)MIN(caller_width, MAX_NAME_COLUMN),
			      strpool_text(&stacks->texts, pair->caller), pair->count);
}

double stacks_write(const struct view *view, const struct stacks_options *options,
		    struct output *out)
{
	struct stacks stacks = { view, view_has_waits(view) };
	u64 shown = 0, all = stacks.by_weight ? view->weight : view->samples;
	size_t first = 0;

	find_stacks(&stacks, options->depth);
	vec_sort_with(&stacks.groups, compare_groups, &stacks);
	if (options->top && options->top < stacks.groups.len)
		first = stacks.groups.len - options->top;
	for (size_t i = first; i < stacks.groups.len; i++) {
		write_stack(&stacks, &stacks.groups.data[i], out);
		shown += count_of(&stacks, &stacks.groups.data[i]);
	}
	write_pairs(&stacks, first, out);
	output_format(out, "total %s == %llu\n", stacks.by_weight ? "nanoseconds" : "samples",
		      shown);

	strpool_deinit(&stacks.texts);
	vec_deinit(&stacks.function_texts);
	chains_deinit(&stacks.chains);
	vec_deinit(&stacks.groups);
	return all ? (double)shown / (double)all : 1;
}
