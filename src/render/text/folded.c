/*
 * A line is a series of tokens: a name and the byte after it. Once the tokens
 * are numbered in their own order, sorting the numbers sorts the lines.
 */
#include "report_threads.h"

#include <sprof/analysis/chains.h>
#include <sprof/analysis/names.h>
#include <sprof/base/parallel.h>
#include <sprof/render/folded.h>

/* How far ahead of the line being written its successors' frames are fetched. */
#define PREFETCH_LINES 8
/* What a thread writes at a time. */
#define LINES_IN_A_PART 64

/* A name's token inside a line, and at the end of one. */
struct token_pair {
	u32 inner, last;
};

struct tokens {
	struct strpool texts;
	VEC(struct token_pair) pairs; /* for each frame, and then for each thread */
	u32_vec by_rank; /* ids in @texts */
};

static const char *annotation(const struct profile *profile,
			      const struct profile_function *function)
{
	enum code_kind kind = profile->objects.data[function->object].kind;

	if (function->flags & FUNCTION_TRUNCATED)
		return "";
	if (function->flags & FUNCTION_INLINED)
		return "_[i]";
	return kind == CODE_KERNEL ? "_[k]" : kind == CODE_JIT ? "_[j]" : "";
}

static struct token_pair add_name(struct tokens *tokens, const char *name, const char *suffix)
{
	AUTO_FREE char *text = string_format("%s%s;", *name ? name : NAME_UNKNOWN, suffix);
	size_t end = strlen(text) - 1;
	struct token_pair pair;

	for (size_t i = 0; i < end; i++)
		if (text[i] == ';')
			text[i] = ':';
	pair.inner = strpool_intern(&tokens->texts, text);
	text[end] = ' ';
	pair.last = strpool_intern(&tokens->texts, text);
	return pair;
}

static int compare_texts(const void *left, const void *right, void *texts)
{
	return strcmp(strpool_text(texts, *(const u32 *)left),
		      strpool_text(texts, *(const u32 *)right));
}

static void tokens_init(struct tokens *tokens, const struct profile *profile, bool annotate)
{
	AUTO_VEC VEC(struct token_pair) functions = { 0 };
	AUTO_FREE u32 *ranks = NULL;

	vec_reserve(&functions, profile->functions.len);
	vec_for_each(function, &profile->functions)
		vec_push(&functions, add_name(tokens, profile_text(profile, function->name),
					      annotate ? annotation(profile, function) : ""));
	vec_for_each(frame, &profile->frames)
		vec_push(&tokens->pairs, functions.data[frame->function]);
	vec_for_each(thread, &profile->threads)
		vec_push(&tokens->pairs, add_name(tokens, profile_text(profile, thread->comm), ""));

	/* The empty string keeps rank 0, which no token may have. */
	for (u32 id = 0; id < strpool_count(&tokens->texts); id++)
		vec_push(&tokens->by_rank, id);
	vec_sort_with(&tokens->by_rank, compare_texts, &tokens->texts);
	ranks = NEW_ARRAY(u32, tokens->by_rank.len);
	for (u32 rank = 0; rank < tokens->by_rank.len; rank++)
		ranks[tokens->by_rank.data[rank]] = rank;
	vec_for_each(pair, &tokens->pairs)
		*pair = (struct token_pair){ ranks[pair->inner], ranks[pair->last] };
}

static void tokens_deinit(struct tokens *tokens)
{
	strpool_deinit(&tokens->texts);
	vec_deinit(&tokens->pairs);
	vec_deinit(&tokens->by_rank);
}

struct folder {
	struct tokens tokens;
	struct chains chains;
	chain_group_vec lines;
	bool counts_samples;
};

static void folder_deinit(struct folder *folder)
{
	tokens_deinit(&folder->tokens);
	chains_deinit(&folder->chains);
	vec_deinit(&folder->lines);
}

static void replace_frames(void *context, struct slice slice)
{
	const struct chains *chains = &((struct folder *)context)->chains;
	const struct tokens *tokens = &((struct folder *)context)->tokens;
	u32 *frames = chains->frames.data;

	for (size_t row = slice.first; row < slice.end; row++) {
		u32 start = chains->starts.data[row], end = chains->starts.data[row + 1];

		if (start == end)
			continue;
		for (u32 at = start; at < end - 1; at++)
			frames[at] = tokens->pairs.data[frames[at]].inner;
		frames[end - 1] = tokens->pairs.data[frames[end - 1]].last;
	}
}

/* The last stack that was written. In sorted order, the next one shares most of it. */
struct stack_text {
	const u32 *ranks;
	VEC(size_t) ends; /* of each token in @text */
	struct output text;
};

static void stack_text_deinit(struct stack_text *stack)
{
	vec_deinit(&stack->ends);
	output_deinit(&stack->text);
}

static void stack_text_set(struct stack_text *stack, const struct tokens *tokens, const u32 *ranks,
			   u32 count)
{
	size_t shared = 0;

	while (shared < MIN(count, stack->ends.len) && ranks[shared] == stack->ranks[shared])
		shared++;
	stack->ranks = ranks;
	stack->ends.len = shared;
	stack->text.len = shared ? vec_last(&stack->ends) : 0;
	for (size_t i = shared; i < count; i++) {
		str_id text = tokens->by_rank.data[ranks[i]];

		output_bytes(&stack->text, strpool_text(&tokens->texts, text),
			     strpool_length(&tokens->texts, text));
		vec_push(&stack->ends, stack->text.len);
	}
}

static void write_line(const struct stack_text *stack, u64 weight, struct output *out)
{
	if (stack->ends.len)
		output_bytes(out, stack->text.data, stack->text.len);
	else
		output_string(out, NAME_UNKNOWN " ");
	output_decimal(out, weight, 0);
	output_char(out, '\n');
}

static void write_part(void *context, size_t index, struct output *out)
{
	const struct folder *folder = context;
	const size_t first = index * LINES_IN_A_PART;
	CLEANUP(stack_text_deinit) struct stack_text stack = { .text = output_to_memory() };

	for (size_t i = first; i < MIN(first + LINES_IN_A_PART, folder->lines.len); i++) {
		const struct chain_group *line = &folder->lines.data[i];

		if (i + PREFETCH_LINES < folder->lines.len) {
			const u32 *ahead = folder->chains.frames.data + line[PREFETCH_LINES].start;

			__builtin_prefetch(ahead);
			__builtin_prefetch(ahead + line[PREFETCH_LINES].length);
		}
		stack_text_set(&stack, &folder->tokens, folder->chains.frames.data + line->start,
			       line->length);
		write_line(&stack, folder->counts_samples ? line->samples : line->weight, out);
	}
}

void folded_write(const struct view *view, const struct folded_options *options, struct output *out)
{
	CLEANUP(folder_deinit) struct folder folder = { .counts_samples = options->samples };
	const size_t threads = parallel_slice_count(view->rows.len, ROWS_IN_A_SLICE);
	void *contexts[MOST_SLICES];

	tokens_init(&folder.tokens, view->profile, options->annotate);
	chains_init(&folder.chains, view, &(struct chain_shape){ ORDER_CALLER, .threads = true });
	parallel_run(view->rows.len, threads, replace_frames, &folder);
	chains_group(&folder.chains, view, (u32)folder.tokens.by_rank.len, NO_ID, &folder.lines);
	for (size_t i = 0; i < threads; i++)
		contexts[i] = &folder;
	report_write_in_order(ALIGN_UP(folder.lines.len, LINES_IN_A_PART) / LINES_IN_A_PART,
			      write_part, contexts, threads, out);
}
