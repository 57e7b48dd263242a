#include "event_files.h"

#include "message.h"

struct error *event_files_choose(struct event_files *files, const struct profile *profile,
				 const struct profile_sample *sample, struct output **out)
{
	const char *input = profile_text(profile, profile->sources.data[0].path);
	struct event_file *chosen;

	vec_resize(&files->by_event, profile->events.len, 0);
	chosen = &files->by_event.data[sample->key.event];
	*out = &chosen->file.out;
	if (chosen->path)
		return NULL;
	chosen->path =
		string_format("%s.%s.dump", input,
			      profile_text(profile, profile->events.data[sample->key.event].name));
	/* The name of an event, such as cpu/cycles/, must not lead to another folder. */
	for (char *slash = chosen->path + strlen(input); (slash = strchr(slash, '/'));)
		*slash = '_';
	return output_file_open(&chosen->file, chosen->path, OUTPUT_PLAIN);
}

struct error *event_files_close(struct event_files *files)
{
	vec_for_each(each, &files->by_event) {
		AUTO(error_destroy) struct error *news = NULL;

		if (!each->path)
			continue;
		TRY(output_file_close(&each->file));
		news = error_new("wrote %s", each->path);
		message_error(news);
	}
	return NULL;
}

void event_files_deinit(struct event_files *files)
{
	vec_for_each(each, &files->by_event) {
		output_file_deinit(&each->file);
		free(each->path);
	}
	vec_deinit(&files->by_event);
}
