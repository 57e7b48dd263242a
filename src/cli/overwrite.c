#include "overwrite.h"

#include <sprof/base/file.h>
#include <sprof/base/parse.h>

struct error *overwrite_check(const char *output, const char *input)
{
	bool is_stdout = !output || strcmp(output, "-") == 0;
	struct stat file;

	/* Writing to a terminal, a pipe or a device destroys nothing that was read from it. */
	if (!input || (is_stdout ? fstat(STDOUT_FILENO, &file) : stat(output, &file)) < 0 ||
	    !S_ISREG(file.st_mode) || !load_would_read(input, &file))
		return NULL;
	return error_usage(error_remedy(error_new("%s is an input, and would be overwritten",
						  is_stdout ? "standard output" : output),
					"write to another file"));
}

/* A list of names may take some of them from files. */
static struct error *check_list(const char *output, const char *list)
{
	AUTO_FREE char *copy = string_copy(list ?: "");

	for (char *rest = copy; rest;) {
		const char *item = strsep(&rest, ",");

		if (string_starts_with(item, FILTER_FILE_PREFIX))
			TRY(overwrite_check(output, item + strlen(FILTER_FILE_PREFIX)));
	}
	return NULL;
}

struct error *overwrite_check_options(const struct input_options *options)
{
	const char *output = options->output;

	vec_for_each(path, &options->paths)
		TRY(overwrite_check(output, *path));
	TRY(overwrite_check(output, options->paths.len ? NULL : INPUT_DEFAULT_PATH));
	TRY(overwrite_check(output, options->kallsyms));
	TRY(overwrite_check(output, options->vmlinux));
	TRY(check_list(output, options->filter.comms));
	TRY(check_list(output, options->filter.cgroups));
	TRY(check_list(output, options->filter.dsos));
	return check_list(output, options->filter.symbols);
}

struct error *overwrite_check_binaries(const char *output, const struct profile *profile)
{
	vec_for_each(object, &profile->objects) {
		const char *path = profile_text(profile, object->path);

		if (output && *path == '/')
			TRY(overwrite_check(output, path));
	}
	return NULL;
}

struct error *overwrite_check_program(const char *output, const char *program)
{
	AUTO_FREE char *path = program ? file_find_program(program) : NULL;

	return overwrite_check(output, path);
}
