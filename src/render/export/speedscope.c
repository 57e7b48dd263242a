/* speedscope's own format: a sampled profile for each thread, over one table of frames. */
#include "extract.h"
#include "json_writer.h"
#include "render/flame/palette.h"

#include <sprof/render/export.h>

/* The format has no thread states, so a wait ends in a frame that names its state. */
static u32 wait_frame(const struct extract *extract, enum thread_state state)
{
	return (u32)extract->symbols.old_ids.len + state - STATE_BLOCKED;
}

static void write_frame(struct json *json, const char *name, const char *file)
{
	json_open_object(json, NULL);
	json_string(json, "name", name);
	if (*file)
		json_string(json, "file", file);
	json_close_object(json);
}

static void write_frames(struct json *json, const struct extract *extract)
{
	const struct profile *profile = extract->profile;

	json_open_object(json, "shared");
	json_open_array(json, "frames");
	/* speedscope colours by file, so the object stands for it. */
	vec_for_each(id, &extract->symbols.old_ids) {
		const struct profile_function *function = &profile->functions.data[*id];

		write_frame(json, profile_text(profile, function->name),
			    profile_text(profile, profile->objects.data[function->object].name));
	}
	for (enum thread_state state = STATE_BLOCKED; state <= STATE_RUNNABLE; state++) {
		AUTO_FREE char *name =
			string_format("[%s]", palette[tint_of_state(state, false)].label);

		write_frame(json, name, "");
	}
	json_close_array(json);
	json_close_object(json);
}

static void write_stack(struct json *json, const struct extract *extract,
			const struct view_row *row)
{
	u32 depth, count;
	const location_id *locations = view_row_locations(extract->view, row, &depth);

	json_open_array(json, NULL);
	while (depth--) {
		const struct profile_frame *frames =
			profile_location_frames(extract->profile, locations[depth], &count);

		while (count--)
			json_unsigned(json, NULL, extract->symbols.new_ids[frames[count].function]);
	}
	if (row->key.state != STATE_RUNNING)
		json_unsigned(json, NULL, wait_frame(extract, row->key.state));
	json_close_array(json);
}

static void write_name(struct json *json, const struct extract *extract, thread_id id)
{
	const struct profile_thread *thread = &extract->profile->threads.data[id];
	const char *host = profile_distinct_host(extract->profile, thread);
	CLEANUP(output_deinit) struct output name = output_to_memory();

	output_string(&name,
		      thread->comm ? profile_text(extract->profile, thread->comm) : "all threads");
	if (thread->tid >= 0)
		output_format(&name, " (tid %d)", thread->tid);
	if (*host)
		output_format(&name, " on %s", host);
	json_string(json, "name", output_text(&name));
}

/* Returns the weight of the thread. */
static u64 write_thread(struct json *json, const struct extract *extract,
			const struct moment *first, const struct moment *end)
{
	u64 weight = 0;

	json_open_object(json, NULL);
	json_string(json, "type", "sampled");
	write_name(json, extract, first->row->key.thread);
	json_string(json, "unit",
		    extract->view->unit == UNIT_NANOSECONDS ? "nanoseconds" :
		    view_counts_bytes(extract->view)	    ? "bytes" :
							      "none");
	json_open_array(json, "samples");
	for (const struct moment *moment = first; moment < end; moment++)
		write_stack(json, extract, moment->row);
	json_close_array(json);
	json_open_array(json, "weights");
	for (const struct moment *moment = first; moment < end; moment++) {
		json_unsigned(json, NULL, moment->weight);
		weight += moment->weight;
	}
	json_close_array(json);
	json_unsigned(json, "startValue", 0);
	json_unsigned(json, "endValue", weight);
	json_close_object(json);
	return weight;
}

static void write_threads(struct json *json, const struct extract *extract)
{
	AUTO_VEC moment_vec moments = { 0 };
	u64 heaviest = 0, heaviest_weight = 0;

	extract_moments(extract, &moments);
	json_open_array(json, "profiles");
	for (size_t at = 0, index = 0; at < moments.len; index++) {
		const struct moment *end = moments_thread_end(&moments, &moments.data[at]);
		u64 weight = write_thread(json, extract, &moments.data[at], end);

		if (weight > heaviest_weight) {
			heaviest = index;
			heaviest_weight = weight;
		}
		at = (size_t)(end - moments.data);
	}
	json_close_array(json);
	json_unsigned(json, "activeProfileIndex", heaviest);
}

void export_speedscope(struct output *out, const struct view *view,
		       UNUSED const struct notes *notes)
{
	CLEANUP(extract_deinit) struct extract extract;
	struct json json = { out };

	extract_init(&extract, view);
	json_open_object(&json, NULL);
	json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(&json, "exporter", EXPORT_GENERATOR);
	json_string(&json, "name", view_title(view));
	write_frames(&json, &extract);
	write_threads(&json, &extract);
	json_close_object(&json);
	output_char(out, '\n');
}
