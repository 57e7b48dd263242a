#include "details.h"

#include <sprof/analysis/names.h>
#include <sprof/base/escape.h>
#include <sprof/task/task.h>

#define COMM_WIDTH 16
#define ID_WIDTH 5
#define CPU_DIGITS 3
#define SECONDS_WIDTH 5
#define PERIOD_WIDTH 10
#define NARROW_COMM_WIDTH 8

#define ADDRESS_FIELDS (FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO)
#define FRAME_FIELDS (ADDRESS_FIELDS | FIELD_DSOFF | FIELD_SRCLINE)

/* A part of script.texts. */
struct span {
	size_t start, length;
};

struct script {
	const struct profile *profile;
	const struct script_options *options;
	struct output *out;
	/* The lines of each location in a stack, made when it first appears. */
	VEC(struct span) spans;
	struct output texts;
	u64 text_fields; /* the fields that @texts were made with */
	struct details details;
	u32_vec own_locations; /* of the stack at hand */
	size_t event_width, events_measured;
	u64 base_time;
	bool has_base_time;
};

struct script *script_create(const struct profile *profile, const struct script_options *options,
			     struct output *out)
{
	struct script *script = NEW(struct script);

	*script = (struct script){ profile, options, out, .texts = output_to_memory(),
				   .details = { profile, options } };
	return script;
}

void script_destroy(struct script *script)
{
	vec_deinit(&script->spans);
	vec_deinit(&script->own_locations);
	output_deinit(&script->texts);
	free(script);
}

void script_set_output(struct script *script, struct output *out)
{
	script->out = out;
}

static const struct field_choice *find_choice(const struct script *script,
					      const struct profile_sample *sample)
{
	const struct script_fields *fields = &script->options->fields;

	if (unlikely(sample->detail) && sample->detail->attr.type < SCRIPT_EVENT_TYPES)
		return &fields->of_type[sample->detail->attr.type];
	return &fields->of_others;
}

static u64 choose_fields(const struct script *script, const struct profile_sample *sample,
			 bool shows_stack)
{
	const struct field_choice *fields = find_choice(script, sample);
	u64 defaults = FIELD_COMM | FIELD_TID | FIELD_TIME | FIELD_EVENT | FIELD_TRACE;

	if (fields->replaces_defaults)
		return fields->added & ~fields->removed;
	if (sample->key.cpu != NO_ID)
		defaults |= FIELD_CPU;
	if (!sample->trace)
		defaults |= FIELD_PERIOD;
	if (!sample->trace || shows_stack)
		defaults |= ADDRESS_FIELDS;
	return (defaults | fields->added) & ~fields->removed;
}

static void write_zero_padded(struct output *out, u64 value, int digits)
{
	char *text = output_reserve(out, (size_t)digits);

	out->len += (size_t)digits;
	for (; digits--; value /= 10)
		text[digits] = (char)('0' + value % 10);
}

static void write_id(struct output *out, s32 id)
{
	if (id < 0)
		output_format(out, "%*d", ID_WIDTH, id);
	else
		output_decimal(out, (u64)id, ID_WIDTH);
}

static void write_thread(const struct script *script, const struct profile_thread *thread,
			 u64 fields, bool shows_stack)
{
	struct output *out = script->out;

	if (fields & FIELD_COMM) {
		const char *comm = thread->comm ? profile_text(script->profile, thread->comm) :
						  NAME_UNKNOWN;

		if (unlikely(script->options->narrow_heading)) {
			AUTO_FREE char *start =
				string_format("%*.*s", NARROW_COMM_WIDTH, NARROW_COMM_WIDTH, comm);

			escape_text(out, start);
		} else {
			output_repeat(out, ' ', shows_stack ? 0 : COMM_WIDTH - (s64)strlen(comm));
			output_string(out, comm);
		}
		output_char(out, ' ');
	}
	if (fields & FIELD_PID && fields & FIELD_TID) {
		output_format(out, "%*d/%-*d ", ID_WIDTH, thread->pid, ID_WIDTH, thread->tid);
	} else if (fields & (FIELD_PID | FIELD_TID)) {
		write_id(out, fields & FIELD_PID ? thread->pid : thread->tid);
		output_char(out, ' ');
	}
}

