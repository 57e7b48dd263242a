#include "sort_key.h"

#include "classes.h"
#include "traits/trait_key.h"

#include <sprof/analysis/names.h>
#include <sprof/base/parse.h>

#include <strings.h>

#define TID_WIDTH 7
#define ADDRESS_DIGITS 16

/* An abbreviation means the first key that starts with it, so "sym" and "c" are as in perf. */
static const struct {
	const char *name, *title;
	enum sort_key key;
} spellings[] = {
	{ "pid", "    Pid:Command", SORT_PID },
	{ "comm", "Command", SORT_COMM },
	{ "dso", "Shared Object", SORT_DSO },
	{ "symbol", "Symbol", SORT_SYMBOL },
	{ "cpu", "CPU", SORT_CPU },
	{ "srcline", "Source:Line", SORT_SRCLINE },
	{ "srcfile", "Source File", SORT_SRCFILE },
	{ "cgroup", "Cgroup", SORT_CGROUP },
	{ "cmdline", "Command Line", SORT_CMDLINE },
	{ "tid", "    Tid:Command", SORT_TID },
	{ "tgid", "   Tgid:Command", SORT_TGID },
	{ "host", "Host", SORT_HOST },
	{ "state", "State", SORT_STATE },
	{ "time", "Time        ", SORT_TIME },
	{ "symbol_size", "Symbol size", SORT_SYMBOL_SIZE },
};

/* perf's keys that sprof lacks. */
static const struct {
	const char *names, *alternative;
} absent[] = {
	{ " dso_size ", "sprof report --mmaps shows each mapping" },
	{ " cgroup_id ", "sort by cgroup" },
	{ " dso_daddr ", "sort by symbol_daddr, and find the addresses in sprof report --mmaps" },
	{ " symbol_iaddr symoff ", "sort by symbol,addr" },
	{ " ipc_null ipc_lbr ", "sprof script -F brstackinsn shows the instructions per cycle" },
	{ " trace_fields ", "sort by trace" },
	{ " type typeoff typecln simd parallelism latency ", "use perf report for this recording" },
};

struct error *sort_key_parse(const char *word, enum sort_key *key)
{
	AUTO_FREE char *spaced = string_format(" %s ", word);

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		*key = spellings[i].key;
		if (strncasecmp(spellings[i].name, word, strlen(word)) == 0)
			return NULL;
	}
	*key = trait_key_find(word);
	if (*key != SORT_KEY_COUNT)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		if (strstr(absent[i].names, spaced))
			return error_remedy(error_new("perf's sort key %s is not supported", word),
					    "%s", absent[i].alternative);
	return error_remedy(error_new("unknown sort key '%s'", word), "the keys are: %s",
			    SORT_KEY_CHOICES);
}

void sort_keys_add(struct sort_keys *keys, enum sort_key key)
{
	if (!sort_keys_have(keys, key))
		keys->list[keys->count++] = key;
}

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
	for (u32 i = 0; i < keys->count; i++)
		if (keys->list[i] == key)
			return true;
	return false;
}

static size_t find_spelling(enum sort_key key)
{
	size_t i = 0;

	while (spellings[i].key != key)
		i++;
	return i;
}

const char *sort_key_title(enum sort_key key)
{
	return sort_key_is_of_traits(key) ? trait_key_title(key) :
					    spellings[find_spelling(key)].title;
}

const char *sort_key_name(enum sort_key key)
{
	return sort_key_is_of_traits(key) ? trait_key_name(key) :
					    spellings[find_spelling(key)].name;
}

static const char *state_name(enum thread_state state)
{
	return state == STATE_RUNNING ? "running" : state == STATE_BLOCKED ? "blocked" : "runnable";
}

/* A string's id, or a number. */
static u32 row_value(const struct profile *profile, const struct bucket_key *bucket,
		     enum sort_key key)
{
	const struct profile_thread *thread = &profile->threads.data[bucket->thread];

	switch (key) {
	case SORT_COMM:
		return thread->comm;
	case SORT_PID:
	case SORT_TID:
		return (u32)thread->tid;
	case SORT_TGID:
		return (u32)thread->pid;
	case SORT_CPU:
		return bucket->cpu;
	case SORT_CMDLINE:
		return thread->command_line ?: thread->comm;
	case SORT_CGROUP:
		return thread->cgroup;
	case SORT_HOST:
		/* Text inputs name no host, and their files are the next best thing. */
		return profile->sources.data[thread->source].host ?:
			       profile->sources.data[thread->source].path;
	default:
		return bucket->state;
	}
}

