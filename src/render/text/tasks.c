#include <sprof/base/escape.h>
#include <sprof/render/tasks.h>
#include <sprof/task/sideband.h>

#include <sys/mman.h>

#define LIMIT_MAPPINGS (4U << 20)
#define ID_WIDTH 8
#define MAPPING_MARGIN 32

struct listed_mapping {
	u64 start, end, file_offset, inode;
	u32 protection;
	bool is_shared;
	str_id path;
};

typedef VEC(struct listed_mapping) mapping_vec;

struct listed_task {
	s32 pid, tid;
	u32 parent, process; /* places in the listing; @parent may be NO_ID */
	str_id comm;
	mapping_vec mappings; /* of a process, in order of address */
	u64_vec counts; /* by event */
};

struct record_types task_listing_types(void)
{
	static const u32 used[] = { PERF_RECORD_FORK, PERF_RECORD_COMM, PERF_RECORD_MMAP,
				    PERF_RECORD_MMAP2, PERF_RECORD_READ };
	struct record_types types = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(used); i++)
		record_types_add(&types, used[i]);
	return types;
}

static u32 add_task(struct task_listing *listing, s32 pid, s32 tid, u32 parent)
{
	const struct u64_map_slot *leader = u64_map_find(&listing->by_tid, (u32)pid);
	u32 place = (u32)listing->tasks.len;

	vec_push(&listing->tasks,
		 (struct listed_task){ pid, tid, parent,
				       leader && pid != tid ? (u32)leader->value - 1 : place });
	u64_map_insert(&listing->by_tid, (u32)tid)->value = listing->tasks.len;
	return place;
}

static u32 find_task(struct task_listing *listing, s32 pid, s32 tid)
{
	const struct u64_map_slot *slot = u64_map_find(&listing->by_tid, (u32)tid);

	return slot ? (u32)slot->value - 1 : add_task(listing, pid, tid, NO_ID);
}

static void add_fork(struct task_listing *listing, const struct task_record *fork)
{
	u32 from = find_task(listing, fork->parent_pid, fork->parent_tid);
	u32 place = add_task(listing, fork->pid, fork->tid, from);
	struct listed_task *parent = &listing->tasks.data[from],
			   *child = &listing->tasks.data[place];
	const mapping_vec *inherited = &listing->tasks.data[parent->process].mappings;

	child->comm = parent->comm;
	if (child->process != place || fork->is_synthesized)
		return;
	vec_append(&child->mappings, inherited->data, inherited->len);
	listing->mapping_count += inherited->len;
}

/* A new mapping takes the place of whatever parts of others it covers. */
static void add_mapping(struct task_listing *listing, const struct mmap_record *map)
{
	u32 place = find_task(listing, map->pid, map->tid);
	mapping_vec *old = &listing->tasks.data[listing->tasks.data[place].process].mappings,
		    all = { 0 };
	struct listed_mapping added = { map->start,
					map->start + map->length,
					map->file_offset,
					map->inode,
					map->protection,
					map->flags & MAP_SHARED,
					strpool_intern(&listing->strings, map->path) };

	vec_for_each(below, old) {
		if (below->start >= added.start)
			break;
		vec_push(&all, *below);
		vec_last(&all).end = MIN(below->end, added.start);
	}
	vec_push(&all, added);
	vec_for_each(above, old) {
		if (above->end <= added.end)
			continue;
		vec_push(&all, *above);
		vec_last(&all).start = MAX(above->start, added.end);
		vec_last(&all).file_offset += vec_last(&all).start - above->start;
	}
	listing->mapping_count += all.len - old->len;
	vec_deinit(old);
	*old = all;
}

