/* The slow way into a profile, for a command that asks more of a sample than its stack. */
#include <sprof/base/parse.h>

#include "ingester.h"

bool traits_are_wanted(const struct load_options *options)
{
	return options->traits || options->branches || options->details || options->switch_on ||
	       options->switch_off;
}

u32 traits_recorded(const struct perf_event_attr *attr)
{
	static const struct {
		u64 fields;
		u32 traits;
	} sources[] = {
		{ PERF_SAMPLE_CPU, TRAIT_BIT(TRAIT_SOCKET) },
		{ PERF_SAMPLE_RAW, TRAIT_BIT(TRAIT_TRACE) },
		{ PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT, TRAIT_BIT(TRAIT_WEIGHT) },
		{ SAMPLE_WEIGHT_STRUCT,
		  TRAIT_BIT(TRAIT_INSTRUCTION_LATENCY) | TRAIT_BIT(TRAIT_STAGE_CYCLES) },
		{ PERF_SAMPLE_TRANSACTION, TRAIT_BIT(TRAIT_TRANSACTION) },
		{ PERF_SAMPLE_DATA_SRC, TRAIT_BIT(TRAIT_DATA_SOURCE) },
		{ PERF_SAMPLE_ADDR, TRAIT_BIT(TRAIT_DATA_ADDRESS) },
		{ PERF_SAMPLE_PHYS_ADDR, TRAIT_BIT(TRAIT_PHYSICAL_ADDRESS) },
		{ SAMPLE_DATA_PAGE_SIZE, TRAIT_BIT(TRAIT_DATA_PAGE_SIZE) },
		{ SAMPLE_CODE_PAGE_SIZE, TRAIT_BIT(TRAIT_CODE_PAGE_SIZE) },
		{ PERF_SAMPLE_BRANCH_STACK, BRANCH_TRAITS | TRAIT_BIT(TRAIT_WEIGHT) },
	};
	u32 traits = TRAIT_BIT(TRAIT_MODE) | TRAIT_BIT(TRAIT_IP);

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		traits |= attr->sample_type & sources[i].fields ? sources[i].traits : 0;
	return traits;
}

bool traits_give_stacks(const struct load_options *options, const struct perf_event_attr *attr)
{
	if (options->branches && attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return options->branches == BRANCHES_AS_HISTORY;
	return attr->sample_type & PERF_SAMPLE_CALLCHAIN;
}

u32 traits_intern(struct ingester *ingester, const struct profile_traits *traits)
{
	struct profile_traits kept = { 0 };

	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		if (ingester->options.traits & TRAIT_BIT(trait))
			kept.values[trait] = traits->values[trait];
	return profile_intern_traits(ingester->builder.profile, &kept);
}

static struct profile_traits find_traits(struct ingester *ingester,
					 const struct perf_event_attr *attr,
					 const struct sample *sample)
{
	const u32_vec *sockets = &ingester->sockets;
	const char *trace = ingester->options.traits & TRAIT_BIT(TRAIT_TRACE) ?
				    ingester_trace_text(ingester, attr, sample) :
				    NULL;
	struct sample_extras extras;

	ingester->malformed_records += !sample_decode_extras(sample, attr, &extras);
	return (struct profile_traits){ {
		[TRAIT_MODE] = sample_mode(sample),
		[TRAIT_IP] = sample->ip,
		[TRAIT_SOCKET] = sample->origin.cpu < sockets->len ?
					 sockets->data[sample->origin.cpu] :
					 NO_ID,
		[TRAIT_TRACE] = profile_intern(ingester->builder.profile, trace),
		[TRAIT_WEIGHT] = extras.weight,
		[TRAIT_INSTRUCTION_LATENCY] = extras.instruction_latency,
		[TRAIT_STAGE_CYCLES] = extras.stage_cycles,
		[TRAIT_TRANSACTION] = extras.transaction,
		[TRAIT_DATA_SOURCE] = extras.data_source,
		[TRAIT_DATA_ADDRESS] = sample->address,
		[TRAIT_PHYSICAL_ADDRESS] = extras.physical_address,
		[TRAIT_DATA_PAGE_SIZE] = extras.data_page_size,
		[TRAIT_CODE_PAGE_SIZE] = extras.code_page_size,
	} };
}

/* As with --event, the modifiers may be left out. */
static bool is_named(const struct ingested_event *event, const char *name)
{
	return name && string_starts_with(event->name, name) &&
	       (!event->name[strlen(name)] || event->name[strlen(name)] == ':');
}

/* Whether a sample of @event lies between those of --switch-on and --switch-off. */
static bool passes_switches(struct ingester *ingester, const struct ingested_event *event)
{
	const struct load_options *options = &ingester->options;

	if (!is_named(event, ingester->is_switched_off ? options->switch_on : options->switch_off))
		return !ingester->is_switched_off;
	ingester->is_switched_off = !ingester->is_switched_off;
	return options->keep_switches;
}

static struct error *check_switch(const struct ingester *ingester, const char *option,
				  const char *name)
{
	CLEANUP(output_deinit) struct output names = output_to_memory();

	vec_for_each(event, &ingester->events) {
		if (!name || is_named(event, name))
			return NULL;
		output_format(&names, "%s%s", names.len ? ", " : "", event->name);
	}
	return error_remedy(error_new("it has no event '%s' for %s", name, option), "it has: %s",
			    output_text(&names));
}

struct error *traits_check_switches(const struct ingester *ingester)
{
	TRY(check_switch(ingester, "--switch-on", ingester->options.switch_on));
	return check_switch(ingester, "--switch-off", ingester->options.switch_off);
}

struct error *traits_add_sample(struct ingester *ingester, const struct ingested_event *event,
				const struct sample *sample, struct profile_sample *added)
{
	const struct load_options *options = &ingester->options;
	struct profile_traits traits;

	if (!passes_switches(ingester, event))
		return NULL;
	if (options->details)
		return detail_add_sample(ingester, &event->attr, sample, added);
	traits = find_traits(ingester, &event->attr, sample);
	if (options->branches == BRANCHES_AS_SAMPLES || options->branches == BRANCHES_AS_BLOCKS)
		return branches_add(ingester, sample, &traits, added);
	/* As in perf's memory mode, an access counts by how long it took. */
	if (options->weigh_by_latency)
		added->weight = traits.values[TRAIT_WEIGHT] ?: 1;
	added->key.traits = traits_intern(ingester, &traits);
	return backlog_add(&ingester->backlog, added, &ingester->locations);
}
