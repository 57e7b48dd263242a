/* The inside of the object table, which table.c and hold.c share. The table owns its entries. */
#pragma once

#include <sprof/base/strpool.h>
#include <sprof/base/thread.h>
#include <sprof/object/object.h>
#include <sprof/object/process.h>

/*
 * A stamp stands in a key's generation, of which the kernel uses 32 bits: the top
 * bit, 31 bits of the file's size, 16 of a hash of its content and modification time,
 * and 16 of a hash of its change time. The top bit alone marks a file that could not be
 * identified, and matches none.
 */
#define STAMP_BIT (1ULL << 63)
#define STAMP_SIZE_SHIFT 32
#define STAMP_CONTENT_SHIFT 16

/* The live processes through which a file may be found again. */
struct holders {
	struct process_mapping first; /* often the longest-lived; its pid is 0 if there is none */
	struct process_mapping latest;
	bool foreign_root; /* the file's path is in terms of a root that is not ours */
};

struct object_entry {
	struct object object;
	struct object_table *table;
	char *name;
	char *file_path; /* the key's, without the kernel's " (deleted)" */

	/* The table's lock guards the rest. */
	u32 references;
	u32 cached_references; /* those among them that caches hold */
	struct holders holders;
	int held_fd;
	u64 last_use;
	u32 attach_count;
};

struct object_table {
	char *symfs;
	bool live;
	struct object_origin origin;
	struct strpool listed_paths;
	VEC(struct build_id) listed_ids; /* by the id of the path */

	pthread_mutex_t lock; /* guards the rest */
	VEC(struct object_entry *) entries; /* by id; NULL where the id is free */
	u32_vec free_ids;
	struct hash_index index;
	u64 last_serial;
	VEC(struct object_entry *) held;
	size_t held_limit;
};

static inline struct object_entry *object_entry(const struct object *object)
{
	return (struct object_entry *)object;
}

/* The length of @path without the suffix that the kernel gives an unlinked file. */
size_t path_length_undeleted(const char *path);

struct holders object_holders(struct object_entry *entry);
/* Keeps a duplicate of @fd, and may evict another object's descriptor to stay within the limit. */
void object_hold(struct object_entry *entry, int fd);
/* Returns a duplicate of the held descriptor, for the caller to close; or -1. */
int object_borrow(struct object_entry *entry);
/* Closes the descriptor that is held, if there is one. */
void object_let_go(struct object_entry *entry);
/* Remembers @mapping as a way to the file. Returns whether the file is held already. */
bool object_add_holder(struct object_entry *entry, const struct process_mapping *mapping);
void object_set_foreign_root(struct object_entry *entry, bool foreign);
