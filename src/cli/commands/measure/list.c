#include "cli/command.h"
#include "cli/message.h"
#include "cli/output_file.h"

#include <sprof/base/escape.h>
#include <sprof/collect/open.h>
#include <sprof/event/catalog.h>
#include <sprof/probe/probes.h>

#include <fnmatch.h>

#define NAME_WIDTH 50

struct arguments {
	bool names_only;
};

static const struct kind {
	const char *word;
	const char *long_word;
	const char *label;
} kinds[EVENT_KINDS] = {
	[EVENT_HARDWARE] = { "hw", "hardware", "Hardware event" },
	[EVENT_SOFTWARE] = { "sw", "software", "Software event" },
	[EVENT_TOOL] = { "tool", "tool", "Tool event" },
	[EVENT_CACHE] = { "cache", "hwcache", "Hardware cache event" },
	[EVENT_PMU] = { "pmu", "pmu", "Kernel PMU event" },
	[EVENT_TRACEPOINT] = { "tracepoint", "tracepoint", "Tracepoint event" },
};

static bool names_kind(const char *word, enum event_kind kind)
{
	return strcmp(word, kinds[kind].word) == 0 || strcmp(word, kinds[kind].long_word) == 0;
}

static bool names_any_kind(const char *word)
{
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		if (names_kind(word, kind))
			return true;
	return false;
}

/* A word that is no glob matches anywhere in a name. */
static bool matches(const char *word, const char *name)
{
	if (!name || names_any_kind(word))
		return false;
	return strpbrk(word, "*?[") ? fnmatch(word, name, 0) == 0 : !!strcasestr(name, word);
}

static bool is_wanted(const char *const *words, enum event_kind kind,
		      const struct catalog_entry *entry)
{
	for (const char *const *word = words; *word; word++)
		if (names_kind(*word, kind) || matches(*word, entry->name) ||
		    matches(*word, entry->synonym))
			return true;
	return !*words;
}

static bool may_want_kind(const char *const *words, enum event_kind kind)
{
	for (const char *const *word = words; *word; word++)
		if (names_kind(*word, kind) || (!names_any_kind(*word) && !probes_can_list(*word)))
			return true;
	return !*words;
}

/* Whether some type of core counts @name. A refusal that leaves this unknown becomes a note. */
static bool cpu_has(const char *name, struct notes *notes)
{
	CLEANUP(event_list_deinit) struct event_list list = { 0 };

	notes_add(notes, event_list_parse(&list, name));
	vec_for_each(event, &list.events) {
		AUTO(error_destroy) struct error *error = event_negotiate(event, false, NULL);

		if (!error)
			return true;
		if (!event_is_unsupported(error))
			notes_add(notes,
				  error_remedy(error_new("this user may open no hardware event"),
					       "sprof doctor says why"));
	}
	return false;
}

static void write_entry(struct output *out, const struct catalog_entry *entry, const char *label)
{
	AUTO_FREE char *names = entry->synonym ?
					string_format("%s OR %s", entry->name, entry->synonym) :
					string_copy(entry->name);

	output_string(out, "  ");
	escape_text(out, names);
	output_repeat(out, ' ', NAME_WIDTH - (s64)strlen(names));
	output_format(out, " [%s]\n", label);
}

static void write_event(const struct arguments *arguments, const struct catalog_entry *entry,
			const char *label, struct output *out)
{
	if (!arguments->names_only) {
		write_entry(out, entry, label);
		return;
	}
	escape_text(out, entry->name);
	output_char(out, '\n');
}

/* Returns how many events it listed. */
static size_t list_kind(const struct invocation *call, enum event_kind kind, struct output *out,
			struct notes *notes)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(event_catalog_deinit) struct event_catalog catalog = { 0 };
	bool depends_on_cpu = kind == EVENT_HARDWARE || kind == EVENT_CACHE;
	size_t count = 0;

	notes_add(notes, event_catalog_add(&catalog, NULL, kind));
	vec_for_each(entry, &catalog.entries) {
		if (!is_wanted(call->operands, kind, entry) ||
		    (depends_on_cpu && !cpu_has(entry->name, notes)))
			continue;
		count++;
		write_event(arguments, entry, kinds[kind].label, out);
	}
	return count;
}

static struct error *run(struct invocation *call)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	CLEANUP(event_catalog_deinit) struct event_catalog probes = { 0 };
	size_t count = 0;

	for (const char *const *word = call->operands; *word; word++)
		if (probes_can_list(*word))
			TRY(probes_list(*word, &probes));
	TRY(output_file_open(&file, NULL, OUTPUT_PAGED));
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		if (may_want_kind(call->operands, kind))
			count += list_kind(call, kind, &file.out, &notes);
	vec_for_each(entry, &probes.entries)
		write_event(call->arguments, entry, "Probe", &file.out);
	TRY(output_file_close(&file));
	message_notes(&notes);
	return count || probes.entries.len ? NULL :
					     error_new("this machine has no such event on offer");
}

static const struct option_spec options[] = {
	{ 0, "raw-dump", OPTION_FLAG, NULL, "print only the names, one on each line",
	  offsetof(struct arguments, names_only) },
	{ 0 },
};

static const struct option_group groups[] = { { "Output", options }, { 0 } };

static const struct example examples[] = {
	{ "sprof list", "list every event of this machine" },
	{ "sprof list hw cache", "list what the CPU can count" },
	{ "sprof list 'sched:*'", "list the scheduler's tracepoints" },
	{ "sprof list ./server", "list the USDT markers and the functions of a program" },
	{ 0 },
};

const struct command command_list = {
	.name = "list",
	.summary = "list the events that this machine has",
	.operands = "[hw|sw|cache|pmu|tracepoint|PATTERN|PROBE|FILE]...",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments),
	.run = run,
};
