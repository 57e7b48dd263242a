/*
 * Objects: the files and other things that hold code, each known once by its
 * identity however many processes map it.
 *
 * The table owns its objects, which never move. One thread adds and attaches
 * them; any thread may call object_open().
 */
#pragma once

#include <sprof/base/error.h>

struct build_id {
	u8 bytes[20];
	u8 size; /* 0 for none */
};

enum object_kind {
	OBJECT_FILE,
	OBJECT_VDSO,
	OBJECT_ANONYMOUS, /* executable memory with no ELF file behind it: JIT code */
	OBJECT_KERNEL,
	OBJECT_MODULE,
	OBJECT_BPF, /* and other code that the kernel makes at run time */
};

/* What a recording says of an object. Objects with equal keys are one object. */
struct object_key {
	enum object_kind kind;
	const char *path;
	struct build_id build_id;
	u64 device;
	u64 inode;
	u64 generation;
	s32 pid; /* the process of an anonymous object; otherwise 0 */
};

struct object {
	u32 id; /* dense, so that other modules can keep their state in arrays */
	struct object_key key;
};

struct object_table;

struct object_table_options {
	const char *symfs; /* a folder that stands for the root; may be NULL */
	bool live; /* the processes run now, and may be hostile */
};

struct object_table *object_table_create(const struct object_table_options *options);
void object_table_destroy(struct object_table *table);
DEFINE_AUTO(struct object_table, object_table_destroy)

/* Returns the object of @key, adding it with a copy of the key if it is new. */
struct object *object_table_intern(struct object_table *table, const struct object_key *key);
u32 object_table_count(const struct object_table *table);
struct object *object_table_get(const struct object_table *table, u32 id);

/*
 * Gets hold of @object's file through the live process @pid, which maps it at
 * [@start, @end), so that it can be opened after the process or the path is gone.
 */
void object_attach(struct object *object, s32 pid, s32 tid, u64 start, u64 end);

/*
 * Opens the ELF file of @object, the vDSO's too, and gives the caller the
 * descriptor. It is a regular file whose identity matches the key. The file may
 * shrink at any time, so read it with pread() and do not map it.
 */
MUST_CHECK struct error *object_open(struct object *object, int *fd);

/* Likewise for its separate debug file on this machine, found by build id or debuglink. */
MUST_CHECK struct error *object_open_debug(struct object *object, int *fd);
