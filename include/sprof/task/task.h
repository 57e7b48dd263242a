/*
 * Threads and address spaces as they are at one moment of a recording. Apply the records in time
 * order, and query the table between them. The table owns its tasks and their spaces, and serves
 * one thread. To keep a space for longer, or to hand it to another thread, take a snapshot.
 */
#pragma once

#include <sprof/event/own_record.h>
#include <sprof/object/object.h>

/* How many of the latest threads to exit keep their names and mappings, for late samples. */
#define TASK_EXITS_KEPT 4096

/* The paths in the keys of the kernel's image and of anonymous objects. */
#define KERNEL_PATH "[kernel.kallsyms]"
#define ANONYMOUS_PATH "//anon"

struct mapping {
	u64 start;
	u64 end;
	u64 file_offset; /* @start where the object's offsets are addresses */
	struct object *object; /* the space holds a reference */
};

/* The executable mappings of one process, or of the kernel. */
struct address_space;

/* What one process runs. */
struct program {
	char *command_line; /* NULL if it is not known */
	bool has_called_exec; /* in the stream, and since the process began */
	u32 reads; /* for the recorder; cleared by a fork, an exec or a new name of the process */
	u64 tag; /* for the caller to cache a value in; cleared whenever @command_line changes */
};

struct task {
	s32 pid;
	s32 tid;
	const char *comm; /* never NULL */
	struct address_space *space;
	struct program *program;
	u64 tag; /* for the caller to cache a value in; cleared whenever @comm changes */
};

struct task_table;

/* @objects must outlive the table. */
struct task_table *task_table_create(struct object_table *objects);
void task_table_destroy(struct task_table *table);
DEFINE_AUTO(struct task_table, task_table_destroy)

/* The key of the object that @map holds. It points into @map. */
struct object_key mapping_object_key(const struct mmap_record *map);

/* The files that were lately identified. A build maps the same few many times. Zero-initialise. */
struct recent_files {
	struct recent_file {
		u64 device, inode, generation; /* as the kernel gave them */
		u64 from, until; /* it did not change between these times */
		struct build_id build_id;
		u64 stamp;
	} slots[64];
};

/*
 * Completes the identity in the live @map: a build id, or a stamp in @generation. @time is
 * when the mapping was made, on CLOCK_MONOTONIC, or 0 if that was before the recording.
 * @recent may be NULL.
 */
void mapping_identify(struct mmap_record *map, u64 time, struct recent_files *recent);

/* Returns the new mapping, or NULL if @map holds no code. The kernel's image is never freed. */
const struct mapping *task_table_apply_mmap(struct task_table *table,
					    const struct mmap_record *map);
void task_table_apply_comm(struct task_table *table, const struct comm_record *comm);
void task_table_apply_command_line(struct task_table *table,
				   const struct command_line_record *line);
void task_table_apply_fork(struct task_table *table, const struct task_record *fork);
/*
 * After @fork is applied, gives the objects of the JIT code that a new process has inherited, and
 * of its parent's. Returns false if there is none. They last until the next record is applied.
 */
bool task_table_inherited_jit(struct task_table *table, const struct task_record *fork,
			      struct object **child, struct object **parent);
void task_table_apply_exit(struct task_table *table, const struct task_record *exit);

/* Returns the new mapping, or NULL for a removal. Its object's path is the symbol's name. */
const struct mapping *task_table_apply_ksymbol(struct task_table *table,
					       const struct ksymbol_record *symbol);

/* Calls @visit for each thread that has not exited, each main thread before its others. */
void task_table_for_each(struct task_table *table,
			 void (*visit)(void *context, const struct task *task), void *context);

/* Returns the thread, adding it if no record has named it. Valid until the next apply. */
struct task *task_table_find(struct task_table *table, s32 pid, s32 tid);
struct address_space *task_table_kernel(struct task_table *table);

/*
 * Returns a copy of @space that never changes, and that any thread may read and destroy. It shares
 * the mappings, so it takes constant time. Destroy it before the table of objects.
 */
NEVER_NULL struct address_space *address_space_snapshot(const struct address_space *space);
void address_space_destroy(struct address_space *snapshot);

/* Returns the mapping that holds @address, or NULL. It is valid until @space changes or ends. */
const struct mapping *address_space_find(const struct address_space *space, u64 address);
/* Likewise the lowest mapping that ends above @address. */
const struct mapping *address_space_next(const struct address_space *space, u64 address);

/* Declares @item, which is each mapping in address order. */
#define address_space_for_each(item, space)                                       \
	for (const struct mapping *(item) = address_space_next(space, 0); (item); \
	     (item) = address_space_next(space, (item)->end))

/*
 * A key for caches. Within one table, two spaces with the same version have the
 * same mappings, as a parent and its child do until either maps something.
 */
u64 address_space_version(const struct address_space *space);

/* The offset of @address in its object: the address itself for kernel and anonymous code. */
static inline u64 mapping_offset(const struct mapping *mapping, u64 address)
{
	return address - mapping->start + mapping->file_offset;
}
