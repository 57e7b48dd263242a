#include "fact_rows.h"

#include "rows.h"

#define COUNT(field)                                            \
	{                                                       \
#field, offsetof(struct profile_quality, field) \
	}
#define CUT(name, cause)                                                   \
	{                                                                  \
		"cut_" name, offsetof(struct profile_quality, cuts[cause]) \
	}

/* The fields of struct profile_quality that add up. Databases store these names. */
static const struct count {
	const char *name;
	size_t offset;
} counts[] = {
	COUNT(lost_samples),
	COUNT(throttled_ns),
	COUNT(throttle_count),
	COUNT(target_cpu_ns),
	COUNT(target_kernel_ns),
	COUNT(skipped_samples),
	COUNT(others_lost),
	COUNT(lost_with_room),
	COUNT(ended_periods_ns),
	CUT("unexplained", CUT_UNEXPLAINED),
	CUT("copy_size", CUT_COPY_SIZE),
	CUT("outside_copy", CUT_OUTSIDE_COPY),
	CUT("no_rules", CUT_NO_RULES),
	CUT("no_binary", CUT_NO_BINARY),
	CUT("no_mapping", CUT_NO_MAPPING),
	CUT("jit", CUT_JIT),
	CUT("in_bpf", CUT_IN_BPF),
	CUT("frame_pointer", CUT_FRAME_POINTER),
	CUT("precise", CUT_PRECISE),
	CUT("return_probe", CUT_RETURN_PROBE),
	CUT("runtime_frame", CUT_RUNTIME_FRAME),
	CUT("runtime_depth", CUT_RUNTIME_DEPTH),
};

#define for_each_count(count) \
	for (const struct count *(count) = counts; (count) < counts + ARRAY_SIZE(counts); (count)++)

static u64 *field_of(struct profile_quality *quality, const struct count *count)
{
	return (u64 *)((char *)quality + count->offset);
}

static u64 value_of(const struct profile_quality *quality, const struct count *count)
{
	return *(const u64 *)((const char *)quality + count->offset);
}

void quality_add(struct profile_quality *sum, const struct profile_quality *part)
{
	for_each_count(count)
		*field_of(sum, count) += value_of(part, count);
	sum->kernel_excluded |= part->kernel_excluded;
	sum->walked_in_bpf |= part->walked_in_bpf;
}

struct profile_quality quality_share(const struct profile_quality *whole, u64 first, u64 end,
				     u64 total)
{
	struct profile_quality share = *whole;

	for_each_count(count) {
		__uint128_t value = value_of(whole, count);

		if (total)
			*field_of(&share, count) =
				(u64)(value * end / total - value * first / total);
	}
	return share;
}

void fact_list_deinit(struct fact_list *list)
{
	vec_deinit(&list->names);
	vec_deinit(&list->values);
}

void fact_list_add(struct fact_list *list, const char *name, u64 value)
{
	row_put_text(&list->names, name);
	vec_push(&list->values, value);
}

void fact_list_put(const struct fact_list *list, byte_vec *row)
{
	bytes_put_uleb(row, list->values.len);
	vec_append(row, list->names.data, list->names.len);
	bytes_put_uleb(row, list->values.len);
	vec_append(row, list->values.data, list->values.len * sizeof(u64));
}

static void add_unless_zero(struct fact_list *list, const char *name, u64 value)
{
	if (value)
		fact_list_add(list, name, value);
}

void fact_list_add_event(struct fact_list *list, const struct event_facts *facts)
{
	const struct profile_event *event = &facts->event;

	fact_list_add(list, "position", facts->position);
	add_unless_zero(list, "samples", event->samples);
	add_unless_zero(list, "weight", event->weight);
	add_unless_zero(list, "lost", event->lost);
	add_unless_zero(list, "frequency", event->frequency);
	add_unless_zero(list, "in_nanoseconds", event->unit == UNIT_NANOSECONDS);
	add_unless_zero(list, "has_stacks", event->has_stacks);
	add_unless_zero(list, "is_off_cpu", event->is_off_cpu);
}

void fact_apply_to_event(struct event_facts *facts, const char *name, const struct fact *fact)
{
	struct profile_event *event = &facts->event;

	if (strcmp(name, "position") == 0)
		facts->position = fact->least;
	else if (strcmp(name, "samples") == 0)
		event->samples = fact->sum;
	else if (strcmp(name, "weight") == 0)
		event->weight = fact->sum;
	else if (strcmp(name, "lost") == 0)
		event->lost = fact->sum;
	else if (strcmp(name, "frequency") == 0)
		event->frequency = fact->most;
	else if (strcmp(name, "in_nanoseconds") == 0)
		event->unit = UNIT_NANOSECONDS;
	else if (strcmp(name, "has_stacks") == 0)
		event->has_stacks = true;
	else if (strcmp(name, "is_off_cpu") == 0)
		event->is_off_cpu = true;
}

void fact_list_add_window(struct fact_list *list, const struct batch_plan *plan)
{
	const struct profile_quality *quality = &plan->quality;

	fact_list_add(list, "windows", 1);
	add_unless_zero(list, "start_ns", plan->start_ns);
	add_unless_zero(list, "end_ns", plan->end_ns);
	fact_list_add(list, "setup", quality->setup.flags);
	fact_list_add(list, "copy_size", quality->setup.copy_size);
	add_unless_zero(list, "kernel_excluded", quality->kernel_excluded);
	add_unless_zero(list, "walked_in_bpf", quality->walked_in_bpf);
	for_each_count(count)
		add_unless_zero(list, count->name, value_of(quality, count));
}

void fact_apply_to_host(struct host_facts *facts, const char *name, const struct fact *fact)
{
	struct profile_quality *quality = &facts->quality;

	if (strcmp(name, "windows") == 0)
		facts->windows = fact->sum;
	else if (strcmp(name, "start_ns") == 0)
		facts->start_ns = fact->least;
	else if (strcmp(name, "end_ns") == 0)
		facts->end_ns = fact->most;
	else if (strcmp(name, FACT_DROPPED) == 0)
		facts->dropped_samples = fact->sum;
	else if (strcmp(name, "setup") == 0)
		quality->setup.flags = fact->least == fact->most ? (u32)fact->least : 0;
	else if (strcmp(name, "copy_size") == 0)
		quality->setup.copy_size = (u32)fact->least;
	else if (strcmp(name, "kernel_excluded") == 0)
		quality->kernel_excluded = true;
	else if (strcmp(name, "walked_in_bpf") == 0)
		quality->walked_in_bpf = true;
	for_each_count(count)
		if (strcmp(name, count->name) == 0)
			*field_of(quality, count) = fact->sum;
}
