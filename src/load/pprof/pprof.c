/* Loads the samples of a pprof profile. docs/input-formats.md says what becomes of each part. */
#include "code.h"
#include "load/loaders.h"

#include <sprof/base/limits.h>
#include <sprof/base/parse.h>

#include <time.h>

#define LIMIT_HOSTS 65536U
#define MOST_COMMENTS 1000U
#define SAMPLES_PER_PROGRESS 16384U

/* One of the values that each sample has. */
struct column {
	event_id event; /* NO_ID if it is no event */
	u32 counted_by; /* the column that has the number of samples behind it, or NO_ID */
	u64 scale; /* to nanoseconds, for a time; otherwise 0 */
	bool has_negatives;
};

struct labels {
	str_id host, comm, cgroup; /* of the file's strings */
	s32 pid, tid;
	enum thread_state state;
};

struct pprof_loader {
	struct pprof_file file;
	struct builder builder;
	struct pprof_code code;
	const char *name;
	VEC(struct column) columns;
	VEC(struct sample_order {
		str_id host;
		u32 index;
	}) order;
	u32_vec stack;
};

static void loader_deinit(struct pprof_loader *loader)
{
	pprof_code_deinit(&loader->code);
	pprof_file_deinit(&loader->file);
	vec_deinit(&loader->columns);
	vec_deinit(&loader->order);
	vec_deinit(&loader->stack);
}

static bool is(const struct pprof_loader *loader, str_id id, const char *text)
{
	return strcmp(pprof_text(&loader->file, id), text) == 0;
}

static void warn(const struct pprof_loader *loader, struct error *warning)
{
	notes_add(loader->builder.options->notes, error_context(warning, "%s", loader->name));
}

/* An id is a label's number, or its text. */
static s32 label_id(const char *text, u64 number)
{
	AUTO(error_destroy) struct error *error = text[0] ? parse_u64(text, &number) : NULL;

	return error || number > INT32_MAX ? -1 : (s32)number;
}

static struct error *read_labels(const struct pprof_loader *loader, const Pprof__Sample *sample,
				 struct labels *labels)
{
	*labels = (struct labels){ .pid = -1, .tid = -1 };
	for (size_t i = 0; i < sample->n_labels; i++) {
		const Pprof__Label *label = sample->labels[i];
		str_id key, value;

		TRY(pprof_file_string(&loader->file, label->key_text, &key));
		TRY(pprof_file_string(&loader->file, label->value_text, &value));
		if (is(loader, key, "host"))
			labels->host = value;
		else if (is(loader, key, "comm") || is(loader, key, "thread_name"))
			labels->comm = value;
		else if (is(loader, key, "cgroup"))
			labels->cgroup = value;
		else if (is(loader, key, "pid"))
			labels->pid = label_id(pprof_text(&loader->file, value), label->number);
		else if (is(loader, key, "tid") || is(loader, key, "thread_id"))
			labels->tid = label_id(pprof_text(&loader->file, value), label->number);
		else if (is(loader, key, "state") && is(loader, value, "runnable"))
			labels->state = STATE_RUNNABLE;
	}
	return NULL;
}

static struct error *decode_sample(const struct pprof_loader *loader, u32 index,
				   Pprof__Sample **sample, struct labels *labels)
{
	TRY(pprof_decode(&pprof__sample__descriptor, loader->file.samples.data[index], sample));
	if ((*sample)->n_values != loader->columns.len)
		return pprof_damaged("a sample does not have one value for each sample type");
	if ((*sample)->n_location_ids > LIMIT_STACK_DEPTH)
		return error_new("a stack is deeper than the limit of %u frames",
				 LIMIT_STACK_DEPTH);
	return read_labels(loader, *sample, labels);
}

static int compare_order(const void *left, const void *right)
{
	const struct sample_order *a = left, *b = right;

	return COMPARE(a->host, b->host) ?: COMPARE(a->index, b->index);
}

/* Checks the samples, finds the negative values, and puts each host's samples together. */
static struct error *survey(struct pprof_loader *loader)
{
	CLEANUP(u64_map_deinit) struct u64_map hosts = { 0 };

	vec_resize(&loader->columns, loader->file.quantities.len, 0);
	for (u32 i = 0; i < loader->file.samples.len; i++) {
		AUTO_MESSAGE Pprof__Sample *sample = NULL;
		struct labels labels = { 0 };

		TRY(decode_sample(loader, i, &sample, &labels));
		for (size_t column = 0; column < sample->n_values; column++)
			loader->columns.data[column].has_negatives |= sample->values[column] >
								      INT64_MAX;
		u64_map_insert(&hosts, labels.host);
		if (hosts.count > LIMIT_HOSTS)
			return error_new("it names more hosts than the limit of %u", LIMIT_HOSTS);
		vec_push(&loader->order, (struct sample_order){ labels.host, i });
	}
	if (hosts.count > 1)
		vec_sort(&loader->order, compare_order);
	return NULL;
}

