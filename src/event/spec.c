#include "modifiers.h"
#include "pmu.h"
#include "traps/breakpoint.h"

#include <sprof/base/parse.h>
#include <sprof/event/tracepoint.h>

/* The state of one event_list_parse(). */
struct parser {
	struct event_list *list;
	pmu_vec pmus;
	VEC(const struct pmu *) core_types; /* empty unless there are several */
	const struct pmu *core; /* the type that hardware events are being added for, or NULL */
	bool used_core;
};

/* One event as it was written: HEAD[/TERMS/][:MODIFIERS]. */
struct phrase {
	const char *text;
	const char *head;
	const char *terms; /* NULL without slashes */
	const char *modifiers;
	const char *group_modifiers;
};

const char *const event_tool_names[TOOL_COUNT] = {
	[TOOL_DURATION] = "duration_time",
	[TOOL_USER_TIME] = "user_time",
	[TOOL_SYSTEM_TIME] = "system_time",
};

static void parser_init(struct parser *parser, struct event_list *list)
{
	*parser = (struct parser){ .list = list };
	pmus_read(list->sysfs, &parser->pmus);
	vec_for_each(pmu, &parser->pmus)
		if (pmu->is_core && pmu->cpus.len)
			vec_push(&parser->core_types, pmu);
	if (parser->core_types.len == 1)
		parser->core_types.len = 0;
}

static void parser_deinit(struct parser *parser)
{
	pmus_deinit(&parser->pmus);
	vec_deinit(&parser->core_types);
}

struct event_spec *event_list_add(struct event_list *list, char *name)
{
	vec_push(&list->events, (struct event_spec){ .attr.size = sizeof(struct perf_event_attr),
						     .name = name,
						     .leader = (u32)list->events.len,
						     .scale = 1 });
	return &vec_last(&list->events);
}

static struct error *finish_event(const struct phrase *phrase, const struct pmu *pmu,
				  struct event_spec *event)
{
	AUTO_FREE char *modifiers =
		string_format("%s%s", phrase->modifiers, phrase->group_modifiers);

	if (phrase->terms)
		TRY(pmu_apply_terms(pmu, phrase->terms, event));
	return modifiers_apply(modifiers, event);
}

/* The name of an event that one phrase gives for each of several PMUs. */
static char *name_on_pmu(const struct pmu *pmu, const char *head, const struct phrase *phrase)
{
	const char *terms = phrase->terms ? phrase->terms : "";

	return string_format("%s/%s%s%s/%s", pmu->name, head, *head && *terms ? "," : "", terms,
			     phrase->modifiers);
}

/* For a generic event, or a raw one. */
static struct error *add_generic(struct parser *parser, const struct phrase *phrase,
				 const struct generic_event *generic)
{
	const struct pmu *core = generic->type == PERF_TYPE_SOFTWARE ? NULL : parser->core;
	struct event_spec *event =
		event_list_add(parser->list, core ? name_on_pmu(core, phrase->head, phrase) :
						    string_copy(phrase->text));

	event->attr.type = generic->type;
	event->attr.config = generic->config;
	parser->used_core |= !!core;
	if (core && generic->type == PERF_TYPE_RAW)
		pmu_claim(core, event);
	else if (core)
		TRY(pmu_set_generic(core, generic, event));
	TRY(finish_event(phrase, NULL, event));
	if (core)
		pmu_find_generic_twin(core, event);
	return NULL;
}

static struct error *add_tracepoints(struct parser *parser, const struct phrase *phrase)
{
	CLEANUP(tracepoint_list_deinit) struct tracepoint_list matches = { 0 };
	AUTO_FREE char *copy = string_copy(phrase->head);
	char *name = copy;
	const char *system = strsep(&name, ":");

	TRY(tracepoints_find(parser->list->sysfs, system, name, &matches));
	if (!matches.found.len)
		return error_remedy(error_new("this kernel has no such tracepoint"),
				    "see those that it has: sprof list tracepoint");
	vec_for_each(match, &matches.found) {
		struct event_spec *event = event_list_add(parser->list, TAKE(match->name));

		event->attr.type = PERF_TYPE_TRACEPOINT;
		event->attr.config = match->id;
		TRY(finish_event(phrase, NULL, event));
	}
	return NULL;
}

static bool add_tool(struct parser *parser, const struct phrase *phrase)
{
	for (enum event_tool tool = TOOL_DURATION; tool < TOOL_COUNT; tool++) {
		struct event_spec *event;

		if (strcmp(phrase->head, event_tool_names[tool]) != 0)
			continue;
		event = event_list_add(parser->list, string_copy(phrase->text));
		event->attr.type = PERF_TYPE_SOFTWARE;
		event->attr.config = PERF_COUNT_SW_DUMMY;
		event->unit = string_copy("ns");
		event->tool = tool;
		return true;
	}
	return false;
}

