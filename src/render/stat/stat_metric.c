#include "stat_metric.h"

#define HARDWARE(event, base) PERF_COUNT_HW_##event, PERF_COUNT_HW_##base, PERF_TYPE_HARDWARE
#define LOAD_MISSES(cache)                                                   \
	PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, \
		PERF_COUNT_HW_CACHE_##cache, PERF_TYPE_HW_CACHE

/* An event that is shown against another of its type. */
static const struct quotient {
	u64 config;
	u64 base_config;
	u32 type;
	enum metric_form form;
	const char *unit;
} quotients[] = {
	{ HARDWARE(INSTRUCTIONS, CPU_CYCLES), METRIC_RATIO, "insn per cycle" },
	{ HARDWARE(BRANCH_MISSES, BRANCH_INSTRUCTIONS), METRIC_PERCENT, "of all branches" },
	{ HARDWARE(CACHE_MISSES, CACHE_REFERENCES), METRIC_PERCENT, "of all cache refs" },
	{ HARDWARE(STALLED_CYCLES_FRONTEND, CPU_CYCLES), METRIC_PERCENT, "frontend cycles idle" },
	{ HARDWARE(STALLED_CYCLES_BACKEND, CPU_CYCLES), METRIC_PERCENT, "backend cycles idle" },
	{ LOAD_MISSES(L1D), METRIC_PERCENT, "of all L1-dcache accesses" },
	{ LOAD_MISSES(L1I), METRIC_PERCENT, "of all L1-icache accesses" },
	{ LOAD_MISSES(LL), METRIC_PERCENT, "of all LL-cache accesses" },
	{ LOAD_MISSES(DTLB), METRIC_PERCENT, "of all dTLB cache accesses" },
	{ LOAD_MISSES(ITLB), METRIC_PERCENT, "of all iTLB cache accesses" },
};

static bool is_event(const struct event_spec *event, u32 type, u64 config)
{
	struct perf_event_attr attr = event_spec_as_generic(event);

	return attr.type == type && (attr.config & PERF_HW_EVENT_MASK) == config;
}

static bool is_usable_base(const struct stat_row *base, const struct stat_row *row)
{
	return base->place == row->place && base->cgroup == row->cgroup && base->count.mean > 0;
}

/* Whether both count at the same privilege levels, on the same type of core. */
static bool have_same_scope(const struct event_spec *one, const struct event_spec *other)
{
	struct perf_event_attr a = event_spec_as_generic(one), b = event_spec_as_generic(other);

	return a.exclude_user == b.exclude_user && a.exclude_kernel == b.exclude_kernel &&
	       a.config >> PERF_PMU_TYPE_SHIFT == b.config >> PERF_PMU_TYPE_SHIFT;
}

static struct stat_metric figure(const char *unit, enum metric_form form, double value)
{
	return (struct stat_metric){ unit, form, value, value };
}

static struct stat_metric against_base(const struct stat_table *table, const struct stat_row *row,
				       const struct quotient *quotient)
{
	double factor = quotient->form == METRIC_PERCENT ? 100 : 1;

	vec_for_each(base, &table->rows)
		if (is_event(base->event, quotient->type, quotient->base_config) &&
		    is_usable_base(base, row) && have_same_scope(base->event, row->event))
			return figure(quotient->unit, quotient->form,
				      factor * row->count.mean / base->count.mean);
	return (struct stat_metric){ 0 };
}

static struct stat_metric against_clock(const struct stat_row *row, double clock_ns)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	double rate = row->count.mean / clock_ns;
	size_t unit = 0;

	if (is_event(row->event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES))
		return figure("GHz", METRIC_RATE, rate);
	for (rate *= NSEC_PER_SEC; rate >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		rate /= 1000;
	return (struct stat_metric){ units[unit], METRIC_RATE, rate,
				     row->count.mean / clock_ns * NSEC_PER_SEC };
}

const char *stat_metric_plain_unit(const struct event_spec *event)
{
	if (event->unit)
		return NULL;
	if (event_attr_is_clock(&event->attr))
		return "CPUs utilized";
	for (size_t i = 0; i < ARRAY_SIZE(quotients); i++)
		if (is_event(event, quotients[i].type, quotients[i].config))
			return quotients[i].unit;
	return is_event(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES) ? "GHz" : "/sec";
}

struct stat_metric stat_metric_of(const struct stat_table *table, const struct stat_row *row)
{
	const struct perf_event_attr *attr = &row->event->attr;

	/* A count in joules or bytes has no rate of events. */
	if (!row->count.count || row->event->unit)
		return (struct stat_metric){ 0 };
	if (event_attr_is_clock(attr))
		return figure("CPUs utilized", METRIC_RATE,
			      row->count.mean / MAX(table->elapsed_ns.mean, 1));
	for (size_t i = 0; i < ARRAY_SIZE(quotients); i++)
		if (is_event(row->event, quotients[i].type, quotients[i].config))
			return against_base(table, row, &quotients[i]);
	vec_for_each(clock, &table->rows)
		if (event_attr_is_clock(&clock->event->attr) && is_usable_base(clock, row))
			return against_clock(row, clock->count.mean);
	return (struct stat_metric){ 0 };
}
