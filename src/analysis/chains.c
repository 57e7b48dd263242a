#include <sprof/analysis/chains.h>

static void add_row(struct chains *chains, const struct view *view, const struct view_row *row)
{
	const struct profile_location *table = view->profile->locations.data;
	u32 depth, *to;
	const location_id *locations = view_row_locations(view, row, &depth);

	to = vec_extend(&chains->frames, depth);
	for (u32 i = 0; i < depth; i++) {
		const struct profile_location *location = &table[locations[i]];

		if (unlikely(location->frame_count > 1)) {
			size_t at = (size_t)(to - chains->frames.data);

			vec_extend(&chains->frames, location->frame_count - 1U);
			to = chains->frames.data + at;
			for (u32 inlined = 0; inlined < location->frame_count; inlined++)
				*to++ = location->first_frame + inlined;
		} else {
			*to++ = location->first_frame;
		}
	}
}

static void drop_unnamed(struct chains *chains, const struct profile *profile, size_t start)
{
	size_t end = chains->frames.len;

	chains->frames.len = start;
	for (size_t i = start; i < end; i++) {
		function_id function = profile->frames.data[chains->frames.data[i]].function;

		if (!(profile->functions.data[function].flags & FUNCTION_UNNAMED))
			chains->frames.data[chains->frames.len++] = chains->frames.data[i];
	}
}

void chains_init(struct chains *chains, const struct view *view, enum chain_order order,
		 bool threads)
{
	const struct profile *profile = view->profile;

	*chains = (struct chains){ 0 };
	vec_reserve(&chains->frames, profile->stack_locations.len + view->rows.len);
	vec_reserve(&chains->starts, view->rows.len + 1);
	vec_push(&chains->starts, 0);
	vec_for_each(row, &view->rows) {
		size_t start = chains->frames.len;

		add_row(chains, view, row);
		if (view->hide_unnamed)
			drop_unnamed(chains, profile, start);
		if (threads && profile->threads.data[row->key.thread].comm)
			vec_push(&chains->frames, (u32)profile->frames.len + row->key.thread);
		if (chains->frames.len >= NO_ID)
			memory_exhausted(chains->frames.len * sizeof(u32));
		if (order == ORDER_CALLER)
			u32_reverse(chains->frames.data + start, chains->frames.len - start);
		vec_push(&chains->starts, (u32)chains->frames.len);
	}
}

void chains_deinit(struct chains *chains)
{
	vec_deinit(&chains->frames);
	vec_deinit(&chains->starts);
}