static void add_count(struct task_listing *listing, const struct profile_sample *record)
{
	struct cursor body = record_body(&record->detail->record);
	s32 pid = (s32)cursor_u32(&body), tid = (s32)cursor_u32(&body);
	u64 value = cursor_u64(&body);
	u32 place;
	u64_vec *counts;

	if (body.failed || record->key.event == NO_ID ||
	    record->detail->attr.read_format & PERF_FORMAT_GROUP)
		return;
	place = find_task(listing, pid, tid);
	counts = &listing->tasks.data[place].counts;
	vec_resize(counts, MAX(counts->len, record->key.event + 1), 0);
	counts->data[record->key.event] += value;
}

struct error *task_listing_add(struct task_listing *listing, const struct profile *profile,
			       const struct profile_sample *record)
{
	struct sideband sideband;
	u32 place;

	if (!listing->tasks.len) {
		add_task(listing, 0, 0, NO_ID);
		listing->tasks.data[0].comm = strpool_intern(&listing->strings, "swapper");
	}
	if (record->detail->record.type == PERF_RECORD_READ)
		add_count(listing, record);
	if (!sideband_decode(&record->detail->record, &sideband))
		return NULL;
	if (sideband.kind == SIDEBAND_FORK) {
		add_fork(listing, &sideband.task);
	} else if (sideband.kind == SIDEBAND_COMM) {
		place = find_task(listing, sideband.comm.pid, sideband.comm.tid);
		listing->tasks.data[place].comm =
			strpool_intern(&listing->strings, sideband.comm.comm);
	} else if (sideband.kind == SIDEBAND_MMAP && listing->keeps_mappings &&
		   !sideband.mmap.in_kernel) {
		add_mapping(listing, &sideband.mmap);
	}
	if (listing->mapping_count <= LIMIT_MAPPINGS)
		return NULL;
	return error_remedy(error_new("the processes of %s have more than %u mappings",
				      profile_text(profile, vec_last(&profile->sources).path),
				      LIMIT_MAPPINGS),
			    "list them as they were made with sprof script --show-mmap-events");
}

void task_listing_deinit(struct task_listing *listing)
{
	vec_for_each(task, &listing->tasks) {
		vec_deinit(&task->mappings);
		vec_deinit(&task->counts);
	}
	vec_deinit(&listing->tasks);
	u64_map_deinit(&listing->by_tid);
	strpool_deinit(&listing->strings);
}

static void write_task(const struct task_listing *listing, const struct listed_task *task,
		       u32 depth, struct output *out)
{
	output_format(out, "  %*d %*d %*d |", ID_WIDTH, task->pid, ID_WIDTH, task->tid, ID_WIDTH,
		      task->parent == NO_ID ? -1 : listing->tasks.data[task->parent].tid);
	output_repeat(out, ' ', depth);
	if (task->comm)
		escape_text(out, strpool_text(&listing->strings, task->comm));
	else
		output_format(out, ":%d", task->tid);
	output_char(out, '\n');
	vec_for_each(map, &listing->tasks.data[task->process].mappings) {
		output_repeat(out, ' ', MAPPING_MARGIN + depth);
		output_format(out, "%llx-%llx %c%c%c%c %08llx %llu ", map->start, map->end,
			      map->protection & PROT_READ ? 'r' : '-',
			      map->protection & PROT_WRITE ? 'w' : '-',
			      map->protection & PROT_EXEC ? 'x' : '-', map->is_shared ? 's' : 'p',
			      map->file_offset, map->inode);
		escape_text(out, strpool_text(&listing->strings, map->path));
		output_char(out, '\n');
	}
}