static void write_cpu(struct output *out, u32 cpu)
{
	output_char(out, '[');
	output_repeat(out, '0', CPU_DIGITS - 1 - (cpu >= 10) - (cpu >= 100));
	output_decimal(out, cpu, 0);
	output_string(out, "] ");
}

static void write_time(struct script *script, u64 time)
{
	const struct script_options *options = script->options;
	u64 shown = time;

	if (options->relative_time || options->delta_time) {
		shown = script->has_base_time && time > script->base_time ?
				time - script->base_time :
				0;
		if (options->delta_time || !script->has_base_time)
			script->base_time = time;
		script->has_base_time = true;
	}
	output_decimal(script->out, shown / NSEC_PER_SEC, SECONDS_WIDTH);
	output_char(script->out, '.');
	if (options->nanoseconds)
		write_zero_padded(script->out, shown % NSEC_PER_SEC, 9);
	else
		write_zero_padded(script->out, shown % NSEC_PER_SEC / NSEC_PER_USEC, 6);
	output_string(script->out, ": ");
}

static void write_event(struct script *script, event_id event)
{
	const struct profile *profile = script->profile;
	str_id name = profile->events.data[event].name;

	while (script->events_measured < profile->events.len) {
		size_t width = strpool_length(&profile->strings,
					      profile->events.data[script->events_measured++].name);

		script->event_width = MAX(script->event_width, width);
	}
	output_repeat(script->out, ' ',
		      (s64)(script->event_width - strpool_length(&profile->strings, name)));
	output_string(script->out, profile_text(profile, name));
	output_string(script->out, ": ");
}

/* An inlined frame has no start of its own, so perf gives it the offset in its host. */
static void write_symbol(const struct profile *profile, location_id id,
			 const struct profile_frame *frame, u64 fields, struct output *out)
{
	const struct profile_function *function = &profile->functions.data[frame->function];
	const struct profile_function *host =
		&profile->functions.data[profile_location_function(profile, id)];
	u64 offset = profile->locations.data[id].offset, address;

	output_char(out, ' ');
	if (name_is_address(profile, function, &address)) {
		output_string(out, NAME_UNKNOWN);
		return;
	}
	output_string(out, profile_text(profile, function->name));
	if (fields & FIELD_SYMOFF && !(function->flags & FUNCTION_TRUNCATED) &&
	    !(host->flags & FUNCTION_NO_START) && offset >= host->start &&
	    !profile->objects.data[function->object].runtime) {
		output_string(out, "+0x");
		output_hex(out, offset - host->start, 0);
	}
}

static void write_object(const struct script *script, location_id id, u64 fields,
			 struct output *out)
{
	const struct profile *profile = script->profile;
	const struct profile_object *object =
		&profile->objects.data[profile->locations.data[id].object];
	const char *path = profile_text(profile, object->path ?: object->name);

	if (!(fields & (FIELD_DSO | FIELD_DSOFF)))
		return;
	output_string(out, " (");
	if (script->options->kernel_path && strcmp(path, KERNEL_PATH) == 0)
		escape_text(out, script->options->kernel_path);
	else
		output_string(out, path);
	if (fields & FIELD_DSOFF && !name_is_unknown(profile, object))
		output_format(out, "+0x%llx", profile->locations.data[id].offset);
	output_char(out, ')');
}

static void write_line(const struct profile *profile, const struct profile_frame *frame, u64 fields,
		       struct output *out)
{
	if (fields & FIELD_SRCLINE && frame->file) {
		output_string(out, "\n  ");
		name_write_line(profile, frame, out);
	}
}