static bool names_pmu(const struct phrase *phrase, const struct pmu *pmu)
{
	return phrase->terms && pmu_matches(pmu, phrase->head);
}

/* For "pmu/terms/", and for an alias without its PMU. */
static struct error *add_from_pmus(struct parser *parser, const struct phrase *phrase)
{
	AUTO_VEC VEC(const struct pmu *) matches = { 0 };

	vec_for_each(pmu, &parser->pmus)
		if (names_pmu(phrase, pmu) || pmu_has_alias(pmu, phrase->head))
			vec_push(&matches, pmu);
	if (!matches.len)
		return error_remedy(error_new("this machine has no such %s",
					      phrase->terms ? "PMU" : "event"),
				    "see what it has: sprof list");
	vec_for_each(match, &matches) {
		const char *alias = names_pmu(phrase, *match) ? "" : phrase->head;
		struct event_spec *event = event_list_add(
			parser->list, matches.len > 1 ? name_on_pmu(*match, alias, phrase) :
							string_copy(phrase->text));

		pmu_claim(*match, event);
		TRY(pmu_apply_terms(*match, alias, event));
		TRY(finish_event(phrase, *match, event));
		pmu_find_generic_twin(*match, event);
	}
	return NULL;
}

static bool find_generic_or_raw(const char *name, struct generic_event *generic)
{
	if (generic_event_find(name, generic))
		return true;
	*generic = (struct generic_event){ PERF_TYPE_RAW };
	return pmu_parse_raw(name, &generic->config);
}

/* Cuts @text into the parts of @phrase. */
static struct error *split_phrase(char *text, struct phrase *phrase)
{
	struct generic_event generic;
	char *rest = text, *colon;

	phrase->head = strsep(&rest, "/");
	if (!*phrase->head)
		return error_new("its name is missing");
	if (rest) {
		phrase->terms = strsep(&rest, "/");
		if (!rest)
			return error_new("its closing / is missing");
		phrase->modifiers = rest + (*rest == ':');
		return NULL;
	}
	phrase->modifiers = "";
	colon = strrchr(text, ':');
	if (!colon)
		return NULL;
	*colon = '\0';
	if (strchr(text, ':') || modifiers_recognise(colon + 1) ||
	    find_generic_or_raw(text, &generic))
		phrase->modifiers = colon + 1;
	else
		*colon = ':';
	return NULL;
}

static struct error *parse_probe(struct event_list *list, const char *text,
				 const char *group_modifiers)
{
	size_t first = list->events.len;

	if (!list->add_probe)
		return error_new("a probe cannot be used here");
	TRY(list->add_probe(list, text));
	for (size_t i = first; i < list->events.len && *group_modifiers; i++)
		TRY(modifiers_apply(group_modifiers, &list->events.data[i]));
	return NULL;
}

static struct error *parse_event(struct parser *parser, const char *text,
				 const char *group_modifiers)
{
	struct phrase phrase = { .text = text, .group_modifiers = group_modifiers };
	AUTO_FREE char *copy = string_copy(text);
	struct generic_event generic;

	if (probe_kind_of(text) != PROBE_NONE)
		return parse_probe(parser->list, text, group_modifiers);
	if (string_starts_with(text, BREAKPOINT_PREFIX))
		return breakpoint_parse(text, group_modifiers,
					event_list_add(parser->list, string_copy(text)));
	TRY(split_phrase(copy, &phrase));
	if (find_generic_or_raw(phrase.head, &generic))
		return add_generic(parser, &phrase, &generic);
	if (strchr(phrase.head, ':'))
		return add_tracepoints(parser, &phrase);
	return add_tool(parser, &phrase) ? NULL : add_from_pmus(parser, &phrase);
}

/* The length of the start of @item in which a slash begins no terms. */
static size_t plain_length(const char *item)
{
	if (probe_kind_of(item) != PROBE_NONE)
		return probe_text_length(item);
	return string_starts_with(item, BREAKPOINT_PREFIX) ? breakpoint_head_length(item) : 0;
}

/* Like strsep() at commas, but not at those between slashes or braces. It trims spaces. */
static char *next_item(char **rest)
{
	bool in_terms = false, in_group = false;
	char *item = *rest, *end;

	if (!item)
		return NULL;
	item += strspn(item, " ");
	for (end = item + plain_length(item); *end && (*end != ',' || in_terms || in_group);
	     end++) {
		in_terms ^= *end == '/' && !in_group;
		in_group = *end == '{' || (in_group && *end != '}');
	}
	*rest = *end ? end + 1 : NULL;
	while (end > item && end[-1] == ' ')
		end--;
	*end = '\0';
	return item;
}