static u32 classify_by_trait(enum sort_key key, const struct view *view, u32 *classes)
{
	AUTO_FREE u32 *functions = classes_of_functions(view);
	CLEANUP(u64_map_deinit) struct u64_map pairs = { 0 };
	CLEANUP(u64_map_deinit) struct u64_map values = { 0 };

	for (size_t i = 0; i < view->rows.len; i++) {
		u64 value = trait_key_value(view->profile, functions, &view->rows.data[i].key, key);

		classes[i] = class_of_pair(&pairs, classes[i],
					   class_of_pair(&values, (u32)(value >> 32), (u32)value));
	}
	return (u32)pairs.count;
}

u32 sort_keys_classify_rows(const struct sort_keys *keys, const struct view *view, u32 *classes)
{
	u32 count = 1;

	for (u32 k = 0; k < keys->count; k++) {
		CLEANUP(u64_map_deinit) struct u64_map pairs = { 0 };
		enum sort_key key = keys->list[k];
		bool is_per_host = key == SORT_PID || key == SORT_TID || key == SORT_TGID;
		CLEANUP(u64_map_deinit) struct u64_map ids = { 0 };

		if (sort_key_is_of_traits(key))
			count = classify_by_trait(key, view, classes);
		if (sort_key_is_of_frame(key) || sort_key_is_of_traits(key))
			continue;
		for (size_t i = 0; i < view->rows.len; i++) {
			const struct bucket_key *bucket = &view->rows.data[i].key;
			u32 value = row_value(view->profile, bucket, key);

			if (key == SORT_TIME)
				value = class_of_pair(&ids, (u32)(view->row_times.data[i] >> 32),
						      (u32)view->row_times.data[i]);
			if (is_per_host)
				value = class_of_pair(&ids, value,
						      row_value(view->profile, bucket, SORT_HOST));
			classes[i] = class_of_pair(&pairs, classes[i], value);
		}
		count = (u32)pairs.count;
	}
	return count;
}

static const struct profile_object *frame_object(const struct profile *profile,
						 const struct profile_frame *frame)
{
	return &profile->objects.data[profile->functions.data[frame->function].object];
}

u32 sort_keys_classify_frames(const struct sort_keys *keys, const struct view *view, u32 *classes)
{
	const struct profile *profile = view->profile;
	AUTO_FREE u32 *functions = classes_of_functions(view);
	u32 count = 1;

	for (u32 k = 0; k < keys->count; k++) {
		CLEANUP(u64_map_deinit) struct u64_map pairs = { 0 };
		CLEANUP(u64_map_deinit) struct u64_map lines = { 0 };
		enum sort_key key = keys->list[k];

		if (!sort_key_is_of_frame(key))
			continue;
		for (size_t i = 0; i < profile->frames.len; i++) {
			const struct profile_frame *frame = &profile->frames.data[i];
			u32 value = frame->file;

			if (key == SORT_DSO)
				value = frame_object(profile, frame)->name;
			else if (key == SORT_SYMBOL_SIZE)
				value = (u32)profile->functions.data[frame->function].size;
			else if (key == SORT_SYMBOL)
				value = functions[frame->function];
			else if (key == SORT_SRCLINE && frame->file)
				value = class_of_pair(&lines, frame->file, frame->line);
			else if (key == SORT_SRCLINE)
				value = class_of_pair(&lines, 0, functions[frame->function]);
			classes[i] = class_of_pair(&pairs, classes[i], value);
		}
		count = (u32)pairs.count;
	}
	return count;
}

static int compare_texts(const struct profile *profile, str_id left, str_id right)
{
	return left == right ? 0 :
			       strcmp(profile_text(profile, left), profile_text(profile, right));
}

/* What has no name comes last. */
static int compare_frames(const struct profile *profile, enum sort_key key,
			  const struct profile_frame *left, const struct profile_frame *right)
{
	const struct profile_function *a = &profile->functions.data[left->function];
	const struct profile_function *b = &profile->functions.data[right->function];
	const struct profile_object *in_a = frame_object(profile, left);
	const struct profile_object *in_b = frame_object(profile, right);

	switch (key) {
	case SORT_DSO:
		return COMPARE(name_is_unknown(profile, in_a), name_is_unknown(profile, in_b)) ?:
			       compare_texts(profile, in_a->name, in_b->name);
	case SORT_SYMBOL_SIZE:
		return COMPARE(b->size, a->size);
	case SORT_SYMBOL:
		return COMPARE(a->flags & FUNCTION_UNNAMED, b->flags & FUNCTION_UNNAMED) ?:
			       compare_texts(profile, a->name, b->name);
	case SORT_SRCLINE:
		return compare_texts(profile, left->file, right->file) ?:
			       COMPARE(left->line, right->line);
	default:
		return compare_texts(profile, left->file, right->file);
	}
}

