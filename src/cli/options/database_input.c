#include "database_input.h"

#include <sprof/base/parse.h>
#include <sprof/fleet/batch.h>
#include <sprof/load/database.h>

#include <ctype.h>
#include <time.h>

#define DEFAULT_RANGE_SECONDS 3600U
#define DATE_SIZE sizeof("2000-01-01T00:00:00")

#define FIELD(member) offsetof(struct input_options, database.member)

const struct option_spec input_database_options[] = {
	{ 0, "since", OPTION_STRING, "WHEN",
	  "begin this long ago (2h), at a time (14:05) or on a date (2025-03-01T14:05); default: 1h",
	  FIELD(since) },
	{ 0, "until", OPTION_STRING, "WHEN", "end then, and not now", FIELD(until) },
	{ 0, "hosts", OPTION_STRING, "LIST", "keep these hosts", FIELD(hosts) },
	{ 0, "label", OPTION_STRINGS, "KEY=VALUE",
	  "keep what was pushed with this label; repeat to ask for several", FIELD(labels) },
	{ 0 },
};

/* A selection, and what it borrows. */
struct choice {
	struct database_options options; /* it owns its list of labels */
	struct strpool hosts, comms, cgroups;
	struct selection selection;
};

static void choice_deinit(struct choice *choice)
{
	vec_deinit(&choice->options.labels);
	strpool_deinit(&choice->hosts);
	strpool_deinit(&choice->comms);
	strpool_deinit(&choice->cgroups);
}

struct error *database_input_refuse(const struct input_options *options)
{
	const struct database_options *given = &options->database;

	if (!given->since && !given->until && !given->hosts && !given->labels.len)
		return NULL;
	return error_usage(error_remedy(
		error_new(
			"--since, --until, --hosts and --label apply to a database, not to a file"),
		"choose a time in a file with --time; beside a file, put them in the URL: ?since=2h"));
}

char *database_input_url(const char *url, const char *parameters)
{
	return string_format("%s%c%s", url, strchr(url, '?') ? '&' : '?', parameters);
}

static const char *value_of(const char *pair, const char *key)
{
	return string_starts_with(pair, key) && pair[strlen(key)] == '=' ? pair + strlen(key) + 1 :
									   NULL;
}

/* A parameter of the URL wins over its option, but labels add up. */
static struct error *take_parameter(struct database_options *options, const char *pair)
{
	const char *value;

	if ((value = value_of(pair, "since")))
		options->since = value;
	else if ((value = value_of(pair, "until")))
		options->until = value;
	else if ((value = value_of(pair, "hosts")))
		options->hosts = value;
	else if ((value = value_of(pair, "label")))
		vec_push(&options->labels, value);
	else
		return error_remedy(
			error_new("the URL has an unknown parameter '%.*s'",
				  (int)strcspn(pair, "="), pair),
			"it may have since=WHEN, until=WHEN, hosts=LIST and label=KEY=VALUE");
	return NULL;
}

/* A time of day is the first one after @after. */
static struct error *parse_when(const char *text, u64 now, u64 after, u64 *seconds)
{
	u64 ago;

	if (strcmp(text, "now") == 0) {
		*seconds = now;
		return NULL;
	}
	if (filter_parse_date(text, after, seconds))
		return NULL;
	/* A bare number could be a year, an hour or a count of seconds. */
	if (text[0] && isalpha((u8)text[strlen(text) - 1])) {
		AUTO(error_destroy) struct error *error = parse_duration(text, NSEC_PER_SEC, &ago);

		if (!error) {
			*seconds = now - MIN(now, ago / NSEC_PER_SEC);
			return NULL;
		}
	}
	return error_remedy(error_new("'%s' is not a time", text),
			    "give how long ago (90m, 2d), a time of day (14:05), or a date\n"
			    "(2025-03-01, 2025-03-01T14:05, 2025-03-01T14:05:30Z)");
}

static struct error *choose_range(const struct database_options *options,
				  struct selection *selection)
{
	/* The present second counts as past. */
	const u64 now = (u64)time(NULL) + 1, yesterday = now - SECONDS_A_DAY;

	selection->until = now;
	if (options->since)
		TRY(parse_when(options->since, now, yesterday, &selection->since));
	if (options->until)
		TRY(parse_when(options->until, now, options->since ? selection->since : yesterday,
			       &selection->until));
	if (!options->since)
		selection->since = selection->until - MIN(selection->until, DEFAULT_RANGE_SECONDS);
	selection->until = MIN(selection->until, LATEST_STORED_TIME);
	return selection->since < selection->until ?
		       NULL :
		       error_new("the range of time ends before it begins");
}

