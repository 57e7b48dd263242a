#include "history_options.h"

#include <sprof/base/parse.h>

#define DEFAULT_SIZE (16 * MIB)

static struct error *parse_limit(struct history_limits *limits, const char *term)
{
	const char *unit = *term ? term + strlen(term) - 1 : "?";
	const bool is_time = strchr("smhd", *unit);

	if (!is_time && !strchr("BKMG", *unit))
		return error_new("'%s' is not a time (30s) or a size (64M)", term);
	TRY(is_time ? parse_duration(term, NSEC_PER_SEC, &limits->ns) :
		      parse_size(term, &limits->bytes));
	return (is_time ? limits->ns : limits->bytes) ? NULL :
							error_new("the limit must be above zero");
}

static struct error *parse_overwrite(void *field, const char *value)
{
	struct file_sink_options *file = field;
	AUTO_FREE char *terms = value ? string_copy(value) : NULL;

	file->limits = (struct history_limits){ 0 };
	file->keeps_history = !value || strcmp(value, "no") != 0;
	for (char *rest = terms; rest && file->keeps_history;)
		TRY(parse_limit(&file->limits, strsep(&rest, ",")));
	return NULL;
}

const struct option_spec history_options[] = {
	{ 0, "overwrite", OPTION_CALL_ATTACHED, "LIMIT",
	  "keep only the last 30s or 64M, say, in memory; write it on SIGUSR2 and at exit", 0,
	  parse_overwrite, .negation = "no" },
	{ 0 },
};

struct error *history_options_apply(struct file_sink_options *file, struct session_plan *plan)
{
	const u64 ring_size = plan->recorder.sampling.ring_size;

	if (!file->keeps_history)
		return NULL;
	if (plan->rotation.size || plan->size_limit)
		return error_remedy(
			error_new("with --overwrite no file grows, so none can be switched or "
				  "stopped at a size"),
			"give the size to --overwrite itself, as in --overwrite=64M");
	if (plan->recorder.stacks.allocations.mode == ALLOCATIONS_LIVE)
		return error_remedy(error_new("--alloc=live cannot be combined with --overwrite"),
				    "what was not freed is known only at the end: use --duration");
	/* perf keeps what fits its rings. */
	if (!file->limits.ns && !file->limits.bytes)
		file->limits.bytes = ring_size * (u64)sysconf(_SC_NPROCESSORS_ONLN) ?: DEFAULT_SIZE;
	plan->rotation.on_signal = true;
	return NULL;
}
