#include <sprof/analysis/breakdown.h>

#include "analysis/classes.h"
#include "analysis/sort_key.h"

u32 event_group_size(const struct profile *profile, event_id first)
{
	u32 rest = (u32)profile->events.len - first;

	vec_for_each(event, &profile->events)
		if (event->followers)
			return MIN(profile->events.data[first].followers + 1, rest);
	return rest;
}

static void add_member(struct event_group *group, const struct view *view)
{
	vec_push(&group->members,
		 (struct group_member){ view->event, view->name, view->samples, view->weight,
					view->whole_samples, view->whole_weight });
	vec_append(&group->rows, view->rows.data, view->rows.len);
}

struct error *event_group_init(struct event_group *group, const struct profile *profile,
			       event_id first, u32 count, const struct filter *filter)
{
	TRY(view_init(&group->view, profile, first, filter));
	add_member(group, &group->view);
	group->was_recorded = profile->events.data[first].followers;
	for (event_id event = first + 1; event < first + count; event++) {
		CLEANUP(view_deinit) struct view view = { 0 };

		if (!profile->events.data[event].samples && !group->was_recorded)
			continue;
		TRY(view_init(&view, profile, event, filter));
		add_member(group, &view);
		vec_for_each(row, &view.rows)
			vec_push(&group->view.rows, (struct view_row){ row->key });
		vec_append(&group->view.row_times, view.row_times.data, view.row_times.len);
	}
	return NULL;
}

void event_group_deinit(struct event_group *group)
{
	view_deinit(&group->view);
	vec_deinit(&group->rows);
	vec_deinit(&group->members);
}

/* The ids of entries do not depend on weights, so the histogram of a part has the same ones. */
struct entry_share *histogram_share(const struct histogram *histogram,
				    const struct event_group *group, u32 member, u32 mode)
{
	struct view part = *histogram->view;
	AUTO_FREE struct view_row *rows = NEW_ARRAY(struct view_row, part.rows.len);
	struct histogram_options options = histogram->options;
	CLEANUP(histogram_deinit) struct histogram counted = { 0 };
	struct entry_share *shares;

	for (size_t i = 0; i < part.rows.len; i++) {
		rows[i] = group ? group->rows.data[i] : part.rows.data[i];
		if ((group && rows[i].key.event != group->members.data[member].event) ||
		    (mode != EVERY_MODE &&
		     profile_trait(part.profile, &rows[i].key, TRAIT_MODE) != mode))
			rows[i].samples = rows[i].weight = 0;
	}
	part.rows.data = rows;
	options.chains = false;
	histogram_init(&counted, &part, &options);
	shares = NEW_ARRAY(struct entry_share, counted.entries.len);
	vec_for_each(entry, &counted.entries)
		shares[entry->id] =
			(struct entry_share){ entry->children, entry->self, entry->self_samples };
	return shares;
}

u32 *histogram_classify_entries(const struct histogram *histogram, u32 key_count)
{
	const struct view *view = histogram->view;
	AUTO_FREE u32 *rows = NEW_ARRAY(u32, view->rows.len);
	AUTO_FREE u32 *frames = NEW_ARRAY(u32, view->profile->frames.len);
	CLEANUP(u64_map_deinit) struct u64_map pairs = { 0 };
	u32 *classes = NEW_ARRAY(u32, histogram->entries.len);
	struct sort_keys keys = histogram->options.keys;

	keys.count = key_count;
	sort_keys_classify_rows(&keys, view, rows);
	sort_keys_classify_frames(&keys, view, frames);
	for (size_t i = 0; i < histogram->entries.len; i++)
		classes[i] = class_of_pair(&pairs, rows[histogram->entries.data[i].row],
					   frames[histogram->entries.data[i].frame]);
	return classes;
}
