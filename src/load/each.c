/* Loads files one at a time, for a caller that needs no merged profile. */
#include "loaders.h"

struct each {
	const struct load_options *options;
	profile_consumer *consume;
	void *context;
};

static struct error *load_and_consume(void *context, const char *path)
{
	const struct each *each = context;
	CLEANUP(profile_deinit) struct profile profile = { 0 };

	TRY(load_profile(&profile, &path, 1, each->options));
	return each->consume(each->context, path, &profile);
}

struct error *load_each(const char *const *paths, size_t count, const struct load_options *options,
			profile_consumer *consume, void *context)
{
	struct each each = { options, consume, context };

	return load_for_each_file(paths, count,
				  &(struct file_visitor){ load_and_consume, &each, options });
}
