#include <sprof/base/parse.h>
#include <sprof/render/script_fields.h>

#include <linux/perf_event.h>

#define NO_AUX_TRACES "it comes from AUX traces, such as Intel PT's, which sprof does not decode"
#define NO_GUESTS "sprof does not look into virtual machines"

/* perf's fields that sprof lacks. */
static const struct {
	const char *name, *reason, *alternative;
} absent[] = {
	{ "flags", NO_AUX_TRACES, "brstack shows the type of each sampled branch" },
	{ "callindent", NO_AUX_TRACES, "record with -g for the stack of each sample" },
	{ "synth", NO_AUX_TRACES, "use perf script for that recording" },
	{ "ipc", NO_AUX_TRACES, "brstackinsn shows the instructions per cycle between branches" },
	{ "metric", "script computes no metrics",
	  "sprof stat prints them, and sprof report --group shows events side by side" },
	{ "brcntr", "sprof skips the counters of branches", "brstack shows their cycles" },
	{ "machine_pid", NO_GUESTS, "record inside the guest" },
	{ "vcpu", NO_GUESTS, "record inside the guest" },
};

char *script_field_name(u64 fields)
{
	const char *choice = SCRIPT_FIELD_CHOICES;

	for (int i = __builtin_ctzll(fields); i; i--)
		choice += strcspn(choice, " ") + 1;
	return string_copy_n(choice, strcspn(choice, " "));
}

static u64 field_named(const char *name)
{
	const char *choice = SCRIPT_FIELD_CHOICES;

	for (u64 field = 1; *choice; field <<= 1) {
		size_t length = strcspn(choice, " ");

		if (length == strlen(name) && strncmp(choice, name, length) == 0)
			return field;
		choice += length + (choice[length] == ' ');
	}
	return 0;
}

/* A field that is never printed may still be dropped. */
static struct error *check_absent(const char *name, bool is_dropped)
{
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++) {
		if (strcmp(name, absent[i].name) != 0)
			continue;
		return is_dropped ? NULL :
				    error_remedy(error_new("perf's field %s is not supported: %s",
							   name, absent[i].reason),
						 "%s", absent[i].alternative);
	}
	return error_remedy(error_new("unknown field '%s'", name), "the fields are: %s",
			    SCRIPT_FIELD_CHOICES);
}

static struct error *parse_choice(struct field_choice *choice, const char *text)
{
	AUTO_FREE char *copy = string_copy(text);
	bool replaces = text[0] != '+' && text[0] != '-';

	if (replaces)
		*choice = (struct field_choice){ .replaces_defaults = true };
	for (char *rest = copy; rest;) {
		const char *word = strsep(&rest, ",");
		bool has_sign = word[0] == '+' || word[0] == '-';
		u64 field = field_named(word + has_sign);

		if (!field)
			TRY(check_absent(word + has_sign, word[0] == '-'));
		if (has_sign == replaces)
			return error_new("either all fields have a + or -, or none has");
		choice->added = word[0] == '-' ? choice->added & ~field : choice->added | field;
		choice->removed = word[0] == '-' ? choice->removed | field :
						   choice->removed & ~field;
	}
	return NULL;
}

static struct error *parse_typed(struct script_fields *fields, const char *text)
{
	static const char *const prefixes[SCRIPT_EVENT_TYPES] = {
		[PERF_TYPE_HARDWARE] = "hw:",	   [PERF_TYPE_SOFTWARE] = "sw:",
		[PERF_TYPE_TRACEPOINT] = "trace:", [PERF_TYPE_HW_CACHE] = "cache:",
		[PERF_TYPE_RAW] = "raw:",	   [PERF_TYPE_BREAKPOINT] = "break:",
	};
	const char *list = strchr(text, ':') + 1;

	fields->differ_by_type = true;
	for (size_t type = 0; type < SCRIPT_EVENT_TYPES; type++) {
		if (!string_starts_with(text, prefixes[type]))
			continue;
		if (*list)
			return parse_choice(&fields->of_type[type], list);
		/* As in perf, no fields leave the samples out. */
		fields->of_type[type] = (struct field_choice){ .replaces_defaults = true };
		return NULL;
	}
	return error_remedy(error_new("unknown type of event '%.*s'", (int)(list - 1 - text), text),
			    "the types are: hw sw trace cache raw break");
}

struct error *script_fields_parse(struct script_fields *fields, const char *text)
{
	if (strchr(text, ':'))
		return parse_typed(fields, text);
	for (size_t type = 0; type < SCRIPT_EVENT_TYPES; type++)
		TRY(parse_choice(&fields->of_type[type], text));
	return parse_choice(&fields->of_others, text);
}

u64 script_fields_named(const struct script_fields *fields)
{
	u64 named = fields->of_others.added;

	for (size_t type = 0; type < SCRIPT_EVENT_TYPES; type++)
		named |= fields->of_type[type].added;
	return named;
}
