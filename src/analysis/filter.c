#include "time_range.h"

#include <sprof/analysis/filter.h>
#include <sprof/base/escape.h>
#include <sprof/base/file.h>
#include <sprof/base/limits.h>
#include <sprof/base/parse.h>
#include <sprof/base/pattern.h>
#include <sprof/symbol/demangle.h>

#define LIST_FILE_LIMIT (64 * MIB)
/* The kernel's PID_MAX_LIMIT. */
#define MAX_PID (4U * 1024 * 1024)

/* What is known of a thread, a function or a location. Each is tested once. */
enum verdict {
	TESTED = 1 << 0,
	TAKEN = 1 << 1,
	FOCUSED = 1 << 2,
	IGNORED = 1 << 3,
};

struct name_list {
	bool is_set;
	struct strpool names;
};

struct matcher {
	const struct profile *profile;
	struct filter filter;
	struct name_list comms, dsos, symbols, cgroups;
	u32_vec pids, tids, cpus;
	struct time_ranges times;
	struct pattern focus, ignore;
	struct own_code *own; /* NULL without --own */
	byte_vec threads, functions, locations; /* verdicts, by id */
};

/* A function answers to its name even if it is shown as folded. */
static void add_folded_names(struct name_list *list)
{
	for (str_id id = (str_id)strpool_count(&list->names) - 1; id; id--) {
		AUTO_FREE char *name =
			string_format("%s" SYMBOL_FOLDED_SUFFIX, strpool_text(&list->names, id));

		strpool_intern(&list->names, name);
	}
}

/* The profile holds safe forms, so a name matches both as it is and as it is shown. */
static void add_names(struct name_list *list, char *text, const char *separators)
{
	while (text) {
		CLEANUP(output_deinit) struct output safe = output_to_memory();

		escape_text(&safe, strsep(&text, separators));
		strpool_intern(&list->names, output_text(&safe));
	}
}

static struct error *parse_names(struct name_list *list, const char *text)
{
	AUTO_FREE char *copy = text ? string_copy(text) : NULL;

	list->is_set = text;
	/* A name such as map<int, int> has commas of its own. */
	if (text && strchr(text, ','))
		strpool_intern(&list->names, text);
	for (char *rest = copy; rest;) {
		char *item = strsep(&rest, ",");
		AUTO_VEC byte_vec content = { 0 };

		if (string_starts_with(item, FILTER_FILE_PREFIX)) {
			TRY(file_read(item + strlen(FILTER_FILE_PREFIX), LIST_FILE_LIMIT,
				      &content));
			add_names(list, (char *)content.data, "\r\n");
		} else {
			add_names(list, item, "");
		}
	}
	return NULL;
}

struct error *filter_parse_names(const char *list, struct strpool *names)
{
	struct name_list parsed = { .names = *names };
	struct error *error = parse_names(&parsed, list);

	*names = parsed.names;
	return error;
}

static struct error *parse_ids(u32_vec *ids, const char *text, u32 max)
{
	return text ? parse_id_list(text, max, ids) : NULL;
}

struct error *matcher_create(const struct filter *filter, const struct profile *profile,
			     struct matcher **result)
{
	AUTO(matcher_destroy) struct matcher *matcher = NEW(struct matcher);

	matcher->profile = profile;
	matcher->filter = *filter;
	TRY(error_context(parse_names(&matcher->comms, filter->comms), "--comms"));
	TRY(error_context(parse_names(&matcher->dsos, filter->dsos), "--dsos"));
	TRY(error_context(parse_names(&matcher->symbols, filter->symbols), "--symbols"));
	add_folded_names(&matcher->symbols);
	TRY(error_context(parse_names(&matcher->cgroups, filter->cgroups), "--cgroups"));
	TRY(error_context(parse_ids(&matcher->pids, filter->pids, MAX_PID), "--pid"));
	TRY(error_context(parse_ids(&matcher->tids, filter->tids, MAX_PID), "--tid"));
	TRY(error_context(parse_ids(&matcher->cpus, filter->cpus, LIMIT_CPUS - 1), "--cpu"));
	TRY(error_context(pattern_init(&matcher->focus, filter->focus), "--focus"));
	TRY(error_context(pattern_init(&matcher->ignore, filter->ignore), "--ignore"));
	if (filter->own)
		TRY(error_context(own_code_create(filter->own, profile, &matcher->own), "--own"));
	if (filter->time)
		TRY(error_context(time_ranges_parse(&matcher->times, filter->time), "--time"));
	*result = TAKE(matcher);
	return NULL;
}

