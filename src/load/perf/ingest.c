/* The ingester's life, its events, and the sideband records. */
#include <sprof/event/spec.h>
#include <sprof/task/sideband.h>

#include "ingester.h"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>

#define KEPT_SYMBOLS_SIZE (64 * MIB)

static void tell_download(void *context, const char *name, u64 done, u64 total)
{
	const struct ingester *ingester = context;
	AUTO_FREE char *activity = name ? string_format("downloading symbols for %s", name) : NULL;

	if (activity)
		load_tell_progress(&ingester->options, activity, done, total);
}

static void begin_source(struct ingester *ingester, struct profile *profile, const char *path)
{
	ingester->builder = builder_begin(profile, &ingester->options, path);
	builder_source(&ingester->builder)->arch = profile_intern(profile, ingester->arch_name);
	ingester->generation++;
	ingester->run = 0;
}

struct error *ingester_create(struct profile *profile, const struct load_options *options,
			      const char *path, const char *arch_name, bool is_live,
			      struct ingester **created)
{
	AUTO(ingester_destroy) struct ingester *ingester = NEW(struct ingester);
	struct object_table_options objects = { .symfs = options->symfs, .live = is_live };
	struct symbol_options symbols = {
		.kallsyms = options->kallsyms,
		.vmlinux = options->vmlinux,
		.ignore_vmlinux = options->ignore_vmlinux,
		.no_demangle = options->no_demangle,
		.no_inlines = options->no_inline,
		.lines = options->source_lines,
		.short_names = options->short_names,
		.on_download = tell_download,
		.context = ingester,
	};

	ingester->options = *options;
	ingester->is_live = is_live;
	ingester->wants_traits = traits_are_wanted(options);
	ingester->is_switched_off = options->switch_on;
	ingester->arch_name = string_copy(arch_name);
	ingester->trace = output_to_memory();
	ingester->objects = object_table_create(&objects);
	ingester->tasks = task_table_create(ingester->objects);
	TRY(symbolizer_create(&symbols, options->notes, &ingester->symbolizer));
	ingester->locator =
		(struct locator){ &ingester->builder, ingester->symbolizer, ingester->objects };
	ingester->backlog.locator = &ingester->locator;
	begin_source(ingester, profile, path);
	*created = TAKE(ingester);
	return NULL;
}

static void describe_live_source(struct ingester *ingester)
{
	struct profile_source *source = builder_source(&ingester->builder);
	struct utsname names = { 0 };

	uname(&names);
	source->host = profile_intern(ingester->builder.profile, names.nodename);
	source->captured_at = (u64)time(NULL);
}

struct error *ingester_create_live(struct profile *profile, const struct load_options *options,
				   struct ingester **created)
{
	struct utsname names = { 0 };

	uname(&names);
	TRY(ingester_create(profile, options, "", names.machine, true, created));
	(*created)->options.observe = NULL;
	describe_live_source(*created);
	return NULL;
}

void ingester_destroy(struct ingester *ingester)
{
	if (!ingester)
		return;
	deferred_deinit(ingester);
	wait_details_deinit(&ingester->wait_details);
	backlog_deinit(&ingester->backlog);
	locator_reset(&ingester->locator);
	runtime_locator_deinit(&ingester->locator.runtimes);
	if (ingester->unwinder)
		unwinder_destroy(ingester->unwinder);
	if (ingester->trace_formats)
		trace_formats_destroy(ingester->trace_formats);
	if (ingester->symbolizer)
		symbolizer_destroy(ingester->symbolizer);
	task_table_destroy(ingester->tasks);
	object_table_destroy(ingester->objects);
	vec_for_each(event, &ingester->events)
		free(event->name);
	vec_deinit(&ingester->events);
	u64_map_deinit(&ingester->event_by_id);
	u64_map_deinit(&ingester->counter_values);
	u64_map_deinit(&ingester->throttled_since);
	u64_map_deinit(&ingester->cgroup_by_id);
	strpool_deinit(&ingester->cgroup_paths);
	vec_deinit(&ingester->cgroup_names);
	vec_deinit(&ingester->chain);
	vec_deinit(&ingester->branch_chain);
	vec_deinit(&ingester->sockets);
	vec_deinit(&ingester->skid.chain);
	vec_deinit(&ingester->locations);
	output_deinit(&ingester->trace);
	free(ingester->arch_name);
	free(ingester);
}

event_id ingester_profile_event(struct ingester *ingester, struct ingested_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (unlikely(event->id == NO_ID)) {
		bool counts_time = event->is_off_cpu || event_attr_is_clock(attr);
		struct profile_event entry = {
			.name = profile_intern(ingester->builder.profile, event->name),
			.unit = counts_time ? UNIT_NANOSECONDS : UNIT_COUNT,
			.has_stacks = traits_give_stacks(&ingester->options, attr),
			.recorded_traits = traits_recorded(attr),
			.is_off_cpu = event->is_off_cpu,
			.frequency = attr->freq && !event->is_off_cpu ? attr->sample_freq : 0,
		};

		event->id = builder_intern_event(&ingester->builder, &entry);
	}
	return event->id;
}

