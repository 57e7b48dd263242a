#include "share.h"

#include <stdio.h>

struct error *share_check_samples(const struct view *view)
{
	if (view->weight)
		return NULL;
	return error_new("nothing was written, as %s", view->samples ?
							       "the samples have no weight" :
							       "there are no samples to show");
}

void share_choose_output(struct input_options *options, const char *default_path)
{
	if (!options->output && isatty(STDOUT_FILENO))
		options->output = default_path;
}

struct error *share_close(struct sink *sink, const char *opener)
{
	TRY(sink_close(sink));
	if (sink->path && isatty(STDERR_FILENO))
		fprintf(stderr, "sprof: wrote %s; open it with %s\n", sink->path, opener);
	return NULL;
}
