#include "verdict.h"

#include <stdio.h>

/* An example shows this many frames beyond the last on which the two stacks agree. */
#define FRAMES_SHOWN 3

/* The symbol that holds @address, or NULL. One without a size would claim its neighbours. */
static const char *find_symbol(Dwfl_Module *module, u64 address, u64 *offset)
{
	GElf_Sym symbol;
	GElf_Off within = 0;
	const char *name =
		dwfl_module_addrinfo(module, address, &within, &symbol, NULL, NULL, NULL);

	*offset = within;
	return name && symbol.st_size ? name : NULL;
}

/* In stripped code, a function goes by the address that was last called. */
static u64 function_of(struct verdict *verdict, const struct shadow_step *step)
{
	const struct u64_map_slot *known = u64_map_find(&verdict->function_starts, step->pc);
	u64 start = known ? known->value : 0, offset;

	if (!known && find_symbol(dwfl_addrmodule(verdict->modules, step->pc), step->pc, &offset))
		start = step->pc - offset;
	u64_map_insert(&verdict->function_starts, step->pc)->value = start;
	if (start || step->frame == NO_ID)
		return start;
	return verdict->shadow->frames.data[step->frame].function;
}

static struct function_verdict *verdict_of_function(struct verdict *verdict, u64 function)
{
	struct u64_map_slot *slot = u64_map_insert(&verdict->by_function, function);

	if (!slot->value) {
		vec_push(&verdict->functions, (struct function_verdict){ 0 });
		slot->value = verdict->functions.len;
	}
	return &verdict->functions.data[slot->value - 1];
}

static size_t common_length(const u64_vec *a, const u64_vec *b)
{
	size_t length = 0;

	while (length < MIN(a->len, b->len) && a->data[length] == b->data[length])
		length++;
	return length;
}

static void read_user_frames(const struct sample *sample, u64_vec *frames)
{
	frames->len = 0;
	chain_for_each(at, chain_frames(sample->chain, sample->chain_length, MODE_KERNEL))
		if (at.frame.mode == MODE_USER)
			vec_push(frames, at.frame.address);
}

static void judge(struct verdict *verdict, const struct shadow_step *step, bool is_marked)
{
	struct function_verdict *function =
		verdict_of_function(verdict, function_of(verdict, step));
	const u64_vec *answer = &verdict->answer;
	enum outcome outcome = OUTCOME_FALSE;

	shadow_stack(verdict->shadow, step, &verdict->truth);
	if (common_length(answer, &verdict->truth) == answer->len &&
	    (is_marked || answer->len == verdict->truth.len))
		outcome = is_marked ? OUTCOME_TRUNCATED : OUTCOME_TRUE;
	verdict->counts[outcome]++;
	function->counts[outcome]++;
	if (outcome > function->worst) {
		function->worst = outcome;
		function->example = step;
		function->answer.len = 0;
		vec_append(&function->answer, answer->data, answer->len);
	}
}

void verdict_add(void *context, const struct sample *sample)
{
	struct verdict *verdict = context;
	const struct shadow *shadow = verdict->shadow;
	size_t index = vec_rank(&shadow->steps, time, sample->origin.time);

	vec_resize(&verdict->is_judged, shadow->steps.len, 0);
	read_user_frames(sample, &verdict->answer);
	/* The thread may also be preempted before it has made its step. */
	if (index == shadow->steps.len || verdict->is_judged.data[index] ||
	    (verdict->answer.len && verdict->answer.data[0] != shadow->steps.data[index].pc))
		return;
	verdict->is_judged.data[index] = true;
	judge(verdict, &shadow->steps.data[index],
	      chain_is_truncated(sample->chain, sample->chain_length));
}

static void print_address(const struct verdict *verdict, u64 address)
{
	Dwfl_Module *module = dwfl_addrmodule(verdict->modules, address);
	Dwarf_Addr start = 0;
	const char *path = dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
	u64 offset;
	const char *name = find_symbol(module, address, &offset);

	printf(" %s+%#llx", name ?: basename(path ?: "memory"), name ? offset : address - start);
}

static void print_frames(const struct verdict *verdict, const char *label, const u64_vec *frames,
			 size_t agreed)
{
	printf("        %s:", label);
	for (size_t i = agreed ? agreed - 1 : 0; i < MIN(frames->len, agreed + FRAMES_SHOWN); i++)
		print_address(verdict, frames->data[i]);
	putchar('\n');
}

static int compare_faults(const void *a, const void *b)
{
	const u64 *first = ((const struct function_verdict *)a)->counts;
	const u64 *second = ((const struct function_verdict *)b)->counts;

	return COMPARE(second[OUTCOME_FALSE], first[OUTCOME_FALSE]) ?:
		       COMPARE(second[OUTCOME_TRUNCATED], first[OUTCOME_TRUNCATED]);
}

void verdict_print_functions(struct verdict *verdict, size_t most)
{
	vec_sort(&verdict->functions, compare_faults);
	vec_for_each(function, &verdict->functions) {
		size_t agreed;

		if (!function->example || !most--)
			break;
		shadow_stack(verdict->shadow, function->example, &verdict->truth);
		agreed = common_length(&function->answer, &verdict->truth);
		printf("    %llu true, %llu truncated, %llu false, as at",
		       function->counts[OUTCOME_TRUE], function->counts[OUTCOME_TRUNCATED],
		       function->counts[OUTCOME_FALSE]);
		print_address(verdict, function->example->pc);
		putchar('\n');
		print_frames(verdict, "truth", &verdict->truth, agreed);
		print_frames(verdict, "sprof", &function->answer, agreed);
	}
}

void verdict_deinit(struct verdict *verdict)
{
	vec_for_each(function, &verdict->functions)
		vec_deinit(&function->answer);
	vec_deinit(&verdict->functions);
	u64_map_deinit(&verdict->by_function);
	u64_map_deinit(&verdict->function_starts);
	vec_deinit(&verdict->is_judged);
	vec_deinit(&verdict->answer);
	vec_deinit(&verdict->truth);
}
