#include "cli/command.h"
#include "cli/list/entries.h"
#include "cli/message.h"
#include "cli/options/record/served_options.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/base/parse.h>
#include <sprof/collect/open.h>
#include <sprof/event/catalog.h>
#include <sprof/probe/probes.h>

#include <fnmatch.h>

struct arguments {
	struct entry_style style;
	const char *pmu;
	const char *output;
	bool explains; /* why an event is left out */
	bool negates_served; /* see served_options.h */
};

#define FIELD(name) offsetof(struct arguments, name)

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
static bool cpu_has(const char *name, bool explains, struct notes *notes)
{
	CLEANUP(event_list_deinit) struct event_list list = { 0 };

	notes_add(notes, event_list_parse(&list, name));
	vec_for_each(event, &list.events) {
		AUTO(error_destroy) struct error *error = event_negotiate(event, false, NULL);

		if (!error)
			return true;
		if (explains)
			notes_add(notes, TAKE(error));
		else if (!event_is_unsupported(error))
			notes_add(notes,
				  error_remedy(error_new("this user may open no hardware event"),
					       "sprof doctor says why"));
	}
	return false;
}

static bool is_of_pmu(const struct catalog_entry *entry, const char *pmu)
{
	return !pmu || event_name_is_of_pmu(entry->name, pmu) ||
	       (entry->pmu && strcmp(entry->pmu, pmu) == 0);
}

static void list_kind(const struct invocation *call, enum event_kind kind,
		      struct entry_writer *writer, struct notes *notes)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(event_catalog_deinit) struct event_catalog catalog = { 0 };
	bool depends_on_cpu = kind == EVENT_HARDWARE || kind == EVENT_CACHE;

	notes_add(notes, event_catalog_add(&catalog, NULL, kind));
	vec_for_each(entry, &catalog.entries)
		if (is_wanted(call->operands, kind, entry) && is_of_pmu(entry, arguments->pmu) &&
		    (!depends_on_cpu || cpu_has(entry->name, arguments->explains, notes)))
			entry_write(writer, entry, kinds[kind].label);
}

static struct error *check_kind(const char *word)
{
	if (strcmp(word, "sdt") == 0)
		return error_remedy(
			error_new("sprof keeps no cache of the USDT markers of binaries"),
			"list those of one: sprof list usdt:FILE");
	if (strcmp(word, "metric") == 0 || strcmp(word, "metrics") == 0 ||
	    string_starts_with(word, "metricgroup") || strcmp(word, "pfm") == 0)
		return error_remedy(
			error_new(
				"sprof has no tables of the events and formulas of each CPU model"),
			"see the events that the kernel names: sprof list pmu");
	return NULL;
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	CLEANUP(event_catalog_deinit) struct event_catalog probes = { 0 };
	struct entry_writer writer = { &arguments->style, &file.out };

	served_options_warn(arguments->negates_served);
	for (const char *const *word = call->operands; *word; word++) {
		TRY(check_kind(*word));
		if (!probes_can_list(*word))
			continue;
		TRY(overwrite_check(arguments->output, *word));
		TRY(probes_list(*word, &probes));
	}
	TRY(output_file_open(&file, arguments->output, OUTPUT_PAGED));
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		if (may_want_kind(call->operands, kind))
			list_kind(call, kind, &writer, &notes);
	vec_for_each(entry, &probes.entries)
		entry_write(&writer, entry, "Probe");
	entry_writer_finish(&writer);
	TRY(output_file_close(&file));
	message_notes(&notes);
	return writer.count ? NULL : error_new("this machine has no such event on offer");
}

static const struct option_spec choice_options[] = {
	{ 0, "unit", OPTION_STRING, "PMU", "list only the events of this PMU", FIELD(pmu) },
	{ 0, "cputype", OPTION_STRING, "TYPE",
	  "likewise for a type of core of a hybrid CPU, such as atom", FIELD(pmu) },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ 'd', "desc", OPTION_FLAG, NULL, "say what each hardware, software and tool event counts",
	  FIELD(style.describes) },
	{ 'v', "long-desc", OPTION_FLAG, NULL, "the same as --desc", FIELD(style.describes) },
	{ 0, "details", OPTION_FLAG, NULL, "show the PMU and the terms that each name stands for",
	  FIELD(style.shows_encoding) },
	{ 0, "raw-dump", OPTION_FLAG, NULL, "print only the names, one on each line",
	  FIELD(style.names_only) },
	{ 'j', "json", OPTION_FLAG, NULL, "print a JSON array, with descriptions and details",
	  FIELD(style.json) },
	{ 0, "debug", OPTION_FLAG, NULL,
	  "say why each hardware or cache event that is missing was left out", FIELD(explains) },
	{ 'o', "output", OPTION_STRING, "FILE", "write to this file", FIELD(output) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Events", choice_options },
	{ "Output", output_options },
	{ "Always so, and accepted as in perf", list_served_options, FIELD(negates_served) },
	{ 0 },
};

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
	.operands = "[hw|sw|tool|cache|pmu|tracepoint|PATTERN|PROBE|FILE]...",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments),
	.run = run,
};
