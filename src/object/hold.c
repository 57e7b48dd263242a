/* A bounded LRU cache of descriptors, which keep mapped files readable after their paths go. */
#include "table.h"

#include <sprof/base/clock.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#define IDLE_NS (10 * NSEC_PER_SEC)

static void close_held(struct object_table *table, size_t slot)
{
	close(take_fd(&table->held.data[slot]->held_fd));
	table->held.data[slot] = vec_last(&table->held);
	table->held.len--;
}

static size_t least_recently_used(const struct object_table *table)
{
	size_t oldest = 0;

	for (size_t i = 1; i < table->held.len; i++)
		if (table->held.data[i]->last_use < table->held.data[oldest]->last_use)
			oldest = i;
	return oldest;
}

void object_hold(struct object_entry *entry, int fd)
{
	struct object_table *table = entry->table;
	SCOPED_LOCK(&table->lock);

	if (entry->held_fd >= 0)
		return;
	entry->held_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (entry->held_fd < 0)
		return;
	if (table->held.len >= table->held_limit)
		close_held(table, least_recently_used(table));
	entry->last_use = clock_now_ns();
	vec_push(&table->held, entry);
}

int object_borrow(struct object_entry *entry)
{
	SCOPED_LOCK(&entry->table->lock);

	entry->last_use = clock_now_ns();
	return entry->held_fd < 0 ? -1 : fcntl(entry->held_fd, F_DUPFD_CLOEXEC, 0);
}

void object_let_go(struct object_entry *entry)
{
	struct object_table *table = entry->table;
	SCOPED_LOCK(&table->lock);

	for (size_t i = 0; entry->held_fd >= 0; i++)
		if (table->held.data[i] == entry)
			close_held(table, i);
}

bool object_add_holder(struct object_entry *entry, const struct process_mapping *mapping)
{
	SCOPED_LOCK(&entry->table->lock);

	if (!entry->holders.first.pid)
		entry->holders.first = *mapping;
	entry->holders.latest = *mapping;
	entry->attach_count++;
	entry->last_use = clock_now_ns();
	return entry->held_fd >= 0;
}

u32 object_attach_count(const struct object *object)
{
	SCOPED_LOCK(&object_entry(object)->table->lock);

	return object_entry(object)->attach_count;
}

void object_set_foreign_root(struct object_entry *entry, bool foreign)
{
	SCOPED_LOCK(&entry->table->lock);

	entry->holders.foreign_root = foreign;
}

struct holders object_holders(struct object_entry *entry)
{
	SCOPED_LOCK(&entry->table->lock);

	return entry->holders;
}

static bool is_gone(const struct process_mapping *holder)
{
	return holder->pid <= 0 || (kill(holder->pid, 0) && errno == ESRCH);
}

void object_table_release_idle(struct object_table *table)
{
	SCOPED_LOCK(&table->lock);
	u64 now = clock_now_ns();

	for (size_t i = table->held.len; i--;) {
		const struct object_entry *entry = table->held.data[i];

		if (now - entry->last_use > IDLE_NS && is_gone(&entry->holders.first) &&
		    is_gone(&entry->holders.latest))
			close_held(table, i);
	}
}