static void write_frames(const struct script *script, location_id id, u64 fields,
			 struct output *out)
{
	const struct profile *profile = script->profile;
	struct own_code *own = script->options->own;
	bool only_own = own && own_code_at(own, id) != NO_ID;
	u32 count;
	const struct profile_frame *frames = profile_location_frames(profile, id, &count);

	for (u32 i = 0; i < count; i++) {
		bool is_inlined = profile->functions.data[frames[i].function].flags &
				  FUNCTION_INLINED;

		if (only_own &&
		    !own_code_has_frame(own, profile->locations.data[id].first_frame + i))
			continue;
		output_char(out, '\t');
		output_hex(out, profile->locations.data[id].offset, ADDRESS_WIDTH);
		if (fields & FIELD_SYM)
			write_symbol(profile, id, &frames[i], fields, out);
		if (!is_inlined)
			write_object(script, id, fields, out);
		write_line(profile, &frames[i], fields, out);
		if (is_inlined)
			output_string(out, NAME_INLINED_SUFFIX);
		output_char(out, '\n');
	}
}

static u32 depth_to_last_frame(const struct script *script, const location_id *locations, u32 depth)
{
	for (u32 i = 0; i < depth; i++)
		if (matcher_takes_function(script->options->last_frames,
					   profile_location_function(script->profile,
								     locations[i])))
			return i + 1;
	return depth;
}

/* One text serves every stack with that location, unless types of event differ in their fields. */
static void write_stack(struct script *script, stack_id stack, u64 fields)
{
	u32 depth;
	const location_id *locations = profile_stack_locations(script->profile, stack, &depth);

	if (script->options->own) {
		script->own_locations.len = 0;
		own_code_narrow(script->options->own, stack, &script->own_locations);
		locations = script->own_locations.data;
		depth = (u32)script->own_locations.len;
	}
	if (script->options->max_stack)
		depth = (u32)MIN(depth, script->options->max_stack);
	if (script->options->last_frames)
		depth = depth_to_last_frame(script, locations, depth);
	if (unlikely(script->text_fields != (fields & FRAME_FIELDS))) {
		script->text_fields = fields & FRAME_FIELDS;
		script->spans.len = script->texts.len = 0;
	}
	vec_resize(&script->spans, script->profile->locations.len, 0);
	output_char(script->out, '\n');
	for (u32 i = 0; i < depth; i++) {
		const struct span *span = &script->spans.data[locations[i]];

		__builtin_prefetch(script->texts.data + span->start);
		__builtin_prefetch(script->texts.data + span->start + span->length);
	}
	for (u32 i = 0; i < depth; i++) {
		struct span *span = &script->spans.data[locations[i]];

		if (unlikely(!span->length)) {
			span->start = script->texts.len;
			write_frames(script, locations[i], fields, &script->texts);
			span->length = script->texts.len - span->start;
		}
		output_bytes(script->out, script->texts.data + span->start, span->length);
	}
}

/* With --own, the address is that of the user's code, as a stack would show it. */
static bool write_own_address(const struct script *script, stack_id stack, u64 fields)
{
	const struct profile *profile = script->profile;
	u32 depth;
	const location_id *locations = profile_stack_locations(profile, stack, &depth);

	for (u32 i = 0; i < depth; i++) {
		u32 frame = own_code_at(script->options->own, locations[i]);

		if (frame == NO_ID)
			continue;
		output_hex(script->out, profile->locations.data[locations[i]].offset,
			   ADDRESS_WIDTH);
		if (fields & FIELD_SYM)
			write_symbol(profile, locations[i], &profile->frames.data[frame], fields,
				     script->out);
		write_object(script, locations[i], fields, script->out);
		write_line(profile, &profile->frames.data[frame], fields, script->out);
		return true;
	}
	return false;
}

