#include "table.h"

#include <sprof/base/parse.h>

#include <sys/resource.h>

#define DELETED_SUFFIX " (deleted)"
/* Held files take an eighth of the descriptors that are allowed, up to this many. */
#define MOST_HELD_FILES 256
#define HELD_SHARE 8

struct object_table *object_table_create(const struct object_table_options *options)
{
	struct object_table *table = NEW(struct object_table);
	struct rlimit files = { 0 };

	table->symfs = options->symfs ? string_copy(options->symfs) : NULL;
	table->live = options->live;
	getrlimit(RLIMIT_NOFILE, &files);
	table->held_limit = MAX(1, MIN(MOST_HELD_FILES, files.rlim_cur / HELD_SHARE));
	pthread_mutex_init(&table->lock, NULL);
	return table;
}

static void entry_destroy(struct object_entry *entry)
{
	object_let_go(entry);
	free((void *)entry->object.key.path);
	free(entry->file_path);
	free(entry->name);
	free(entry);
}

void object_table_destroy(struct object_table *table)
{
	if (!table)
		return;
	vec_for_each(entry, &table->entries)
		if (*entry)
			entry_destroy(*entry);
	vec_deinit(&table->held);
	pthread_mutex_destroy(&table->lock);
	vec_deinit(&table->listed_ids);
	hash_index_deinit(&table->index);
	vec_deinit(&table->entries);
	vec_deinit(&table->free_ids);
	strpool_deinit(&table->listed_paths);
	free(table->symfs);
	free(table);
}

void object_table_set_origin(struct object_table *table, const struct object_origin *origin)
{
	table->origin = *origin;
}

void object_table_list_build_id(struct object_table *table, const char *path,
				const struct build_id *id)
{
	str_id path_id = strpool_intern(&table->listed_paths, path);

	if (path_id >= table->listed_ids.len)
		vec_resize(&table->listed_ids, path_id + 1, 0);
	table->listed_ids.data[path_id] = *id;
}

static const char *key_path(const struct object_key *key)
{
	return key->path ? key->path : "";
}

u64 object_key_hash(const struct object_key *key)
{
	u64 hash = hash_bytes(key_path(key), strlen(key_path(key)));
	u64 id_start = 0;

	memcpy(&id_start, key->build_id.bytes, MIN(key->build_id.size, sizeof(id_start)));
	hash = hash_combine(hash_combine(hash, id_start), key->inode);
	return hash_combine(hash_combine(hash, key->generation), (u64)key->pid);
}

bool object_key_equal(const struct object_key *a, const struct object_key *b)
{
	return a->kind == b->kind && a->pid == b->pid && a->device == b->device &&
	       a->inode == b->inode && a->generation == b->generation &&
	       build_id_equal(&a->build_id, &b->build_id) && strcmp(key_path(a), key_path(b)) == 0;
}

size_t path_length_undeleted(const char *path)
{
	return strlen(path) - (string_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0);
}

static const char *last_component(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

/* "/lib/modules/6.1.0/kernel/snd-pcm.ko.xz" is "[snd_pcm]", as kallsyms has it. */
static char *module_name(const char *path)
{
	const char *base = last_component(path), *suffix = strstr(base, ".ko");
	char *name;

	if (!suffix)
		return string_copy(base);
	name = string_format("[%.*s]", (int)(suffix - base), base);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static char *display_name(const struct object_key *key, const char *path)
{
	switch (key->kind) {
	case OBJECT_ANONYMOUS:
		return string_format("[JIT] tid %d", key->pid);
	case OBJECT_KERNEL:
		return string_copy("[kernel.kallsyms]");
	case OBJECT_MODULE:
		return module_name(path);
	default:
		return string_copy(*path ? last_component(path) : "[unknown]");
	}
}

static struct object_entry *entry_create(struct object_table *table, const struct object_key *key)
{
	struct object_entry *entry = NEW(struct object_entry);
	const char *path = key_path(key);
	u32 id = (u32)table->entries.len;

	if (table->free_ids.len)
		id = table->free_ids.data[--table->free_ids.len];
	else
		vec_push(&table->entries, NULL);
	entry->object = (struct object){ id, ++table->last_serial, *key };
	entry->object.key.path = string_copy(path);
	entry->table = table;
	entry->file_path = string_copy_n(path, path_length_undeleted(path));
	entry->name = display_name(key, entry->file_path);
	entry->references = 1;
	entry->held_fd = -1;
	hash_index_add(&table->index, object_key_hash(key), id);
	table->entries.data[id] = entry;
	return entry;
}

struct object *object_table_intern(struct object_table *table, const struct object_key *key)
{
	const u64 hash = object_key_hash(key);
	SCOPED_LOCK(&table->lock);

	hash_index_for_each(id, &table->index, hash) {
		struct object_entry *entry = table->entries.data[id];

		if (object_key_equal(&entry->object.key, key)) {
			entry->references++;
			return &entry->object;
		}
	}
	return &entry_create(table, key)->object;
}

struct object *object_table_intern_file(struct object_table *table, const char *path,
					const char *build_id)
{
	bool is_vdso = strcmp(path, VDSO_PATH) == 0 || strcmp(path, VDSO32_PATH) == 0;
	struct object_key key = {
		.kind = is_vdso ? OBJECT_VDSO : OBJECT_FILE,
		.path = path,
		.build_id = build_id_parse(build_id),
	};

	return object_table_intern(table, &key);
}

/* Adds to both counts. Returns true if no reference is left, and the entry has left the table. */
static bool count_references(struct object *object, int all, int cached)
{
	struct object_entry *entry = object_entry(object);
	struct object_table *table = entry->table;
	SCOPED_LOCK(&table->lock);

	entry->references += (u32)all;
	entry->cached_references += (u32)cached;
	if (entry->references)
		return false;
	hash_index_remove(&table->index, object_key_hash(&object->key), object->id);
	table->entries.data[object->id] = NULL;
	vec_push(&table->free_ids, object->id);
	return true;
}

struct object *object_ref(struct object *object)
{
	count_references(object, 1, 0);
	return object;
}

void object_unref(struct object *object)
{
	if (count_references(object, -1, 0))
		entry_destroy(object_entry(object));
}

struct object *object_ref_cached(struct object *object)
{
	count_references(object, 1, 1);
	return object;
}

void object_unref_cached(struct object *object)
{
	if (count_references(object, -1, -1))
		entry_destroy(object_entry(object));
}

bool object_is_in_use(const struct object *object)
{
	const struct object_entry *entry = object_entry(object);
	SCOPED_LOCK(&entry->table->lock);

	return entry->references > entry->cached_references;
}

const char *object_name(const struct object *object)
{
	return object_entry(object)->name;
}

const char *object_file_path(const struct object *object)
{
	return object_entry(object)->file_path;
}

struct build_id object_build_id(const struct object *object)
{
	const struct object_table *table = object_entry(object)->table;
	const struct object_key *key = &object->key;
	str_id path_id;

	if (key->build_id.size || (key->generation & STAMP_BIT))
		return key->build_id;
	path_id = strpool_find_n(&table->listed_paths, key->path, strlen(key->path));
	return path_id < table->listed_ids.len ? table->listed_ids.data[path_id] : key->build_id;
}

struct object_setting object_setting(const struct object *object)
{
	const struct object_table *table = object_entry(object)->table;

	return (struct object_setting){ { table->symfs, table->live }, table->origin };
}
