#include <sprof/analysis/chains.h>
#include <sprof/base/parallel.h>

static bool shows_frame(const struct view *view, u32 frame)
{
	const struct profile *profile = view->profile;

	return !view->hide_unnamed ||
	       !(profile->functions.data[profile->frames.data[frame].function].flags &
		 FUNCTION_UNNAMED);
}

static bool shows_thread(const struct chain_reader *reader, const struct view_row *row)
{
	return reader->shape.threads && reader->view->profile->threads.data[row->key.thread].comm;
}

void chain_reader_init(struct chain_reader *reader, const struct view *view,
		       struct chain_shape shape)
{
	const struct profile *profile = view->profile;

	*reader = (struct chain_reader){ view, shape, NEW_ARRAY(u16, profile->locations.len),
					 NEW_ARRAY(u32, profile->locations.len) };
	for (location_id id = 0; id < profile->locations.len; id++) {
		const struct profile_location *location = &profile->locations.data[id];

		for (u32 i = 0; i < location->frame_count; i++)
			reader->counts[id] += shows_frame(view, location->first_frame + i);
		reader->only_frames[id] = location->frame_count == 1 && reader->counts[id] ?
						  location->first_frame :
						  NO_ID;
		reader->most_frames = MAX(reader->most_frames, reader->counts[id]);
	}
}

void chain_reader_deinit(struct chain_reader *reader)
{
	free(reader->counts);
	free(reader->only_frames);
}

/* Puts the chain of @row at the start of @frames, or in caller order at the end. Gives its length. */
static inline u32 fill(const struct chain_reader *reader, const struct view_row *row, u32 *frames,
		       size_t room)
{
	const struct profile *profile = reader->view->profile;
	const u32 *only_frames = reader->only_frames;
	const ssize_t step = reader->shape.order == ORDER_CALLER ? -1 : 1;
	const ssize_t first = step < 0 ? (ssize_t)room - 1 : 0;
	ssize_t to = first;
	u32 depth;
	const location_id *locations = view_row_locations(reader->view, row, &depth);

	for (const location_id *id = locations, *end = id + depth; id < end; id++) {
		const struct profile_location *location = &profile->locations.data[*id];

		if (likely(only_frames[*id] != NO_ID)) {
			frames[to] = only_frames[*id];
			to += step;
			continue;
		}
		for (u32 frame = location->first_frame;
		     frame < location->first_frame + location->frame_count; frame++) {
			if (shows_frame(reader->view, frame)) {
				frames[to] = frame;
				to += step;
			}
		}
	}
	if (shows_thread(reader, row)) {
		frames[to] = (u32)profile->frames.len + row->key.thread;
		to += step;
	}
	return (u32)((to - first) * step);
}

const u32 *chain_read(const struct chain_reader *reader, const struct view_row *row,
		      u32_vec *buffer, u32 *count)
{
	u32 depth;

	view_row_locations(reader->view, row, &depth);
	vec_reserve(buffer, (size_t)depth * reader->most_frames + 1);
	*count = fill(reader, row, buffer->data, buffer->cap);
	return buffer->data + (reader->shape.order == ORDER_CALLER ? buffer->cap - *count : 0);
}

/* One pass measures the chains and another fills them in, so that both can be split by row. */
struct builder {
	struct chain_reader reader;
	struct chains *chains;
};

/* Leaves the length of each row's chain in the place for its end. */
static void measure_rows(void *context, struct slice slice)
{
	const struct builder *builder = context;
	const struct chain_reader *reader = &builder->reader;

	for (size_t i = slice.first; i < slice.end; i++) {
		const struct view_row *row = &reader->view->rows.data[i];
		u32 depth, length = shows_thread(reader, row);
		const location_id *locations = view_row_locations(reader->view, row, &depth);

		for (u32 at = 0; at < depth; at++)
			length += reader->counts[locations[at]];
		builder->chains->starts.data[i + 1] = length;
	}
}

static void fill_rows(void *context, struct slice slice)
{
	const struct builder *builder = context;
	const u32 *starts = builder->chains->starts.data;

	for (size_t i = slice.first; i < slice.end; i++)
		fill(&builder->reader, &builder->reader.view->rows.data[i],
		     builder->chains->frames.data + starts[i], starts[i + 1] - starts[i]);
}

void chains_init(struct chains *chains, const struct view *view, const struct chain_shape *shape)
{
	const size_t rows = view->rows.len, slices = parallel_slice_count(rows, ROWS_IN_A_SLICE);
	struct builder builder = { .chains = chains };
	size_t total = 0;

	*chains = (struct chains){ 0 };
	chain_reader_init(&builder.reader, view, *shape);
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
	chain_reader_deinit(&builder.reader);
}

void chains_deinit(struct chains *chains)
{
	vec_deinit(&chains->frames);
	vec_deinit(&chains->starts);
}
