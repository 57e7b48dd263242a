#include "push_options.h"

#include "cli/message.h"

#define FIELD(member) offsetof(struct push_options, member)

const struct option_spec push_option_specs[] = {
	{ 0, "label", OPTION_STRINGS, "KEY=VALUE",
	  "store this label with the samples, for readers to select by; may be repeated",
	  FIELD(labels) },
	{ 0, "host", OPTION_STRING, "NAME", "store this in place of the recording host's name",
	  FIELD(host) },
	{ 0, "push-dir", OPTION_STRING, "DIR",
	  "where a recorder's windows wait for the server (default: ~/.local/state/sprof/push)",
	  FIELD(folder) },
	{ 0 },
};

struct error *push_options_open(const struct push_options *options, struct origin *origin,
				struct database **database)
{
	const char *parameter;

	*origin = (struct origin){ options->host, options->labels.data, options->labels.len };
	TRY(error_usage(origin_check(origin)));
	if (options->folder && !options->folder[0])
		return error_usage(error_new("--push-dir needs the name of a folder"));
	TRY(database_open(options->url, database));
	database_hide_password();
	parameter = database_parameters(*database)[0];
	if (!parameter)
		return NULL;
	return error_usage(error_remedy(error_new("the URL to push to may have no parameters"),
					"give a label with --label KEY=VALUE"));
}

/* Even --quiet shows these, as they mean that samples may be lost. */
static void warn(void *context UNUSED, const struct error *note)
{
	message_warning(note);
}

struct pusher_options push_options_pusher(const struct push_options *options)
{
	return (struct pusher_options){ options->folder, PUSHER_DEFAULT_FOLDER_SIZE, warn };
}
