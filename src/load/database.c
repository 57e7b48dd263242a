#include <sprof/load/database.h>

#include "builder.h"

#include <time.h>

#define UNNAMED_CAUSE "no symbols for it were found before it was pushed"
#define UNNAMED_REMEDY "install its debug symbols on the hosts that push"

struct database_loader {
	struct profile *profile;
	const struct load_options *options;
	struct query query;
	struct query_answer answer;
	u32 first_source;
	struct u64_map source_by_host;
	struct u64_map event_by_name;
	/* By event: the totals that the windows state, less the samples that have been added. */
	VEC(struct remainder {
		u64 samples;
		u64 weight;
	}) remainders;
};

static void loader_deinit(struct database_loader *loader)
{
	query_answer_deinit(&loader->answer);
	u64_map_deinit(&loader->source_by_host);
	u64_map_deinit(&loader->event_by_name);
	vec_deinit(&loader->remainders);
}

static struct error *not_stored(const char *what, const char *remedy)
{
	return error_remedy(error_new("a database does not have %s", what), "%s", remedy);
}

static struct error *check_options(const struct load_options *options)
{
	static const char read_recording[] = "read a recording instead";

	if (options->observe || options->keep_waits)
		return not_stored("single samples, but only their sums", read_recording);
	if (options->keep_cpus)
		return not_stored("the CPUs of samples", read_recording);
	if (options->traits || options->branches || options->weigh_by_latency ||
	    options->switch_on || options->switch_off)
		return not_stored("the details of samples that these options need", read_recording);
	if (options->no_demangle || options->runtime_internals || options->kallsyms)
		return error_remedy(
			error_new("its frames were named when they were pushed"),
			"give --no-demangle, --runtime-internals and --kallsyms to `sprof push`");
	if (options->symfs || options->vmlinux)
		notes_add(
			options->notes,
			error_new(
				"a database's frames were named when they were pushed, so --symfs and --vmlinux serve only to annotate"));
	return NULL;
}

static void add_time_line(struct builder *builder, const char *title, u64 time)
{
	char text[sizeof("Thu Jan  1 00:00:00 1970")] = "";
	AUTO_FREE char *line = NULL;
	struct tm local;

	strftime(text, sizeof(text), "%a %b %e %T %Y",
		 localtime_r(&(time_t){ (time_t)time }, &local));
	line = string_format("%s : %s", title, text);
	builder_add_header_line(builder, line, false, false);
}

static void describe_source(struct builder *builder, const struct host_facts *facts)
{
	struct profile_source *source = builder_source(builder);
	AUTO_FREE char *host =
		string_format("hostname : %s", profile_text(builder->profile, facts->host));
	AUTO_FREE char *windows = string_format("windows : %llu", facts->windows);

	source->kind = SOURCE_DATABASE;
	source->host = facts->host;
	source->arch = facts->arch;
	source->captured_at = facts->first_time;
	source->quality = facts->quality;
	/* On a timeline, these would say that the sums have times. */
	if (!builder->options->keep_timeline) {
		source->first_time = facts->start_ns;
		source->last_time = facts->end_ns;
		source->has_clock_offset = facts->end_ns;
	}
	builder_add_header_line(builder, host, false, false);
	builder_add_header_line(builder, windows, false, false);
	add_time_line(builder, "first window", facts->first_time);
	add_time_line(builder, "last window", facts->last_time);
}

/* The facts of all hosts as those of one, with no events. */
static struct host_facts merge_hosts(const struct database_loader *loader)
{
	const struct host_facts *hosts = loader->answer.hosts.data;
	const size_t count = loader->answer.hosts.len;
	AUTO_FREE char *name = string_format("%zu hosts", count);
	struct host_facts all = hosts[0];

	if (count > 1)
		all.host = profile_intern(loader->profile, name);
	for (const struct host_facts *host = hosts + 1; host < hosts + count; host++) {
		if (host->arch != all.arch)
			all.arch = 0;
		if (memcmp(&host->quality.setup, &all.quality.setup, sizeof(all.quality.setup)) !=
		    0)
			all.quality.setup = (struct recording_setup){ 0 };
		all.first_time = MIN(all.first_time, host->first_time);
		all.last_time = MAX(all.last_time, host->last_time);
		if (host->start_ns && (!all.start_ns || host->start_ns < all.start_ns))
			all.start_ns = host->start_ns;
		all.end_ns = MAX(all.end_ns, host->end_ns);
		all.windows += host->windows;
		all.dropped_samples += host->dropped_samples;
		quality_add(&all.quality, &host->quality);
	}
	return all;
}

/* The stated totals stand in for the samples at first, as events are merged only if they have some. */
static void add_events(struct database_loader *loader, const struct host_facts *host, u32 ordinal)
{
	/* A builder merges an event with a like one only after the first source. */
	struct builder builder = { loader->profile, loader->options, ordinal };

	vec_for_each(facts, &host->events) {
		const struct u64_map_slot *known =
			u64_map_find(&loader->event_by_name, facts->event.name);
		struct profile_event entry = facts->event, *event;
		event_id id;

		entry.samples = entry.weight = entry.lost = 0;
		id = known ? (event_id)known->value : builder_intern_event(&builder, &entry);
		u64_map_insert(&loader->event_by_name, entry.name)->value = id;
		event = &loader->profile->events.data[id];
		event->has_stacks |= entry.has_stacks;
		event->samples += facts->event.samples;
		event->weight += facts->event.weight;
		event->lost += facts->event.lost;
		vec_resize(&loader->remainders, loader->profile->events.len, 0);
		loader->remainders.data[id].samples += facts->event.samples;
		loader->remainders.data[id].weight += facts->event.weight;
	}
}