int histogram_compare_key(const struct histogram *histogram, enum sort_key key,
			  const struct histogram_entry *left, const struct histogram_entry *right)
{
	const struct view *view = histogram->view;
	const struct profile *profile = view->profile;
	u32 a, b;

	if (sort_key_is_of_frame(key))
		return compare_frames(profile, key, &profile->frames.data[left->frame],
				      &profile->frames.data[right->frame]);
	if (sort_key_is_of_traits(key))
		return trait_key_compare(profile, key, &view->rows.data[left->row].key,
					 &view->rows.data[right->row].key);
	if (key == SORT_TIME)
		return COMPARE(view->row_times.data[left->row], view->row_times.data[right->row]);
	a = row_value(profile, &view->rows.data[left->row].key, key);
	b = row_value(profile, &view->rows.data[right->row].key, key);
	if (key == SORT_COMM || key == SORT_CMDLINE || key == SORT_CGROUP || key == SORT_HOST)
		return compare_texts(profile, a, b);
	return COMPARE((s32)a, (s32)b);
}

static void write_symbol(const struct profile *profile, const struct profile_frame *frame,
			 struct output *out)
{
	const struct profile_function *function = &profile->functions.data[frame->function];
	u64 address;

	output_string(out, frame_object(profile, frame)->kind == CODE_KERNEL ? "[k] " : "[.] ");
	if (name_is_address(profile, function, &address))
		output_format(out, "%#.*llx", ADDRESS_DIGITS, address);
	else
		name_write_function(profile, function, out);
}

static void write_frame_key(const struct profile *profile, const struct profile_frame *frame,
			    enum sort_key key, struct output *out)
{
	if (key == SORT_DSO)
		output_string(out, profile_text(profile, frame_object(profile, frame)->name));
	else if (key == SORT_SYMBOL_SIZE)
		output_decimal(out, profile->functions.data[frame->function].size,
			       (int)strlen(sort_key_title(key)));
	else if (key == SORT_SYMBOL)
		write_symbol(profile, frame, out);
	else if (frame->file && key == SORT_SRCLINE)
		name_write_line(profile, frame, out);
	else if (frame->file)
		output_string(out, name_of_file(profile, frame));
	else if (key == SORT_SRCLINE)
		name_write_function(profile, &profile->functions.data[frame->function], out);
	else
		output_string(out, NAME_UNKNOWN);
}

/* To the microsecond, as in perf, unless the intervals are finer than that. */
static void write_time(const struct view *view, u64 time, struct output *out)
{
	if (view->time_quantum % NSEC_PER_USEC)
		output_format(out, "%llu.%09llu", time / NSEC_PER_SEC, time % NSEC_PER_SEC);
	else
		output_format(out, "%llu.%06llu", time / NSEC_PER_SEC,
			      time % NSEC_PER_SEC / NSEC_PER_USEC);
}

void histogram_write_key(const struct histogram *histogram, const struct histogram_entry *entry,
			 enum sort_key key, struct output *out)
{
	const struct profile *profile = histogram->view->profile;
	const struct bucket_key *bucket = &histogram->view->rows.data[entry->row].key;
	u32 value = row_value(profile, bucket, key);

	switch (key) {
	case SORT_CMDLINE:
		/* As in ps, a name in brackets stands in for a command line that is not known. */
		output_format(out,
			      profile->threads.data[bucket->thread].command_line ? "%s" : "[%s]",
			      value ? profile_text(profile, value) : "unknown");
		break;
	case SORT_COMM:
	case SORT_CGROUP:
	case SORT_HOST:
		output_string(out, value ? profile_text(profile, value) : NAME_UNKNOWN);
		break;
	case SORT_PID:
	case SORT_TID:
	case SORT_TGID:
		output_format(out, "%*d:%s", TID_WIDTH, (s32)value,
			      profile_text(profile, histogram_task_name(histogram, entry, key)));
		break;
	case SORT_CPU:
		output_format(out, "%.3d", (s32)value);
		break;
	case SORT_TIME:
		write_time(histogram->view, histogram->view->row_times.data[entry->row], out);
		break;
	case SORT_STATE:
		output_string(out, state_name(bucket->state));
		break;
	default:
		if (sort_key_is_of_traits(key))
			trait_key_write(profile, bucket, key, entry->children_samples, out);
		else
			write_frame_key(profile, &profile->frames.data[entry->frame], key, out);
	}
}