void task_listing_write_tree(const struct task_listing *listing, struct output *out)
{
	const struct listed_task *tasks = listing->tasks.data;
	AUTO_VEC u32_vec first_children = { 0 }, siblings = { 0 };
	u32 at = NO_ID, depth = 0;

	vec_resize(&first_children, listing->tasks.len, 0xff);
	vec_resize(&siblings, listing->tasks.len, 0xff);
	for (u32 i = (u32)listing->tasks.len; i--;) {
		u32 *first = tasks[i].parent == NO_ID ? &at : &first_children.data[tasks[i].parent];

		siblings.data[i] = *first;
		*first = i;
	}
	output_format(out, "# %*s %*s %*s  comm\n", ID_WIDTH, "pid", ID_WIDTH, "tid", ID_WIDTH,
		      "ppid");
	while (at != NO_ID && !out->errnum) {
		write_task(listing, &tasks[at], depth, out);
		if (first_children.data[at] != NO_ID) {
			at = first_children.data[at];
			depth++;
			continue;
		}
		for (; depth && siblings.data[at] == NO_ID; depth--)
			at = tasks[at].parent;
		at = siblings.data[at];
	}
}

static int decimal_width(u64 value)
{
	int width = 1;

	for (; value >= 10; value /= 10)
		width++;
	return width;
}

static u64 count_of(const struct listed_task *task, size_t event)
{
	return event < task->counts.len ? task->counts.data[event] : 0;
}

/* The widths of the columns of counts. An event that has no counts has 0. */
struct count_widths {
	int pid, tid, name, count;
	VEC(int) events;
};

static void write_raw_counts(const struct task_listing *listing, const struct profile *profile,
			     const struct count_widths *widths, struct output *out)
{
	output_format(out, "# %*s  %*s  %*s  Raw  %*s\n", widths->pid, "PID", widths->tid, "TID",
		      widths->name, "Name", widths->count, "Count");
	vec_for_each(task, &listing->tasks)
		for (size_t i = 0; i < task->counts.len; i++)
			if (widths->events.data[i])
				output_format(out, "  %*d  %*d  %*s  %3zx  %*llu\n", widths->pid,
					      task->pid, widths->tid, task->tid, widths->name,
					      profile_text(profile, profile->events.data[i].name),
					      i, widths->count, task->counts.data[i]);
}

static void write_count_table(const struct task_listing *listing, const struct profile *profile,
			      const struct count_widths *widths, struct output *out)
{
	output_format(out, "# %*s  %*s", widths->pid, "PID", widths->tid, "TID");
	for (size_t i = 0; i < widths->events.len; i++)
		if (widths->events.data[i])
			output_format(out, "  %*s", widths->events.data[i],
				      profile_text(profile, profile->events.data[i].name));
	output_char(out, '\n');
	vec_for_each(task, &listing->tasks) {
		if (!task->counts.len)
			continue;
		output_format(out, "  %*d  %*d", widths->pid, task->pid, widths->tid, task->tid);
		for (size_t i = 0; i < widths->events.len; i++)
			if (widths->events.data[i])
				output_format(out, "  %*llu", widths->events.data[i],
					      count_of(task, i));
		output_char(out, '\n');
	}
}

bool task_listing_write_counts(const struct task_listing *listing, const struct profile *profile,
			       bool is_raw, struct output *out)
{
	struct count_widths widths = { strlen("PID"), strlen("TID"), strlen("Name"),
				       strlen("Count") };
	bool has_counts = false;

	vec_resize(&widths.events, profile->events.len, 0);
	vec_for_each(task, &listing->tasks) {
		for (size_t i = 0; i < task->counts.len; i++) {
			int name = (int)strpool_length(&profile->strings,
						       profile->events.data[i].name);
			int count = decimal_width(task->counts.data[i]);

			has_counts = true;
			widths.pid = MAX(widths.pid, decimal_width((u32)task->pid));
			widths.tid = MAX(widths.tid, decimal_width((u32)task->tid));
			widths.name = MAX(widths.name, name);
			widths.count = MAX(widths.count, count);
			widths.events.data[i] =
				MAX(widths.events.data[i], name > count ? name : count);
		}
	}
	if (is_raw)
		write_raw_counts(listing, profile, &widths, out);
	else
		write_count_table(listing, profile, &widths, out);
	vec_deinit(&widths.events);
	return has_counts;
}
