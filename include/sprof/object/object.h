/*
 * Objects: the files and other things that hold code, with one object for each identity, however
 * many processes map it.
 *
 * Objects are reference-counted, and any that remain are freed with their table. Mappings hold
 * references. Code that keeps an object, or state indexed by its id, beyond a mapping's life must
 * take a reference too. One thread adds and attaches objects. Any thread may open them, and take or
 * drop references.
 */
#pragma once

#include <sprof/base/error.h>
#include <sprof/object/process.h>

struct build_id {
	u8 bytes[20];
	u8 size; /* 0 for none */
};

/* Room for a build id in hexadecimal, with its terminator. */
#define BUILD_ID_TEXT_SIZE 41

/* Ignores zeros at the end, with which older writers pad a short id. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);
/* Returns @text. */
char *build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);
/* Gives an empty id if @text is not one. */
struct build_id build_id_parse(const char *text);
/* The build id of the running kernel or, unless NULL, of its @module ("[ext4]"). May be empty. */
struct build_id build_id_of_kernel(const char *module);

/* The paths of OBJECT_VDSO keys. VDSO32_PATH is for a vDSO mapped below 4 GiB. */
#define VDSO_PATH "[vdso]"
#define VDSO32_PATH "[vdso32]"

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
	u64 device; /* as makedev() gives it */
	u64 inode;
	u64 generation;
	s32 pid; /* the process of an anonymous object; otherwise 0 */
};

struct object {
	u32 id; /* dense, to index arrays of state; reused once the object is freed */
	u64 serial; /* never 0 and never reused: a key for caches that hold no reference */
	struct object_key key;
};

/* Whether its code is in an ELF file. Offsets in any other object are addresses. */
static inline bool object_has_file(const struct object *object)
{
	return object->key.kind == OBJECT_FILE || object->key.kind == OBJECT_VDSO;
}

static inline bool object_is_in_kernel(const struct object *object)
{
	return object->key.kind == OBJECT_KERNEL || object->key.kind == OBJECT_MODULE ||
	       object->key.kind == OBJECT_BPF;
}

/* Whether a process made its code at run time, so that an address may be reused for other code. */
static inline bool object_is_jit(const struct object *object)
{
	return !object_has_file(object) && !object_is_in_kernel(object);
}

/* Takes a reference, and returns @object. */
struct object *object_ref(struct object *object);
void object_unref(struct object *object);

/*
 * Take and drop a cache's reference, which object_is_in_use() ignores. A cache should drop its
 * entry once the object is no longer in use, so that both can be freed.
 */
struct object *object_ref_cached(struct object *object);
void object_unref_cached(struct object *object);
bool object_is_in_use(const struct object *object);

u64 object_key_hash(const struct object_key *key);
bool object_key_equal(const struct object_key *a, const struct object_key *b);

/* As reports show it: "libc.so.6", "[kernel.kallsyms]", "[ext4]", "[JIT] tid 42". */
NEVER_NULL const char *object_name(const struct object *object);
/* The key's path, without the " (deleted)" that the kernel may have added. */
NEVER_NULL const char *object_file_path(const struct object *object);
/* Whether its path is one where distributions install their files. */
bool object_is_packaged(const struct object *object);
/* The key's build id, or else the one that the recording lists for its path. May be empty. */
struct build_id object_build_id(const struct object *object);

struct object_table;

struct object_table_options {
	const char *symfs; /* a folder that stands for the root; may be NULL */
	bool live; /* the processes run now, and may be hostile */
};

struct object_table *object_table_create(const struct object_table_options *options);
void object_table_destroy(struct object_table *table);
DEFINE_AUTO(struct object_table, object_table_destroy)

/* Where and when a recording was made: decides if a local file with no build id may be used. */
struct object_origin {
	bool other_host; /* its host name or kernel release is known, and is not this machine's */
	u64 written_at; /* when it ended, in nanoseconds since 1970; 0 if that is not known */
};

/* The options and origin of an object's table. */
struct object_setting {
	struct object_table_options options;
	struct object_origin origin;
};

struct object_setting object_setting(const struct object *object);
void object_table_set_origin(struct object_table *table, const struct object_origin *origin);
/* Adds an entry of a recording's build-id list, for objects at @path whose keys have no id. */
void object_table_list_build_id(struct object_table *table, const char *path,
				const struct build_id *id);

/* Returns a reference to the object of @key, adding it with a copy of the key if it is new. */
struct object *object_table_intern(struct object_table *table, const struct object_key *key);
/* Likewise for the path and build id of a profile_object. @build_id may be empty. */
struct object *object_table_intern_file(struct object_table *table, const char *path,
					const char *build_id);

/*
 * Completes the @key of a file or vDSO that the kernel gave no build id, from the
 * live @mapping, which was made at @mapped_at on CLOCK_MONOTONIC (0 if unknown).
 * It gets the file's build id, or else a stamp of its size and time in @generation,
 * so that a file that is rebuilt in place is another object. Returns whether it was found.
 */
bool object_key_identify(struct object_key *key, const struct process_mapping *mapping,
			 u64 mapped_at);

/*
 * Keeps access to @object's file through the live process @pid, which maps it at [@start, @end), so
 * that it can be opened after the process or the path is gone.
 */
void object_attach(struct object *object, s32 pid, s32 tid, u64 start, u64 end);
/* The number of object_attach() calls so far. When it rises, a failed open is worth retrying. */
u32 object_attach_count(const struct object *object);

/* Closes the idle descriptors of files whose processes are gone: they pin mounts and disk space. */
void object_table_release_idle(struct object_table *table);

/* Where perf's build-id cache would keep @leaf for @object, for the caller to free; or NULL. */
char *object_perf_cache_path(const struct object *object, const char *leaf);