/* The nanoseconds in @unit, or 0 if it is no unit of time. */
static u64 time_scale(const struct pprof_loader *loader, str_id unit)
{
	static const struct {
		const char *name, *symbol;
		u64 ns;
	} units[] = { { "nanoseconds", "ns", 1 },
		      { "microseconds", "us", 1000 },
		      { "milliseconds", "ms", NSEC_PER_MSEC },
		      { "seconds", "s", NSEC_PER_SEC } };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (is(loader, unit, units[i].name) || is(loader, unit, units[i].symbol))
			return units[i].ns;
	return 0;
}

/* A count comes before what it weighs: samples and cpu, alloc_objects and alloc_space. */
static u32 find_count(const struct pprof_loader *loader, u32 index)
{
	const struct pprof_quantity *quantities = loader->file.quantities.data;
	u32 count = NO_ID;

	if (index && is(loader, quantities[0].name, "samples"))
		count = 0;
	else if (index && is(loader, quantities[index - 1].unit, "count") &&
		 !is(loader, quantities[index].unit, "count"))
		count = index - 1;
	return count == NO_ID || loader->columns.data[count].has_negatives ? NO_ID : count;
}

static struct error *add_event(struct pprof_loader *loader, u32 index)
{
	const struct pprof_quantity *quantity = &loader->file.quantities.data[index];
	const char *name = quantity->name ? pprof_text(&loader->file, quantity->name) : "samples";
	struct column *column = &loader->columns.data[index];
	struct profile *profile = loader->builder.profile;
	struct profile_event event = { profile_intern(profile, name), .has_stacks = true };

	column->counted_by = find_count(loader, index);
	column->scale = time_scale(loader, quantity->unit);
	column->event = NO_ID;
	if (column->has_negatives) {
		warn(loader, error_new("left out %s, which has negative values", name));
		return NULL;
	}
	if (loader->columns.len > 1 && find_count(loader, 1) == index &&
	    strcmp(name, "samples") == 0)
		return NULL;
	event.unit = column->scale ? UNIT_NANOSECONDS : UNIT_COUNT;
	/* Go's profiles of blocking and of mutexes call the time spent waiting "delay". */
	event.is_off_cpu = column->scale &&
			   (strcmp(name, OFF_CPU_EVENT_NAME) == 0 || strcmp(name, "delay") == 0);
	column->event = builder_intern_event(&loader->builder, &event);
	if (column->event >= LIMIT_EVENTS)
		return error_new("there are more events than the limit of %u", LIMIT_EVENTS);
	if (profile->events.data[column->event].unit != event.unit)
		return error_new("its %s has another unit than that of an earlier input", name);
	for (const struct column *other = loader->columns.data;
	     other < loader->columns.data + loader->columns.len; other++)
		if (other != column && other->event == column->event)
			return error_new("two of its sample types are called %s", name);
	return NULL;
}

/* Reports show the first event, and pprof shows the default or else the last. */
static struct error *add_events(struct pprof_loader *loader)
{
	const struct pprof_file *file = &loader->file;
	u32 preferred = (u32)file->quantities.len - 1;

	for (u32 i = 0; i < file->quantities.len; i++) {
		loader->columns.data[i].event = NO_ID;
		if (file->default_quantity &&
		    file->quantities.data[i].name == file->default_quantity)
			preferred = i;
	}
	TRY(add_event(loader, preferred));
	for (u32 i = (u32)file->quantities.len; i--;)
		if (i != preferred)
			TRY(add_event(loader, i));
	vec_for_each(column, &loader->columns)
		if (column->event != NO_ID)
			return NULL;
	return error_remedy(
		error_new("it has negative values, as a difference of two profiles does"),
		"give the two profiles to sprof diff");
}

PRINTF(2, 3) static void add_header_line(struct pprof_loader *loader, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGS(format);

	builder_add_header_line(&loader->builder, text, false, false);
}

/* What concerns the whole file goes with its first source. */
static void describe_file(struct pprof_loader *loader)
{
	const struct pprof_file *file = &loader->file;
	const time_t seconds = (time_t)(file->started_at / NSEC_PER_SEC);
	char date[sizeof("Wed Jun 30 21:49:08 1993")];
	struct tm local;

	if (seconds && localtime_r(&seconds, &local) &&
	    strftime(date, sizeof(date), "%a %b %e %T %Y", &local))
		add_header_line(loader, "captured on    : %s", date);
	if (file->duration_ns)
		add_header_line(loader, "duration : %.3f s",
				(double)file->duration_ns / NSEC_PER_SEC);
	vec_for_each(quantity, &file->quantities)
		add_header_line(loader, "sample type : %s, in %s", pprof_text(file, quantity->name),
				pprof_text(file, quantity->unit));
	if (file->period)
		add_header_line(loader, "period : %llu %s", file->period,
				pprof_text(file, file->period_quantity.unit));
	for (size_t i = 0; i < MIN(file->comments.len, MOST_COMMENTS); i++)
		add_header_line(loader, "comment : %s", pprof_text(file, file->comments.data[i]));
	if (file->drop_frames)
		warn(loader, error_new("it asks pprof to drop some frames, which sprof keeps"));
}