void matcher_destroy(struct matcher *matcher)
{
	strpool_deinit(&matcher->comms.names);
	strpool_deinit(&matcher->dsos.names);
	strpool_deinit(&matcher->symbols.names);
	strpool_deinit(&matcher->cgroups.names);
	vec_deinit(&matcher->pids);
	vec_deinit(&matcher->tids);
	vec_deinit(&matcher->cpus);
	time_ranges_deinit(&matcher->times);
	pattern_deinit(&matcher->focus);
	pattern_deinit(&matcher->ignore);
	if (matcher->own)
		own_code_destroy(matcher->own);
	vec_deinit(&matcher->threads);
	vec_deinit(&matcher->functions);
	vec_deinit(&matcher->locations);
	free(matcher);
}

struct error *filter_check(const struct filter *filter)
{
	AUTO(matcher_destroy) struct matcher *matcher = NULL;

	return matcher_create(filter, NULL, &matcher);
}

struct error *filter_note_times(const struct filter *filter, const struct profile *profile)
{
	CLEANUP(time_ranges_deinit) struct time_ranges ranges = { 0 };

	if (!filter->time)
		return NULL;
	TRY(time_ranges_parse(&ranges, filter->time));
	return time_ranges_note_miss(&ranges, profile);
}

struct error *filter_check_fields(const struct filter *filter, const struct sample_fields *fields)
{
	const char *field, *recording = NULL;
	struct error *error;

	if (filter->cpus && !fields->cpus) {
		error = error_new("--cpu: the samples do not say which CPU they ran on");
		field = "cpu";
		recording = "record with --sample-cpu, -a or -C";
	} else if (filter->cgroups && !fields->cgroups) {
		error = error_new("--cgroups: the samples do not name their cgroups");
		field = "cgroup";
		recording = "record with --all-cgroups";
	} else if (filter_uses_times(filter) && !fields->times) {
		error = error_new("%s: the samples have no times",
				  filter->time ? "--time" : "--sort time");
		field = "time";
	} else {
		return NULL;
	}
	if (fields->are_from_pprof)
		return error_remedy(error,
				    "the input is a pprof profile, which does not have them");
	if (fields->are_from_text)
		return error_remedy(
			error,
			"the input is text: give sprof the recording itself, or the output of "
			"`perf script -F +%s`",
			field);
	return recording ? error_remedy(error, "%s", recording) : error;
}

static bool list_has(const struct name_list *list, const char *name, size_t length)
{
	return strpool_find_n(&list->names, name, length) != NO_ID;
}

static bool list_takes(const struct matcher *matcher, const struct name_list *list, str_id name)
{
	const char *text = profile_text(matcher->profile, name);

	return !list->is_set || (name && list_has(list, text, strlen(text)));
}

/* A listed group stands for those below it, with or without its first and last slash. */
static bool takes_cgroup(const struct matcher *matcher, const char *path)
{
	const struct name_list *list = &matcher->cgroups;

	if (!list->is_set)
		return true;
	for (size_t end = 1, length = strlen(path); end <= length; end++)
		if (end == length || path[end] == '/' || path[end - 1] == '/')
			if (list_has(list, path, end) ||
			    (end > 1 && list_has(list, path + 1, end - 1)))
				return true;
	return false;
}

static bool ids_take(const u32_vec *ids, u32 id)
{
	return !ids->len || id_list_contains(ids, id);
}

static u8 *verdict_of(byte_vec *verdicts, u32 id)
{
	if (unlikely(id >= verdicts->len))
		vec_resize(verdicts, (size_t)id + 1, 0);
	return &verdicts->data[id];
}

static bool takes_thread(struct matcher *matcher, thread_id id)
{
	const struct profile_thread *thread = &matcher->profile->threads.data[id];
	const struct filter_zoom *zoom = &matcher->filter.zoom;
	u8 *verdict = verdict_of(&matcher->threads, id);

	if (*verdict)
		return *verdict & TAKEN;
	*verdict = TESTED;
	if (list_takes(matcher, &matcher->comms, thread->comm) &&
	    ids_take(&matcher->pids, (u32)thread->pid) &&
	    ids_take(&matcher->tids, (u32)thread->tid) &&
	    takes_cgroup(matcher, profile_text(matcher->profile, thread->cgroup)) &&
	    (!zoom->comm || zoom->comm == thread->comm) &&
	    (!zoom->has_tid || zoom->tid == thread->tid))
		*verdict |= TAKEN;
	return *verdict & TAKEN;
}

static bool takes_object(const struct matcher *matcher, object_id id)
{
	const struct profile_object *object = &matcher->profile->objects.data[id];
	str_id zoom = matcher->filter.zoom.object_name;

	return (!zoom || zoom == object->name) &&
	       (list_takes(matcher, &matcher->dsos, object->name) ||
		list_takes(matcher, &matcher->dsos, object->path));
}

