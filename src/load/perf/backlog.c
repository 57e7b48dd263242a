#include "backlog.h"

#define MOST_UNOBSERVED (1U << 18)

static void forget_unobserved(struct backlog *backlog)
{
	vec_for_each(sample, &backlog->unobserved)
		free((void *)sample->trace);
	backlog->unobserved.len = 0;
}

void backlog_deinit(struct backlog *backlog)
{
	if (backlog->has_newest)
		free((void *)backlog->newest.trace);
	forget_unobserved(backlog);
	vec_deinit(&backlog->unobserved);
	vec_deinit(&backlog->newest_locations);
}

void backlog_settle(struct backlog *backlog)
{
	struct builder *builder = backlog->locator->builder;
	const u32_vec *locations = &backlog->newest_locations;

	if (!backlog->has_newest)
		return;
	backlog->has_newest = false;
	backlog->newest.key.stack = profile_intern_hashed_stack(
		builder->profile, locations->data, (u32)locations->len, backlog->newest_hash);
	builder_count_sample(builder, &backlog->newest, 1);
	if (builder->options->observe)
		vec_push(&backlog->unobserved, backlog->newest);
}

static struct error *tell_observer(struct backlog *backlog)
{
	struct error *error = NULL;

	locator_name_new(backlog->locator);
	for (size_t i = 0; i < backlog->unobserved.len && !error; i++)
		error = builder_show_sample(backlog->locator->builder,
					    &backlog->unobserved.data[i]);
	forget_unobserved(backlog);
	return error;
}

struct error *backlog_add(struct backlog *backlog, const struct profile_sample *sample,
			  const u32_vec *locations)
{
	const struct profile *profile = backlog->locator->builder->profile;
	const u64 hash = profile_expect_stack(profile, locations->data, (u32)locations->len);

	backlog_settle(backlog);
	if (backlog->unobserved.len && (backlog->unobserved.len >= MOST_UNOBSERVED ||
					symbolizer_is_ready(backlog->locator->symbolizer)))
		TRY(tell_observer(backlog));
	backlog->has_newest = true;
	backlog->newest = *sample;
	backlog->newest.trace = sample->trace ? string_copy(sample->trace) : NULL;
	backlog->newest_hash = hash;
	backlog->newest_locations.len = 0;
	vec_append(&backlog->newest_locations, locations->data, locations->len);
	return NULL;
}

struct error *backlog_flush(struct backlog *backlog)
{
	backlog_settle(backlog);
	return backlog->unobserved.len ? tell_observer(backlog) : NULL;
}