static void begin_source(struct pprof_loader *loader, str_id host)
{
	struct profile *profile = loader->builder.profile;
	struct profile_source *source;

	loader->builder = builder_begin(profile, loader->builder.options, loader->name);
	source = builder_source(&loader->builder);
	source->kind = SOURCE_PPROF;
	source->host = profile_intern(profile, pprof_text(&loader->file, host));
	source->captured_at = loader->file.started_at / NSEC_PER_SEC;
	if (host)
		add_header_line(loader, "hostname : %s", pprof_text(&loader->file, host));
}

static void end_source(struct pprof_loader *loader)
{
	struct builder *builder = &loader->builder;
	struct record_count count = { profile_intern(builder->profile, "SAMPLE"),
				      builder->samples };

	vec_push(&builder_source(builder)->record_counts, count);
}

static struct error *place_sample(struct pprof_loader *loader, const Pprof__Sample *message,
				  const struct labels *labels, struct profile_sample *sample)
{
	struct builder *builder = &loader->builder;
	struct profile *profile = builder->profile;
	const struct profile_thread thread = {
		labels->pid, labels->tid,
		profile_intern(profile, pprof_text(&loader->file, labels->comm)),
		profile_intern(profile, pprof_text(&loader->file, labels->cgroup)), builder->source
	};

	vec_resize(&loader->stack, message->n_location_ids, 0);
	for (size_t i = 0; i < loader->stack.len; i++)
		TRY(pprof_code_locate(&loader->code, message->location_ids[i],
				      &loader->stack.data[i]));
	if (!loader->stack.len)
		vec_push(&loader->stack, pprof_code_nowhere(&loader->code));
	sample->key.thread = profile_intern_thread(profile, &thread);
	sample->key.stack =
		profile_intern_stack(profile, loader->stack.data, (u32)loader->stack.len);
	sample->ip = profile->locations.data[loader->stack.data[0]].offset;
	return NULL;
}

static struct error *add_value(struct pprof_loader *loader, const struct column *column,
			       const uint64_t *values, struct profile_sample sample)
{
	const struct profile_event *event = &loader->builder.profile->events.data[column->event];
	const u64 value = values[column - loader->columns.data];
	u64 count = column->scale ? 1 : value;

	if (column->counted_by != NO_ID)
		count = MAX(values[column->counted_by], 1);
	if (__builtin_mul_overflow(value, column->scale ?: 1, &sample.weight) ||
	    event->weight + sample.weight < event->weight || event->samples + count < count)
		return error_new("the values add up to more than 64 bits can hold");
	sample.key.event = column->event;
	sample.key.state = event->is_off_cpu ? sample.key.state ?: STATE_BLOCKED : STATE_RUNNING;
	builder_count_sample(&loader->builder, &sample, count);
	return builder_show_sample(&loader->builder, &sample);
}

static struct error *add_sample(struct pprof_loader *loader, u32 index)
{
	AUTO_MESSAGE Pprof__Sample *message = NULL;
	struct profile_sample sample = { .key.cpu = NO_ID };
	struct labels labels = { 0 };

	TRY(decode_sample(loader, index, &message, &labels));
	TRY(place_sample(loader, message, &labels, &sample));
	sample.key.state = labels.state;
	for (size_t i = 0; i < loader->columns.len; i++)
		if (loader->columns.data[i].event != NO_ID && message->values[i])
			TRY(add_value(loader, &loader->columns.data[i], message->values, sample));
	return NULL;
}

struct error *load_pprof(struct profile *profile, struct load_input *input,
			 const struct load_options *options)
{
	CLEANUP(loader_deinit)
	struct pprof_loader loader = { .builder = { profile, options },
				       .code = { &loader.file, &loader.builder },
				       .name = input->name };

	TRY(pprof_file_read(&loader.file, input));
	TRY(survey(&loader));
	begin_source(&loader, loader.order.len ? loader.order.data[0].host : 0);
	describe_file(&loader);
	TRY(add_events(&loader));
	for (size_t i = 0; options->depth != LOAD_HEADER && i < loader.order.len; i++) {
		const struct sample_order *next = &loader.order.data[i];

		if (i && next->host != next[-1].host) {
			end_source(&loader);
			begin_source(&loader, next->host);
		}
		if (i % SAMPLES_PER_PROGRESS == 0)
			load_tell_progress(options, "reading samples", i, loader.order.len);
		TRY(add_sample(&loader, next->index));
	}
	end_source(&loader);
	return NULL;
}
