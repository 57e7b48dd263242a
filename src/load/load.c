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

struct error *load_pprof_or_text(struct profile *profile, struct load_input *input,
				 const struct load_options *options)
{
	return (load_is_pprof(input) ? load_pprof : load_text)(profile, input, options);
}

struct error *load_any(struct profile *profile, struct load_input *input,
		       const struct load_options *options)
{
	if (load_is_merged(input->head, input->head_size))
		return load_merged(profile, input, options);
	if (perfdata_identify(input->head, input->head_size) != PERFDATA_NONE)
		return load_recording(profile, input, options);
	return load_pprof_or_text(profile, input, options);
}

struct load {
	struct profile *profile;
	const struct load_options *options;
};

static struct error *load_file(void *context, const char *path)
{
	const struct load *load = context;
	CLEANUP(load_input_close) struct load_input input = { .fd = -1 };
	struct watched_options watched = { *load->options, load->options };
	struct error *error;

	watched.options.context = &watched;
	watched.options.observe = load->options->observe ? observe : NULL;
	TRY(load_input_open(&input, path, load->options->force));
	error = load_any(load->profile, &input, &watched.options);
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

static struct error *visit_entry(const char *folder, const char *name,
				 const struct file_visitor *visitor, bool *is_profile)
{
	const struct load_options *options = visitor->options;
	AUTO_FREE char *path =
		string_format("%s%s%s", folder, string_ends_with(folder, "/") ? "" : "/", name);
	struct stat status = { 0 }, output;
	struct error *error;

	if ((stat(path, &status) == 0 && !S_ISREG(status.st_mode)) ||
	    (visitor->only && !is_same_file(&status, visitor->only)))
		return NULL;
	if (options->output_fd && fstat(options->output_fd, &output) == 0 &&
	    is_same_file(&status, &output))
		return NULL;
	error = visitor->visit(visitor->context, path);
	*is_profile |= !error;
	if (!error || error->errnum != NOT_A_PROFILE)
		return error;
	error_destroy(error);
	notes_add(options->notes, error_new("skipped %s, which is not a profile", path));
	return NULL;
}

static struct error *visit_folder(const char *folder, const struct file_visitor *visitor)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_candidate, versionsort);
	struct error *error = NULL;
	bool has_profile = false;

	if (count < 0)
		return error_errno(errno, "cannot list %s", folder);
	for (int i = 0; i < count; i++) {
		if (!error)
			error = visit_entry(folder, entries[i]->d_name, visitor, &has_profile);
		free(entries[i]);
	}
	if (!error && !visitor->only && !has_profile)
		return error_new("the folder %s holds no profile", folder);
	return error;
}

struct error *load_for_each_file(const char *const *paths, size_t count,
				 const struct file_visitor *visitor)
{
	for (size_t i = 0; i < count; i++) {
		struct stat status;

		if (strcmp(paths[i], "-") != 0 && stat(paths[i], &status) == 0 &&
		    S_ISDIR(status.st_mode))
			TRY(visit_folder(paths[i], visitor));
		else
			TRY(visitor->visit(visitor->context, paths[i]));
	}
	return NULL;
}

struct error *load_profile(struct profile *profile, const char *const *paths, size_t count,
			   const struct load_options *options)
{
	struct load load = { profile, options };

	return load_for_each_file(paths, count,
				  &(struct file_visitor){ load_file, &load, options });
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
	error = visit_folder(path,
			     &(struct file_visitor){ load_file, &(struct load){ &profile, &probe },
						     &probe, file });
	return profile.sources.len || (error && error->errnum != EACCES);
}