/* The kernel schedules a group as one, so its events share their CPUs and their leader's claims. */
static void join_group(struct event_list *list, size_t first)
{
	const u32_vec *cpus = NULL;

	for (size_t i = first; i < list->events.len && !cpus; i++)
		if (list->events.data[i].cpus.len)
			cpus = &list->events.data[i].cpus;
	for (size_t i = first; i < list->events.len; i++) {
		struct event_spec *event = &list->events.data[i];

		event->leader = (u32)first;
		if (cpus && !event->cpus.len)
			vec_append(&event->cpus, cpus->data, cpus->len);
		if (i != first)
			event->attr.pinned = event->attr.exclusive = 0;
	}
}

/* @text is [NAME]{EVENT,...}[:MODIFIERS]. */
static struct error *parse_group(struct parser *parser, const char *text)
{
	AUTO_FREE char *copy = string_copy(strchr(text, '{') + 1);
	size_t first = parser->list->events.len;
	char *modifiers = copy;
	char *members = strsep(&modifiers, "}");

	if (strchr(members, '{'))
		return error_new("a group cannot hold another");
	if (!modifiers)
		return error_new("its closing } is missing");
	modifiers += *modifiers == ':';
	for (const char *member; (member = next_item(&members));)
		TRY(error_context(parse_event(parser, member, modifiers), "'%s'", member));
	join_group(parser->list, first);
	return NULL;
}

/* Parses an event or a group, and again for each further type of core if it depends on that. */
static struct error *parse_item(struct parser *parser, const char *text)
{
	bool is_group = strchr(text, '{') && probe_kind_of(text) == PROBE_NONE;
	size_t type = 0;

	parser->used_core = false;
	do {
		parser->core = parser->core_types.len ? parser->core_types.data[type] : NULL;
		TRY(is_group ? parse_group(parser, text) : parse_event(parser, text, ""));
	} while (parser->used_core && ++type < parser->core_types.len);
	return NULL;
}

static void truncate_list(struct event_list *list, size_t length)
{
	while (list->events.len > length)
		event_list_remove(list, list->events.len - 1);
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	CLEANUP(parser_deinit) struct parser parser;
	AUTO_FREE char *copy = string_copy(text);
	size_t first = list->events.len;
	char *rest = copy;

	parser_init(&parser, list);
	for (const char *item; (item = next_item(&rest));) {
		struct error *error = parse_item(&parser, item);

		if (error) {
			truncate_list(list, first);
			return error_context(error, "event '%s'", item);
		}
	}
	list->last_parsed = first;
	return NULL;
}

void event_list_add_default(struct event_list *list)
{
	size_t first = list->events.len;
	AUTO(error_destroy) struct error *error = event_list_parse(list, "cycles");

	/* Only a PMU that describes its own cycles wrongly gets here. */
	if (error)
		event_list_add(list, string_copy("cycles"));
	for (size_t i = first; i < list->events.len; i++) {
		struct event_spec *event = &list->events.data[i];

		event->is_default = event->wants_best_precision = true;
		event->attr.precise_ip = EVENT_BEST_PRECISION;
	}
}

struct error *event_list_set_filter(struct event_list *list, const char *filter)
{
	bool follows_tracepoints = list->last_parsed < list->events.len;

	for (size_t i = list->last_parsed; i < list->events.len; i++)
		follows_tracepoints &= list->events.data[i].attr.type == PERF_TYPE_TRACEPOINT;
	if (!follows_tracepoints)
		return error_remedy(error_new("a filter must follow an -e with only tracepoints"),
				    "for example: -e sched:sched_switch --filter 'prev_pid != 0'");
	for (size_t i = list->last_parsed; i < list->events.len; i++) {
		struct event_spec *event = &list->events.data[i];
		AUTO_FREE char *earlier = event->filter;

		event->filter = earlier ? string_format("(%s) && (%s)", earlier, filter) :
					  string_copy(filter);
	}
	return NULL;
}

void event_list_make_one_group(struct event_list *list)
{
	vec_for_each(event, &list->events)
		event->leader = 0;
}

void event_list_remove(struct event_list *list, size_t index)
{
	struct event_spec *event = &list->events.data[index];

	free(event->name);
	free(event->filter);
	free(event->unit);
	probe_destroy(event->probe);
	vec_deinit(&event->cpus);
	list->events.len--;
	memmove(event, event + 1, (list->events.len - index) * sizeof(*event));
	for (size_t i = index; i < list->events.len; i++)
		list->events.data[i].leader -= list->events.data[i].leader > index;
}

void event_list_deinit(struct event_list *list)
{
	truncate_list(list, 0);
	vec_deinit(&list->events);
}
