/* Expands paths into inputs, and passes each input to its loader. */
#include <sprof/base/parse.h>

#include "loaders.h"

#include <dirent.h>

/* Tracks whether an error came from the observer, so that it is not blamed on the input. */
struct watched_options {
	struct load_options options;
	const struct load_options *original;
	bool observer_failed;
};

static struct error *observe(void *context, const struct profile *profile,
			     const struct profile_sample *sample)
{
	struct watched_options *watched = context;
	struct error *error =
		watched->original->observe(watched->original->context, profile, sample);

	watched->observer_failed = error;
	return error;
}

static struct error *load_file(struct profile *profile, const char *path,
			       const struct load_options *options)
{
	CLEANUP(load_input_close) struct load_input input = { .fd = -1 };
	struct watched_options watched = { *options, options };
	struct error *error;

	watched.options.context = &watched;
	watched.options.observe = options->observe ? observe : NULL;
	TRY(load_input_open(&input, path, options->force));
	if (perfdata_identify(input.head, input.head_size) != PERFDATA_NONE)
		error = load_recording(profile, &input, &watched.options);
	else if (load_is_pprof(&input))
		error = load_pprof(profile, &input, &watched.options);
	else
		error = load_text(profile, &input, &watched.options);
	return watched.observer_failed ? error : error_context(error, "cannot read %s", input.name);
}

/* A recorder moves the recording that it replaces to a name with ".old". */
static int is_candidate(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && !string_ends_with(entry->d_name, ".old");
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* With @only, skips every other file. */
static struct error *load_entry(struct profile *profile, const char *folder, const char *name,
				const struct stat *only, const struct load_options *options)
{
	AUTO_FREE char *path =
		string_format("%s%s%s", folder, string_ends_with(folder, "/") ? "" : "/", name);
	struct stat status = { 0 }, output;
	struct error *error;

	if ((stat(path, &status) == 0 && !S_ISREG(status.st_mode)) ||
	    (only && !is_same_file(&status, only)))
		return NULL;
	if (options->output_fd && fstat(options->output_fd, &output) == 0 &&
	    is_same_file(&status, &output))
		return NULL;
	error = load_file(profile, path, options);
	if (!error || error->errnum != NOT_A_PROFILE)
		return error;
	error_destroy(error);
	notes_add(options->notes, error_new("skipped %s, which is not a profile", path));
	return NULL;
}

static struct error *load_folder(struct profile *profile, const char *folder,
				 const struct stat *only, const struct load_options *options)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_candidate, versionsort);
	size_t sources_before = profile->sources.len;
	struct error *error = NULL;

	if (count < 0)
		return error_errno(errno, "cannot list %s", folder);
	for (int i = 0; i < count; i++) {
		if (!error)
			error = load_entry(profile, folder, entries[i]->d_name, only, options);
		free(entries[i]);
	}
	if (!error && !only && profile->sources.len == sources_before)
		return error_new("the folder %s holds no profile", folder);
	return error;
}

struct error *load_profile(struct profile *profile, const char *const *paths, size_t count,
			   const struct load_options *options)
{
	for (size_t i = 0; i < count; i++) {
		struct stat status;

		if (strcmp(paths[i], "-") != 0 && stat(paths[i], &status) == 0 &&
		    S_ISDIR(status.st_mode))
			TRY(load_folder(profile, paths[i], NULL, options));
		else
			TRY(load_file(profile, paths[i], options));
	}
	return NULL;
}

bool load_would_read(const char *path, const struct stat *file)
{
	const struct load_options probe = { .depth = LOAD_HEADER, .force = true };
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	AUTO(error_destroy) struct error *error = NULL;
	struct stat status;

	if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) < 0)
		return false;
	if (!S_ISDIR(status.st_mode))
		return is_same_file(&status, file);
	/* A folder's other files, such as an earlier flame graph, are no inputs. A damaged one is. */
	error = load_folder(&profile, path, file, &probe);
	return profile.sources.len || (error && error->errnum != EACCES);
}