static bool takes_kind(const struct matcher *matcher, object_id object)
{
	bool is_kernel = matcher->profile->objects.data[object].kind == CODE_KERNEL;

	return !(is_kernel ? matcher->filter.hide_kernel : matcher->filter.hide_user);
}

static u8 test_function(struct matcher *matcher, function_id id)
{
	const struct profile_function *function = &matcher->profile->functions.data[id];
	const char *name = profile_text(matcher->profile, function->name);
	u8 *verdict = verdict_of(&matcher->functions, id);

	if (*verdict)
		return *verdict;
	*verdict = TESTED;
	if (takes_object(matcher, function->object) && takes_kind(matcher, function->object) &&
	    strstr(name, matcher->filter.symbol_part ?: "") &&
	    list_takes(matcher, &matcher->symbols, function->name))
		*verdict |= TAKEN;
	if (pattern_matches(&matcher->focus, name))
		*verdict |= FOCUSED;
	if (pattern_matches(&matcher->ignore, name))
		*verdict |= IGNORED;
	return *verdict;
}

/* An address answers to every function that is inlined at it. */
static u8 test_location(struct matcher *matcher, location_id id)
{
	u8 *verdict = verdict_of(&matcher->locations, id);
	u32 count;
	const struct profile_frame *frames;

	if (*verdict)
		return *verdict;
	frames = profile_location_frames(matcher->profile, id, &count);
	for (u32 i = 0; i < count; i++)
		*verdict |= test_function(matcher, frames[i].function);
	return *verdict;
}

/* With --own, the lists of objects and symbols also test the code that the sample is charged to. */
static bool takes_leaf(struct matcher *matcher, stack_id stack)
{
	u32 depth, frame = matcher->own ? own_code_nearest(matcher->own, stack) : NO_ID;
	const location_id *locations = profile_stack_locations(matcher->profile, stack, &depth);

	if (frame != NO_ID &&
	    matcher_takes_function(matcher, matcher->profile->frames.data[frame].function))
		return true;
	return depth && test_location(matcher, locations[0]) & TAKEN;
}

static bool takes_stack(struct matcher *matcher, stack_id stack)
{
	bool has_pattern = matcher->focus.is_set || matcher->ignore.is_set;
	bool has_list = matcher->dsos.is_set || matcher->symbols.is_set ||
			matcher->filter.zoom.object_name || matcher->filter.symbol_part ||
			matcher->filter.hide_kernel || matcher->filter.hide_user;
	const location_id *locations;
	u8 seen = 0;
	u32 depth;

	if (!has_pattern && !has_list)
		return true;
	locations = profile_stack_locations(matcher->profile, stack, &depth);
	if (has_list && !takes_leaf(matcher, stack))
		return false;
	for (u32 i = 0; has_pattern && i < depth; i++)
		seen |= test_location(matcher, locations[i]);
	return !(seen & IGNORED) && (!matcher->focus.is_set || seen & FOCUSED);
}

struct own_code *matcher_own_code(const struct matcher *matcher)
{
	return matcher->own;
}

bool matcher_takes_cpu(const struct matcher *matcher, u32 cpu)
{
	return ids_take(&matcher->cpus, cpu);
}

bool matcher_takes_time(struct matcher *matcher, thread_id thread, u64 time)
{
	const struct profile *profile = matcher->profile;

	return !matcher->filter.time ||
	       time_ranges_contain(&matcher->times, profile, profile->threads.data[thread].source,
				   time);
}

bool matcher_clip_wait(struct matcher *matcher, thread_id thread, struct profile_tick *wait)
{
	const struct profile *profile = matcher->profile;

	return !matcher->filter.time ||
	       time_ranges_clip(&matcher->times, profile, profile->threads.data[thread].source,
				wait);
}

struct error *matcher_check_times(struct matcher *matcher)
{
	return error_context(time_ranges_check(&matcher->times, matcher->profile), "--time");
}

bool matcher_needs_all_times(const struct matcher *matcher)
{
	return matcher->times.in_shares;
}

bool matcher_takes_key(struct matcher *matcher, const struct bucket_key *key)
{
	const struct filter *filter = &matcher->filter;

	if ((filter->has_socket &&
	     profile_trait(matcher->profile, key, TRAIT_SOCKET) != filter->socket) ||
	    (filter->needs_parent && !profile_trait(matcher->profile, key, TRAIT_PARENT)))
		return false;
	return takes_thread(matcher, key->thread) && takes_stack(matcher, key->stack);
}

bool matcher_takes_function(struct matcher *matcher, function_id function)
{
	return test_function(matcher, function) & TAKEN;
}
