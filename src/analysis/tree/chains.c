/* One pass measures the chains and another fills them in, so that both can be split by row. */
#include <sprof/analysis/chains.h>
#include <sprof/base/parallel.h>

struct builder {
	struct chains *chains;
	const struct view *view;
	const struct chain_shape *shape;
	/* By location, and compact so that they stay in the cache. */
	u16 *counts; /* of the frames that chains show */
	u32 *only_frames; /* NO_ID unless it has exactly one frame, and chains show that */
};

static bool shows_frame(const struct view *view, u32 frame)
{
	const struct profile *profile = view->profile;

	return !view->hide_unnamed ||
	       !(profile->functions.data[profile->frames.data[frame].function].flags &
		 FUNCTION_UNNAMED);
}

static bool shows_thread(const struct builder *builder, const struct view_row *row)
{
	return builder->shape->threads &&
	       builder->view->profile->threads.data[row->key.thread].comm;
}

static void describe_locations(struct builder *builder)
{
	const struct profile *profile = builder->view->profile;

	for (location_id id = 0; id < profile->locations.len; id++) {
		const struct profile_location *location = &profile->locations.data[id];

		for (u32 i = 0; i < location->frame_count; i++)
			builder->counts[id] +=
				shows_frame(builder->view, location->first_frame + i);
		builder->only_frames[id] = location->frame_count == 1 && builder->counts[id] ?
						   location->first_frame :
						   NO_ID;
	}
}

/* Leaves the length of each row's chain in the place for its end. */
static void measure_rows(void *context, struct slice slice)
{
	const struct builder *builder = context;
	const bool *wanted = builder->shape->wanted_rows;

	for (size_t i = slice.first; i < slice.end; i++) {
		const struct view_row *row = &builder->view->rows.data[i];
		u32 depth, length = 0;

		if (!wanted || wanted[i]) {
			const location_id *locations =
				view_row_locations(builder->view, row, &depth);

			for (u32 at = 0; at < depth; at++)
				length += builder->counts[locations[at]];
			length += shows_thread(builder, row);
		}
		builder->chains->starts.data[i + 1] = length;
	}
}

static void fill_rows(void *context, struct slice slice)
{
	const struct builder *builder = context;
	const struct profile *profile = builder->view->profile;
	const u32 *starts = builder->chains->starts.data, *only_frames = builder->only_frames;
	const ssize_t step = builder->shape->order == ORDER_CALLER ? -1 : 1;
	u32 *frames = builder->chains->frames.data;

	for (size_t i = slice.first; i < slice.end; i++) {
		const struct view_row *row = &builder->view->rows.data[i];
		ssize_t to = step < 0 ? (ssize_t)starts[i + 1] - 1 : starts[i];
		const location_id *locations;
		u32 depth;

		if (starts[i] == starts[i + 1])
			continue;
		locations = view_row_locations(builder->view, row, &depth);
		for (const location_id *id = locations, *end = id + depth; id < end; id++) {
			const struct profile_location *location = &profile->locations.data[*id];

			if (likely(only_frames[*id] != NO_ID)) {
				frames[to] = only_frames[*id];
				to += step;
				continue;
			}
			for (u32 frame = location->first_frame;
			     frame < location->first_frame + location->frame_count; frame++) {
				if (shows_frame(builder->view, frame)) {
					frames[to] = frame;
					to += step;
				}
			}
		}
		if (shows_thread(builder, row))
			frames[to] = (u32)profile->frames.len + row->key.thread;
	}
}

void chains_init(struct chains *chains, const struct view *view, const struct chain_shape *shape)
{
	const size_t rows = view->rows.len, slices = parallel_slice_count(rows, ROWS_IN_A_SLICE);
	AUTO_FREE u16 *counts = NEW_ARRAY(u16, view->profile->locations.len);
	AUTO_FREE u32 *only_frames = NEW_ARRAY(u32, view->profile->locations.len);
	struct builder builder = { chains, view, shape, counts, only_frames };
	size_t total = 0;

	*chains = (struct chains){ 0 };
	describe_locations(&builder);
	*vec_extend(&chains->starts, rows + 1) = 0;
	parallel_run(rows, slices, measure_rows, &builder);
	for (size_t i = 1; i <= rows; i++) {
		total += chains->starts.data[i];
		chains->starts.data[i] = (u32)total;
	}
	if (total >= NO_ID)
		memory_exhausted(total * sizeof(u32));
	vec_extend(&chains->frames, total);
	parallel_run(rows, slices, fill_rows, &builder);
}

void chains_deinit(struct chains *chains)
{
	vec_deinit(&chains->frames);
	vec_deinit(&chains->starts);
}