static void add_sources(struct database_loader *loader, const char *name)
{
	const bool is_merged = loader->query.ignores & IGNORE_HOSTS;
	const struct host_facts all = merge_hosts(loader);
	u32 ordinal = loader->first_source;

	vec_for_each(host, &loader->answer.hosts) {
		if (!is_merged || ordinal == loader->first_source) {
			struct builder builder =
				builder_begin(loader->profile, loader->options, name);

			describe_source(&builder, is_merged ? &all : host);
			u64_map_insert(&loader->source_by_host, is_merged ? 0 : host->host)->value =
				builder.source;
		}
		add_events(loader, host, ordinal++);
	}
	if (all.dropped_samples)
		notes_add(
			loader->options->notes,
			error_new("%s: %llu samples are missing in or before this range, as their "
				  "hosts could not push them and had to drop them",
				  name, all.dropped_samples));
}

static void add_sum(struct database_loader *loader, const struct query_sum *sum)
{
	const struct query_answer *answer = &loader->answer;
	const struct query_stack *stack =
		&answer->stacks.data[u64_map_find(&answer->stack_by_id, sum->stack)->value];
	const struct u64_map_slot *source = u64_map_find(&loader->source_by_host, sum->host);
	const struct u64_map_slot *event = u64_map_find(&loader->event_by_name, stack->event);
	struct profile_sample sample = { .weight = sum->weight };
	struct builder builder = { loader->profile, loader->options };
	struct remainder *remainder;

	/* A new host or event has come since the facts were read, and so after the query began. */
	if (!source || !event)
		return;
	builder.source = (u32)source->value;
	sample.key = (struct bucket_key){
		.event = (event_id)event->value,
		.thread = profile_intern_thread(
			loader->profile, &(struct profile_thread){ sum->pid, sum->tid, stack->comm,
								   sum->cgroup, builder.source }),
		.stack = stack->stack,
		.cpu = NO_ID,
		.state = stack->state,
	};
	builder_count_sample(&builder, &sample, sum->samples);
	remainder = &loader->remainders.data[sample.key.event];
	remainder->samples -= MIN(remainder->samples, sum->samples);
	remainder->weight -= MIN(remainder->weight, sum->weight);
}

/*
 * What the server's filters left out still counts in the base of percentages, as it does in a file.
 * Without such a filter, nothing may be left.
 */
static struct error *settle_remainders(struct database_loader *loader)
{
	const struct selection *selection = &loader->query.selection;

	for (event_id id = 0; id < loader->remainders.len; id++) {
		const struct remainder *remainder = &loader->remainders.data[id];
		struct profile_event *event = &loader->profile->events.data[id];

		if (remainder->samples && !selection->comms && !selection->cgroups)
			return error_remedy(
				error_new("the answer lacks %llu samples of %s that were pushed",
					  remainder->samples,
					  profile_text(loader->profile, event->name)),
				"try again; if it stays so, the server has lost data");
		event->samples += remainder->samples;
		event->weight += remainder->weight;
		event->unloaded_samples += remainder->samples;
		event->unloaded_weight += remainder->weight;
	}
	return NULL;
}

/* The usual remedy, --symfs, is of no use to the reader of a database. */
static void explain_unnamed(struct database_loader *loader, size_t first_function)
{
	struct profile *profile = loader->profile;
	struct profile_source *source = &profile->sources.data[loader->first_source];
	const str_id cause = profile_intern(profile, UNNAMED_CAUSE);
	const str_id remedy = profile_intern(profile, UNNAMED_REMEDY);
	AUTO_FREE bool *is_done = NEW_ARRAY(bool, profile->objects.len);

	for (size_t id = first_function; id < profile->functions.len; id++) {
		const struct profile_function *function = &profile->functions.data[id];
		const struct profile_object *object = &profile->objects.data[function->object];
		const bool is_file = object->kind == CODE_USER &&
				     profile_text(profile, object->path)[0] == '/';

		if (!(function->flags & FUNCTION_UNNAMED) || is_done[function->object] ||
		    (object->kind == CODE_JIT && !object->runtime))
			continue;
		is_done[function->object] = true;
		vec_push(&source->unnamed,
			 (struct unnamed_reason){ function->object, cause, is_file ? remedy : 0 });
	}
}

static struct error *add_samples(struct database_loader *loader)
{
	const size_t first_function = loader->profile->functions.len;

	TRY(query_samples(&loader->query, &loader->answer));
	for (event_id id = 0; id < loader->remainders.len; id++) {
		loader->profile->events.data[id].samples -= loader->remainders.data[id].samples;
		loader->profile->events.data[id].weight -= loader->remainders.data[id].weight;
	}
	vec_for_each(sum, &loader->answer.sums)
		add_sum(loader, sum);
	explain_unnamed(loader, first_function);
	return settle_remainders(loader);
}

struct error *load_database(struct profile *profile, const char *name, struct database *database,
			    const struct selection *selection, u32 ignores,
			    const struct load_options *options)
{
	CLEANUP(loader_deinit)
	struct database_loader loader = {
		profile,
		options,
		{ database,
		  profile,
		  *selection,
		  ignores,
		  { options->no_inline, options->short_names, options->source_lines } },
		.first_source = (u32)profile->sources.len,
	};

	TRY(check_options(options));
	TRY(query_facts(&loader.query, &loader.answer));
	if (!loader.answer.hosts.len)
		return NULL;
	add_sources(&loader, name);
	return options->depth == LOAD_EVERYTHING ? add_samples(&loader) : NULL;
}