/* A dummy event only carries the records of threads and mappings. */
static void show_unless_dummy(struct ingester *ingester, struct ingested_event *event)
{
	if (event->is_off_cpu || event->attr.type != PERF_TYPE_SOFTWARE ||
	    event->attr.config != PERF_COUNT_SW_DUMMY)
		ingester_profile_event(ingester, event);
}

void ingester_add_event(struct ingester *ingester, const struct event_description *event)
{
	struct ingested_event added = {
		.attr = event->attr,
		.name = event->name ? string_copy(event->name) : event_attr_name(&event->attr),
		.id = NO_ID,
	};

	added.is_off_cpu = strcmp(added.name, OFF_CPU_EVENT_NAME) == 0;
	vec_for_each(id, &event->ids)
		u64_map_insert(&ingester->event_by_id, *id)->value = ingester->events.len;
	if (added.attr.use_clockid && added.attr.clockid == CLOCK_MONOTONIC)
		symbolizer_set_monotonic(ingester->symbolizer);
	vec_push(&ingester->events, added);
	show_unless_dummy(ingester, &vec_last(&ingester->events));
}

u32 ingester_event_of(const struct ingester *ingester, const struct record *record)
{
	const struct u64_map_slot *slot;
	u64 id;

	if (ingester->events.len <= 1)
		return ingester->events.len ? 0 : NO_ID;
	id = record_event_id(record, &ingester->events.data[0].attr);
	slot = u64_map_find(&ingester->event_by_id, id);
	if (slot)
		return (u32)slot->value;
	/* The records that a recorder makes up have no id, and the layout of the first event. */
	return id && record->type == PERF_RECORD_SAMPLE ? NO_ID : 0;
}

u64 ingester_record_time(const struct ingester *ingester, const struct record *record)
{
	u32 event = ingester_event_of(ingester, record);

	return event == NO_ID ? 0 : record_time(record, &ingester->events.data[event].attr);
}

/* Tells the symbolizer of the @mapping that an MMAP or KSYMBOL record made. */
static void note_mapping(struct ingester *ingester, const struct mapping *mapping,
			 const struct sideband *sideband)
{
	struct mmap_record map = sideband->mmap;

	if (sideband->kind == SIDEBAND_KSYMBOL)
		map = (struct mmap_record){ .pid = -1,
					    .start = sideband->ksymbol.address,
					    .length = sideband->ksymbol.length,
					    .protection = PROT_READ | PROT_EXEC,
					    .in_kernel = true,
					    .path = sideband->ksymbol.name };
	if (mapping->object->key.kind == OBJECT_KERNEL && !ingester->locator.kernel)
		ingester->locator.kernel = mapping->object;
	if (ingester->is_live && !map.in_kernel)
		object_attach(mapping->object, map.pid, map.tid, mapping->start, mapping->end);
	symbolizer_note_mapping(ingester->symbolizer, mapping->object, &map);
}

static void note_fork(struct ingester *ingester, const struct task_record *fork)
{
	struct object *child, *parent;

	if (task_table_inherited_jit(ingester->tasks, fork, &child, &parent))
		symbolizer_note_fork(ingester->symbolizer, child, parent, fork->time);
}

/* A process is sampled within exec, before the recorder can read its command line. */
static void backdate_command_line(struct ingester *ingester, const struct command_line_record *line)
{
	const struct task *task = task_table_find(ingester->tasks, line->pid, line->pid);
	struct profile *profile = ingester->builder.profile;

	if (task->tag >> 32 == ingester->generation &&
	    !profile->threads.data[(u32)task->tag].command_line)
		profile->threads.data[(u32)task->tag].command_line =
			profile_intern(profile, line->text);
}

/*
 * Charges @lost to its event, and reduces it to what earlier records have not told of.
 * Returns false if there is no event.
 */
static bool charge_loss(struct ingester *ingester, const struct record *record,
			struct lost_record *lost)
{
	const struct u64_map_slot *named = u64_map_find(&ingester->event_by_id, lost->id);
	u32 index = ingester_event_of(ingester, record);
	struct ingested_event *event;
	u64 known;

	if (index == NO_ID)
		return false;
	event = &ingester->events.data[named ? named->value : index];
	known = MAX(event->lost_in_rings, event->lost_in_total);
	if (record->type == PERF_RECORD_LOST)
		event->lost_in_rings += lost->count;
	else
		event->lost_in_total += lost->count;
	lost->count = MAX(event->lost_in_rings, event->lost_in_total) - known;
	if (event->id != NO_ID)
		ingester->builder.profile->events.data[event->id].lost += lost->count;
	return true;
}