static struct error *choose_names(const char *list, struct strpool *names,
				  const struct strpool **chosen)
{
	*chosen = list ? names : NULL;
	return list ? filter_parse_names(list, names) : NULL;
}

static struct error *choose(struct choice *choice, const struct database *database,
			    const struct input_options *input)
{
	struct database_options *options = &choice->options;
	struct selection *selection = &choice->selection;

	*options = input->database;
	options->labels = (string_vec){ 0 };
	vec_append(&options->labels, input->database.labels.data, input->database.labels.len);
	for (const char *const *pair = database_parameters(database); *pair; pair++)
		TRY(take_parameter(options, *pair));
	vec_for_each(label, &options->labels)
		TRY(label_check(*label));
	selection->labels = options->labels.data;
	selection->label_count = options->labels.len;
	if (filter_uses_times(&input->filter))
		return error_remedy(
			error_new("a database does not have the times of single samples"),
			"choose a range of time with --since and --until");
	TRY(choose_range(options, selection));
	TRY(choose_names(options->hosts, &choice->hosts, &selection->hosts));
	TRY(choose_names(input->filter.comms, &choice->comms, &selection->comms));
	return choose_names(input->filter.cgroups, &choice->cgroups, &selection->cgroups);
}

static const char *format_date(u64 time, char text[DATE_SIZE])
{
	struct tm local;

	strftime(text, DATE_SIZE, "%Y-%m-%dT%T", localtime_r(&(time_t){ (time_t)time }, &local));
	return text;
}

static struct error *explain_nothing(struct database *database, const struct selection *selection)
{
	char since[DATE_SIZE], until[DATE_SIZE];
	struct error *error;
	u64 first, last;

	TRY(query_extent(database, &first, &last));
	if (!last)
		return error_new("it has no samples");
	error = error_new(
		"it has no samples from %s to %s%s", format_date(selection->since, since),
		format_date(selection->until, until),
		selection->hosts || selection->label_count ? " with those hosts and labels" : "");
	return error_remedy(error, "all that it has is in --since %s --until %s",
			    format_date(first, since), format_date(last + 1, until));
}

/* A range that the user did not choose must not pass for the whole. */
static struct error *note_default_range(struct database *database,
					const struct selection *selection, struct notes *notes)
{
	bool has_earlier;

	TRY(query_has_earlier(database, selection->since, &has_earlier));
	if (has_earlier)
		notes_add(notes,
			  error_remedy(
				  error_new("this shows one hour, and %s has earlier samples too",
					    database_label(database)),
				  "choose a range with --since and --until"));
	return NULL;
}

/* The client tests its filters again, so it needs what they look at. */
static u32 ignorable(const struct input_options *options)
{
	u32 ignores = options->ignores;

	if (options->filter.cgroups)
		ignores &= ~(u32)IGNORE_CGROUPS;
	if (options->filter.pids || options->filter.tids)
		ignores &= ~(u32)IGNORE_THREAD_IDS;
	return ignores;
}

static struct error *load_choice(struct profile *profile, const char *url,
				 struct database *database, struct choice *choice,
				 const struct input_options *options,
				 const struct load_options *load)
{
	struct selection *selection = &choice->selection;
	const size_t sources_before = profile->sources.len;

	TRY(database_read_settings(database));
	/* An expired day may be half gone. */
	if (selection->since < database_oldest_kept(database)) {
		struct error *expired = error_new("it keeps only the last %u days",
						  database_retention_days(database));

		selection->since = database_oldest_kept(database);
		if (selection->since >= selection->until)
			return expired;
		notes_add(load->notes, error_context(expired, "%s", database_label(database)));
	}
	TRY(load_database(profile, url, database, selection, ignorable(options), load));
	if (profile->sources.len == sources_before)
		return explain_nothing(database, selection);
	return choice->options.since ? NULL : note_default_range(database, selection, load->notes);
}

struct error *database_input_load(struct profile *profile, const char *url,
				  const struct input_options *options,
				  const struct load_options *load)
{
	AUTO(database_close) struct database *database = NULL;
	CLEANUP(choice_deinit) struct choice choice = { 0 };

	TRY(database_open(url, &database));
	TRY(error_usage(choose(&choice, database, options)));
	return error_context(load_choice(profile, url, database, &choice, options, load),
			     "cannot read %s", database_label(database));
}
