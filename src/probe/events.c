/* From the text of a probe to its events, or to a listing. */
#include <sprof/probe/probes.h>

#include "points.h"

#include <sprof/base/file.h>

#include <sys/stat.h>

/* The kernel takes tens of milliseconds to remove each event, and some to remove each site. */
#define MOST_EVENTS 256
#define MOST_SITES 4096

/* The text of a probe, and what it matches. */
struct search {
	enum probe_kind kind;
	char *file; /* as it was written; NULL in the kernel */
	char *pattern;
	struct points points;
	point_vec matches;
	bool is_glob;
};

static void search_deinit(struct search *search)
{
	free(search->file);
	free(search->pattern);
	points_deinit(&search->points);
	vec_deinit(&search->matches);
}

static struct error *find_pmu(enum probe_kind kind, u32 *type)
{
	bool in_kernel = probe_kind_is_kernel(kind);
	const char *name = in_kernel ? "kprobe" : "uprobe";
	s64 found = file_read_integer(-1, "/sys/bus/event_source/devices/%s/type", name);

	*type = (u32)found;
	if (found >= 0)
		return NULL;
	return error_remedy(error_new("this kernel has no %ss", name),
			    "use a kernel that was built with CONFIG_%s_EVENTS",
			    in_kernel ? "KPROBE" : "UPROBE");
}

struct error *probe_event_add(struct event_list *list, enum probe_kind kind, char *name)
{
	struct event_spec *event = event_list_add(list, name);

	event->probe = NEW(struct probe);
	event->probe->kind = kind;
	event->has_privilege_levels = true;
	return find_pmu(kind, &event->attr.type);
}

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* A path may hold colons, as a name may. It ends at the first colon that follows a file's name. */
static size_t path_length(const char *text)
{
	for (const char *end = strchrnul(text, ':');; end = strchrnul(end + 1, ':')) {
		AUTO_FREE char *path = string_copy_n(text, (size_t)(end - text));

		if (is_file(path))
			return strlen(path);
		if (!*end)
			return strcspn(text, ":");
	}
}

/* @text follows the kind. Where it gives no name, the pattern is @fallback. */
static struct error *search_file(struct search *search, const char *text, const char *fallback)
{
	size_t length = path_length(text);
	const char *name = text[length] && text[length + 1] ? text + length + 1 : fallback;
	AUTO_FREE char *path = NULL;

	if (!length || !name)
		return error_new("write it as %s:PATH:%s", probe_kind_name(search->kind),
				 search->kind == PROBE_MARKER ? "PROVIDER:NAME" : "FUNCTION");
	search->file = string_copy_n(text, length);
	search->pattern = string_format(
		"%s%s", search->kind == PROBE_MARKER && !strchr(name, ':') ? "*:" : "", name);
	path = program_find(search->file);
	if (!path)
		return error_remedy(error_new("no program or library is called %s", search->file),
				    "give its path");
	return points_read_file(&search->points, path, search->kind);
}

static struct error *search_kernel(struct search *search, const char *text, const char *fallback)
{
	if (!*text && !fallback)
		return error_new("write it as %s:FUNCTION", probe_kind_name(search->kind));
	search->pattern = string_copy(*text ? text : fallback);
	TRY(find_pmu(search->kind, &(u32){ 0 }));
	return points_read_kernel(&search->points, strpbrk(search->pattern, GLOB_CHARACTERS));
}

static struct error *search_run(struct search *search, const char *text, const char *fallback)
{
	search->kind = probe_kind_of(text);
	text = strchr(text, ':') + 1;
	TRY(probe_kind_is_kernel(search->kind) ? search_kernel(search, text, fallback) :
						 search_file(search, text, fallback));
	search->is_glob = points_match(&search->points, search->pattern, &search->matches);
	return NULL;
}

static char *full_name(const struct search *search, const char *name)
{
	return string_format("%s:%s%s%s", probe_kind_name(search->kind), search->file ?: "",
			     search->file ? ":" : "", name);
}

static struct error *explain_no_match(const struct search *search)
{
	const char *what = search->kind == PROBE_MARKER ? "marker" : "function";
	const char *where = search->file ?: "the kernel";
	AUTO_FREE char *nearest = points_nearest(&search->points, search->pattern);
	AUTO_FREE char *all = full_name(search, "*");