static void write_address(const struct script *script, const struct profile_sample *sample,
			  u64 fields)
{
	const struct profile *profile = script->profile;
	u32 depth, count;
	const location_id *locations = profile_stack_locations(profile, sample->key.stack, &depth);
	const struct profile_frame *frames;

	output_char(script->out, ' ');
	if (script->options->own && write_own_address(script, sample->key.stack, fields))
		return;
	output_hex(script->out, sample->ip, ADDRESS_WIDTH);
	if (!depth)
		return;
	frames = profile_location_frames(profile, locations[0], &count);
	if (fields & FIELD_SYM)
		write_symbol(profile, locations[0], &frames[count - 1], fields, script->out);
	write_object(script, locations[0], fields, script->out);
	write_line(profile, &frames[0], fields, script->out);
}

static void write_heading(struct script *script, const struct profile_sample *sample, u64 fields,
			  bool shows_stack)
{
	write_thread(script, &script->profile->threads.data[sample->key.thread], fields,
		     shows_stack && fields & FIELD_IP);
	if (fields & FIELD_CPU && unlikely(script->options->narrow_heading))
		output_format(script->out, "%3u ", sample->key.cpu);
	else if (fields & FIELD_CPU)
		write_cpu(script->out, sample->key.cpu);
	if (unlikely(fields & DETAIL_FIELDS))
		details_write_before_time(&script->details, script->out);
	if (fields & FIELD_TIME)
		write_time(script, sample->time);
}

struct error *script_write_record(struct script *script, const struct profile_sample *record)
{
	bool shows_stack = record->detail->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
			   !script->options->hide_stacks;
	u64 fields = choose_fields(script, record, shows_stack);

	if (script->options->dumps_records) {
		script_dump_record(record, script->out);
		return NULL;
	}
	if (record->key.cpu == NO_ID)
		fields &= ~(u64)FIELD_CPU;
	if (record->key.thread != NO_ID) {
		TRY(details_begin(&script->details, record, fields));
		write_heading(script, record, fields, shows_stack);
	}
	script_write_record_body(record->detail, script->out);
	return NULL;
}

struct error *script_write(struct script *script, const struct profile_sample *sample)
{
	const struct profile *profile = script->profile;
	const struct profile_event *event = &profile->events.data[sample->key.event];
	const struct profile_thread *thread = &profile->threads.data[sample->key.thread];
	bool shows_stack = event->has_stacks && !script->options->hide_stacks;
	u64 fields = choose_fields(script, sample, shows_stack);
	struct output *out = script->out;

	if (fields & FIELD_CPU && sample->key.cpu == NO_ID)
		return error_remedy(
			error_new("the samples of %s do not say which CPU they ran on",
				  profile_text(profile, event->name)),
			"leave out the field cpu, or record with --sample-cpu, -a or -C");
	if (unlikely(!fields) && find_choice(script, sample)->replaces_defaults)
		return NULL;
	if (unlikely(fields & DETAIL_FIELDS))
		TRY(details_begin(&script->details, sample, fields));
	write_heading(script, sample, fields, shows_stack);
	if (fields & FIELD_PERIOD) {
		output_decimal(out, sample->weight, PERIOD_WIDTH);
		output_char(out, ' ');
	}
	if (fields & FIELD_EVENT)
		write_event(script, sample->key.event);
	if (fields & FIELD_CGROUP)
		output_format(out, "%s ",
			      thread->cgroup ? profile_text(profile, thread->cgroup) :
					       NAME_UNKNOWN);
	if (fields & FIELD_TRACE && sample->trace)
		output_string(out, sample->trace);
	if (fields & FIELD_ADDR)
		output_hex(out, sample->data_address, ADDRESS_WIDTH);
	if (unlikely(fields & DETAIL_FIELDS))
		details_write_before_ip(&script->details, out);
	if (fields & FIELD_IP && shows_stack)
		write_stack(script, sample->key.stack, fields);
	else if (fields & FIELD_IP)
		write_address(script, sample, fields);
	if (unlikely(fields & DETAIL_FIELDS))
		details_write_after_ip(&script->details, out);
	output_char(out, '\n');
	if (unlikely(fields & FIELD_SRCCODE))
		details_write_after_line(&script->details, out);
	return NULL;
}
