#include "share.h"

#include <stdio.h>
#include <sys/stat.h>

struct error *share_check_samples(const struct view *view)
{
	if (view->weight)
		return NULL;
	return error_new("nothing was written, as %s", view->samples ?
							       "the samples have no weight" :
							       "there are no samples to show");
}

struct error *share_check_output(const char *output, const char *input)
{
	struct stat written, read;

	if (!output || strcmp(output, "-") == 0 || stat(output, &written) < 0 ||
	    !S_ISREG(written.st_mode) || stat(input, &read) < 0)
		return NULL;
	if (written.st_dev != read.st_dev || written.st_ino != read.st_ino)
		return NULL;
	return error_remedy(error_new("%s is an input, and would be overwritten", output),
			    "name the input with -i, and another file with -o");
}

struct error *share_check_inputs(const char *output, const struct input_options *options)
{
	vec_for_each(path, &options->paths)
		TRY(share_check_output(output, *path));
	return options->paths.len ? NULL : share_check_output(output, "perf.data");
}

struct error *share_open(struct sink *sink, const char *path, const char *default_path,
			 enum sink_kind kind)
{
	return sink_open(sink, !path && isatty(STDOUT_FILENO) ? default_path : path, kind);
}

struct error *share_close(struct sink *sink, const char *opener)
{
	TRY(sink_close(sink));
	if (sink->path && isatty(STDERR_FILENO))
		fprintf(stderr, "sprof: wrote %s; open it with %s\n", sink->path, opener);
	return NULL;
}