	if (!nearest)
		return error_remedy(
			error_new("%s has no %ss that can be probed", where, what),
			search->kind == PROBE_MARKER ?
				"use a build that was made with <sys/sdt.h>" :
				"use a build that is not stripped, or install its debug symbols");
	return error_remedy(
		error_new("%s has no such %s%s", where, what,
			  search->kind == PROBE_MARKER ? "" :
							 ", unless it was inlined or stripped"),
		"the nearest names are: %s\nsee them all: sprof list '%s'", nearest, all);
}

static struct error *check_matches(const struct search *search)
{
	bool is_return = probe_kind_is_return(search->kind);

	if (!search->matches.len)
		return explain_no_match(search);
	if (search->matches.len > MOST_SITES)
		return error_new("it matches %zu places, and the limit is %u", search->matches.len,
				 MOST_SITES);
	if (is_return && search->points.is_go)
		return error_remedy(
			error_new(
				"a return probe would crash a Go program, which moves its stacks"),
			"probe the function's entry, with uprobe:");
	vec_for_each(match, &search->matches) {
		if ((*match)->flags & POINT_IS_RESOLVER)
			return error_remedy(
				error_new(
					"it is an indirect function, which only chooses among others"),
				"probe those, which its debug symbols name: 'uprobe:%s:*%s*'",
				search->file, search->pattern);
		if (is_return && !search->is_glob && (*match)->flags & POINT_HAS_NO_CALLER)
			return error_new("no call leads there, so it has no return to probe");
	}
	return NULL;
}

static struct error *add_events(struct event_list *list, const char *text, bool splits_globs)
{
	CLEANUP(search_deinit) struct search search = { 0 };
	size_t first = list->events.len;
	const char *last = NULL;

	TRY(search_run(&search, text, NULL));
	TRY(check_matches(&search));
	splits_globs = search.is_glob && (splits_globs || probe_kind_is_return(search.kind));
	vec_for_each(match, &search.matches) {
		const struct point *point = *match;

		if (probe_kind_is_return(search.kind) && point->flags & POINT_HAS_NO_CALLER)
			continue;
		if (!last || (splits_globs && strcmp(last, point->name) != 0))
			TRY(probe_event_add(list, search.kind,
					    splits_globs ? full_name(&search, point->name) :
							   string_copy(text)));
		last = point->name;
		probe_add_site(vec_last(&list->events).probe,
			       point->kernel_place ?: search.points.path,
			       point->kernel_place ? 0 : point->offset, point->semaphore);
	}
	if (list->events.len - first > MOST_EVENTS)
		return error_new("it matches %zu names, and the limit is %u",
				 list->events.len - first, MOST_EVENTS);
	return last ? NULL : explain_no_match(&search);
}

struct error *probes_add_each(struct event_list *list, const char *text)
{
	return add_events(list, text, true);
}

struct error *probes_add_merged(struct event_list *list, const char *text)
{
	return add_events(list, text, false);
}

bool probes_can_list(const char *text)
{
	return probe_kind_of(text) != PROBE_NONE || (strchr(text, '/') && is_file(text));
}

static struct error *list_matches(const char *text, bool may_be_none, struct event_catalog *catalog)
{
	CLEANUP(search_deinit) struct search search = { 0 };
	const char *last = NULL;

	TRY(search_run(&search, text, "*"));
	vec_for_each(match, &search.matches) {
		if (!last || strcmp(last, (*match)->name) != 0)
			vec_push(&catalog->entries,
				 (struct catalog_entry){ full_name(&search, (*match)->name) });
		last = (*match)->name;
	}
	return last || may_be_none ? NULL : explain_no_match(&search);
}

struct error *probes_list(const char *text, struct event_catalog *catalog)
{
	AUTO_FREE char *markers = string_format("%s:%s", probe_kind_name(PROBE_MARKER), text);
	AUTO_FREE char *functions = string_format("%s:%s", probe_kind_name(PROBE_USER), text);
	size_t known = catalog->entries.len;

	if (probe_kind_of(text) != PROBE_NONE)
		return list_matches(text, false, catalog);
	TRY(list_matches(markers, true, catalog));
	return list_matches(functions, catalog->entries.len > known, catalog);
}
