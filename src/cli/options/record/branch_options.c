#include "branch_options.h"

#define FILTER offsetof(struct sampling_arguments, sampling.extras.branch_filter)

#define FILTER_NAMES                                                                         \
	"any any_call any_ret ind_call ind_jmp call cond stack abort_tx in_tx no_tx u k hv " \
	"save_type no_flags no_cycles priv hw_index"

/* Older kernel headers lack these. */
#define SAVES_INDEX (1U << 17)
#define SAVES_PRIVILEGE (1U << 18)

/* These say what to store of each branch, and not which branches to record. */
#define DETAILS                                                       \
	(PERF_SAMPLE_BRANCH_TYPE_SAVE | PERF_SAMPLE_BRANCH_NO_FLAGS | \
	 PERF_SAMPLE_BRANCH_NO_CYCLES | SAVES_INDEX | SAVES_PRIVILEGE)

#define CALL_STACK_FILTER                                                                        \
	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_NO_FLAGS | \
	 PERF_SAMPLE_BRANCH_NO_CYCLES | SAVES_INDEX)

static const struct {
	const char *name;
	u64 bit;
} filters[] = {
	{ "any", PERF_SAMPLE_BRANCH_ANY },
	{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
	{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
	{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
	{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
	{ "call", PERF_SAMPLE_BRANCH_CALL },
	{ "cond", PERF_SAMPLE_BRANCH_COND },
	{ "stack", PERF_SAMPLE_BRANCH_CALL_STACK },
	{ "abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX },
	{ "in_tx", PERF_SAMPLE_BRANCH_IN_TX },
	{ "no_tx", PERF_SAMPLE_BRANCH_NO_TX },
	{ "u", PERF_SAMPLE_BRANCH_USER },
	{ "k", PERF_SAMPLE_BRANCH_KERNEL },
	{ "hv", PERF_SAMPLE_BRANCH_HV },
	{ "save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE },
	{ "no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS },
	{ "no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES },
	{ "priv", SAVES_PRIVILEGE },
	{ "hw_index", SAVES_INDEX },
};

static struct error *add_filter(u64 *filter, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		if (strcasecmp(name, filters[i].name) == 0) {
			*filter |= filters[i].bit;
			return NULL;
		}
	}
	return error_remedy(error_new("'%s' is not a branch filter", name),
			    "the filters are: " FILTER_NAMES);
}

static struct error *parse_filter(void *field, const char *value)
{
	AUTO_FREE char *names = string_copy(value ?: "any");
	u64 *filter = field;

	if (*filter)
		return error_new("only one -b or -j can be given");
	for (char *rest = names; rest;)
		TRY(add_filter(filter, strsep(&rest, ",")));
	if (!(*filter & ~(u64)(PERF_SAMPLE_BRANCH_PLM_ALL | DETAILS)))
		*filter |= PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}

const struct option_spec branch_option_specs[] = {
	{ 'b', "branch-any", OPTION_CALL_FLAG, NULL,
	  "give each sample the branches that were last taken; the CPU must record them", FILTER,
	  parse_filter },
	{ 'j', "branch-filter", OPTION_CALL, "LIST",
	  "like -b, for these kinds of branch, such as any_call,u", FILTER, parse_filter,
	  FILTER_NAMES },
	{ 0 },
};

struct error *branch_options_settle(struct sampling_arguments *arguments)
{
	struct sampling_options *sampling = &arguments->sampling;

	if (arguments->stacks.mode != STACKS_LBR)
		return NULL;
	if (sampling->extras.branch_filter)
		return error_remedy(
			error_new("the CPU has one branch stack, which -b and -j have taken"),
			"find the stacks with -g");
	if (sampling->kernel_only || sampling->extras.kernel_chains)
		return error_new("--call-graph lbr gives only the stacks of user space");
	sampling->extras.branch_filter = CALL_STACK_FILTER;
	return NULL;
}
