#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/input.h"
#include "cli/options/push_options.h"

#include <sprof/base/parse.h>

#include <stdio.h>
#include <time.h>

#define MOST_RETENTION_DAYS 3650U

struct arguments {
	struct push_options push;
	struct database_setup setup;
	struct input_options input;
	bool is_quiet;
};

struct push {
	const struct arguments *arguments;
	struct database *database;
	struct origin origin;
	struct notes notes;
	struct upload_totals totals;
};

#define FIELD(member) offsetof(struct arguments, member)

static struct error *parse_retention(void *field, const char *value)
{
	const u64 day_ns = SECONDS_A_DAY * NSEC_PER_SEC;
	struct database_setup *setup = field;
	u64 ns = 0;

	if (strcmp(value, "forever") != 0) {
		TRY(parse_duration(value, day_ns, &ns));
		if (!ns || ns % day_ns || ns / day_ns > MOST_RETENTION_DAYS)
			return error_new("give whole days from 1d to %ud, or 'forever'",
					 MOST_RETENTION_DAYS);
	}
	setup->sets_retention = true;
	setup->retention_days = (u32)(ns / day_ns);
	return NULL;
}

static const struct option_spec options[] = {
	{ 0, "to", OPTION_STRING, "URL", "the database, as " DATABASE_URL_FORM, FIELD(push.url) },
	{ 'q', "quiet", OPTION_FLAG, NULL, "print nothing but warnings and errors",
	  FIELD(is_quiet) },
	{ 'f', "force", OPTION_FLAG, NULL, "read files that belong to another user",
	  FIELD(input.force) },
	{ 0 },
};

static const struct option_spec setup_options[] = {
	{ 0, "retention", OPTION_CALL, "DAYS",
	  "from now on, remove samples that are older than this, such as 30d; at first, forever",
	  FIELD(setup), parse_retention, "forever" },
	{ 0, "cluster", OPTION_STRING, "NAME",
	  "spread the tables over the shards of this cluster; run it once for each node",
	  FIELD(setup.cluster) },
	{ 0 },
};

/* Readers apply the other options that concern names. */
static const struct option_spec name_options[] = {
	{ 0, "no-demangle", OPTION_FLAG, NULL, "leave C++ and Rust names mangled",
	  FIELD(input.no_demangle) },
	{ 0, "runtime-internals", OPTION_FLAG, NULL,
	  "keep the code of Python, Java or Node.js itself between the program's frames",
	  FIELD(input.runtime_internals) },
	{ 0, "kallsyms", OPTION_STRING, "FILE", "name kernel code from this copy of /proc/kallsyms",
	  FIELD(input.kallsyms) },
	{ 'k', "vmlinux", OPTION_STRING, "FILE", "name kernel code from this image",
	  FIELD(input.vmlinux) },
	{ 0 },
};

static void push_deinit(struct push *push)
{
	auto_database_close(&push->database);
	message_notes(&push->notes);
}

static u64 date_of(const char *path)
{
	struct stat file;

	if (strcmp(path, "-") != 0 && stat(path, &file) == 0)
		return (u64)MAX(file.st_mtime, 0);
	return (u64)time(NULL);
}

static struct error *upload_file(void *context, const char *path, const struct profile *profile)
{
	struct push *push = context;
	const u64 windows_before = push->totals.windows;

	message_notes(&push->notes);
	TRY(error_context(profile_upload(profile, date_of(path), &push->origin, push->database,
					 &push->totals),
			  "cannot push %s to %s", path, database_label(push->database)));
	if (push->totals.windows == windows_before)
		notes_add(&push->notes, error_new("%s has no samples", path));
	return NULL;
}

static void print_totals(const struct push *push, const struct pusher_totals *waiting)
{
	const struct upload_totals *totals = &push->totals;
	const u64 windows = totals->windows + waiting->sent_windows;
	const char *label = database_label(push->database);
	const u32 days = database_retention_days(push->database);

	if (!windows && days)
		fprintf(stderr, "[ sprof push: %s is ready, and keeps %u days ]\n", label, days);
	else if (!windows)
		fprintf(stderr, "[ sprof push: %s is ready, and keeps everything ]\n", label);
	else
		fprintf(stderr, "[ sprof push: Pushed %llu samples in %llu window%s to %s ]\n",
			totals->samples + waiting->sent_samples, windows, windows == 1 ? "" : "s",
			label);
	if (totals->repeated_windows)
		fprintf(stderr, "[ sprof push: Already there, and counted once: %llu of %llu ]\n",
			totals->repeated_windows, windows);
}

static struct error *push_files(struct push *push, const struct invocation *call)
{
	struct load_options load;

	TRY(input_load_options(&push->arguments->input, &load));
	load.source_lines = load.keep_timeline = true;
	load.notes = &push->notes;
	return load_each(call->operands, call->operand_count, &load, upload_file, push);
}

static struct error *check_usage(const struct invocation *call)
{
	const struct push_options *push = &((const struct arguments *)call->arguments)->push;

	if (!push->url)
		return error_new("name the database with --to " DATABASE_URL_FORM);
	for (size_t i = 0; i < call->operand_count; i++)
		if (database_is_url(call->operands[i]))
			return error_new("push takes files, and not the URL of a database");
	if (!call->operand_count && (push->host || push->labels.len))
		return error_new("--host and --label apply to files, and none is named");
	if (call->operand_count && push->folder)
		return error_new("--push-dir sends what waits there, and takes no files");
	return NULL;
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	const struct pusher_options folder = push_options_pusher(&arguments->push);
	CLEANUP(push_deinit) struct push push = { arguments };
	struct pusher_totals waiting = { 0 };
	struct error *error;

	TRY(error_usage(check_usage(call)));
	TRY(push_options_open(&arguments->push, &push.origin, &push.database));
	error = database_prepare(push.database, &arguments->setup);
	if (!error && !call->operand_count)
		error = pusher_send_waiting(push.database, &folder, &waiting);
	TRY(error_context(error, "cannot push to %s", database_label(push.database)));
	TRY(push_files(&push, call));
	message_notes(&push.notes);
	if (!arguments->is_quiet)
		print_totals(&push, &waiting);
	if (!waiting.dropped_windows)
		return NULL;
	return error_new("dropped %llu of the waiting windows, with %llu samples",
			 waiting.dropped_windows, waiting.dropped_samples);
}

static const struct option_group groups[] = {
	{ "Pushing", options },
	{ NULL, push_option_specs, FIELD(push) },
	{ "Settings of the database", setup_options },
	{ "Names", name_options },
	{ NULL, input_binary_options, FIELD(input) },
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof push --to clickhouse://db1/profiles --label version=2.1 perf.data",
	  "upload a recording, with a label" },
	{ "sprof push --to clickhouses://sprof@db1/profiles /var/lib/sprof",
	  "upload a folder over TLS; what is there already counts once" },
	{ "sprof push --to clickhouse://db1/profiles --retention 30d",
	  "create the tables, and keep a month" },
	{ 0 },
};

const struct command command_push = {
	.name = "push",
	.summary = "upload recordings to a ClickHouse database",
	.operands = "[FILE...]",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments),
	.run = run,
};