/* Returns false if @record is malformed. */
static bool add_sideband(struct ingester *ingester, const struct record *record)
{
	const struct mapping *mapping;
	struct sideband sideband;

	if (!sideband_decode(record, &sideband) ||
	    (sideband.kind == SIDEBAND_LOST && !charge_loss(ingester, record, &sideband.lost)))
		return false;
	if (sideband.kind == SIDEBAND_CGROUP)
		u64_map_insert(&ingester->cgroup_by_id, sideband.cgroup.id)->value =
			strpool_intern(&ingester->cgroup_paths, sideband.cgroup.path);
	mapping = sideband_apply(&sideband, ingester->tasks, &ingester->throttled_since,
				 &builder_source(&ingester->builder)->quality);
	if (mapping)
		note_mapping(ingester, mapping, &sideband);
	if (sideband.kind == SIDEBAND_COMMAND_LINE && ingester->options.keep_command_lines)
		backdate_command_line(ingester, &sideband.command_line);
	if (sideband.kind == SIDEBAND_FORK)
		note_fork(ingester, &sideband.task);
	return true;
}

static struct error *add_sample_record(struct ingester *ingester, const struct record *record)
{
	u32 event = ingester_event_of(ingester, record);
	struct sample sample;

	ingester->sample_record = record;
	if (event == NO_ID)
		ingester->orphan_samples++;
	else if (!record_decode_sample(record, &ingester->events.data[event].attr, &sample))
		ingester->malformed_records++;
	else if (unlikely(deferred_is_wanted(&sample)))
		return deferred_hold(ingester, record, sample.origin.tid);
	else
		return ingester_add_sample(ingester, event, &sample);
	return NULL;
}

/* User frames end a thread's wait for them. So does its exit, or a change of its image or name. */
static struct error *end_deferral(struct ingester *ingester, const struct record *record)
{
	bool has_frames = record->type == RECORD_CALLCHAIN_DEFERRED;
	u32 event = ingester_event_of(ingester, record);
	struct deferred_record frames;
	struct record_origin origin;

	if (!has_frames && record->type != PERF_RECORD_EXIT && record->type != PERF_RECORD_COMM)
		return NULL;
	if (event == NO_ID ||
	    !record_decode_origin(record, &ingester->events.data[event].attr, &origin) ||
	    (has_frames && !record_decode_deferred(record, &frames)))
		return NULL;
	return deferred_release(ingester, origin.tid, has_frames ? &frames : NULL);
}

static struct error *show_if_wanted(struct ingester *ingester, const struct record *record)
{
	return unlikely(record_types_have(&ingester->options.records, record->type)) ?
		       detail_show_record(ingester, record) :
		       NULL;
}

/* Returns false if @record is of another kind. */
static bool begin_run(struct ingester *ingester, const struct record *record)
{
	struct cursor body;

	if (own_record_identify(record, &body) != OWN_RECORD_RUN)
		return false;
	if (record_decode_run(body, &builder_source(&ingester->builder)->run_command))
		ingester->run = ++ingester->builder.profile->run_count;
	else
		ingester->malformed_records++;
	return true;
}

struct error *ingester_add_record(struct ingester *ingester, const struct record *record)
{
	if (likely(record->type == PERF_RECORD_SAMPLE)) {
		TRY(show_if_wanted(ingester, record));
		return add_sample_record(ingester, record);
	}
	if (runtime_locator_add_record(&ingester->locator.runtimes, record) ||
	    wait_details_add_record(ingester, record) || begin_run(ingester, record))
		return NULL;
	if (ingester->deferred.count)
		TRY(end_deferral(ingester, record));
	ingester->malformed_records += !add_sideband(ingester, record);
	return show_if_wanted(ingester, record);
}

void ingester_sync(struct ingester *ingester)
{
	backlog_settle(&ingester->backlog);
	locator_name_new(&ingester->locator);
	builder_sync(&ingester->builder);
}

void ingester_restart(struct ingester *ingester, struct profile *profile)
{
	backlog_settle(&ingester->backlog);
	locator_reset(&ingester->locator);
	symbolizer_trim(ingester->symbolizer, KEPT_SYMBOLS_SIZE);
	vec_deinit(&ingester->cgroup_names);
	wait_details_deinit(&ingester->wait_details);
	begin_source(ingester, profile, "");
	describe_live_source(ingester);
	vec_for_each(event, &ingester->events) {
		event->id = NO_ID;
		show_unless_dummy(ingester, event);
	}
}

struct error *ingester_finish(struct ingester *ingester)
{
	struct notes *notes = ingester->options.notes;
	const char *path;

	TRY(deferred_release_all(ingester));
	TRY(backlog_flush(&ingester->backlog));
	ingester_sync(ingester);
	locator_explain(&ingester->locator);
	path = profile_text(ingester->builder.profile, builder_source(&ingester->builder)->path);
	notes_add(notes, error_context(branches_explain_depth(ingester), "%s", path));
	if (ingester->malformed_records)
		notes_add(notes, error_new("%s: skipped %llu malformed records", path,
					   ingester->malformed_records));
	if (ingester->orphan_samples)
		notes_add(notes,
			  error_new("%s: skipped %llu samples of events that it does not list",
				    path, ingester->orphan_samples));
	return NULL;
}
