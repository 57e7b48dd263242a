/* Finding the file of an object: through a live process, or where a finished recording says. */
#include "identity.h"

#include <errno.h>

/* The outcome of trying one candidate after another. */
struct search {
	struct object_entry *entry;
	struct elf_file *found;
	struct error *refusal; /* of the first file that was there and would not do */
	int errnum; /* of the last that was not there */
};

static void search_deinit(struct search *search)
{
	elf_file_close(search->found);
	error_destroy(search->refusal);
}

/* Takes @fd, which is -1 with errno set for a file that is not there. */
static bool try_candidate(struct search *search, int fd, const char *name)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(error_destroy) struct error *error = NULL;

	if (fd < 0) {
		search->errnum = errno;
		return false;
	}
	error = elf_file_from_fd(fd, name, &file);
	if (!error)
		error = identity_check(search->entry, file);
	if (!error)
		search->found = TAKE(file);
	else if (!search->refusal)
		search->refusal = TAKE(error);
	return search->found;
}

static bool try_process(struct search *search, const struct process_mapping *mapping)
{
	const char *path = search->entry->file_path;

	if (search->entry->object.key.kind == OBJECT_VDSO)
		return try_candidate(search, vdso_open(path, mapping), path);
	for (enum route route = 0; route < ROUTE_COUNT; route++) {
		if (try_candidate(search, route_open(route, mapping, path), path))
			return true;
		/* The program is only a guess at the file, so its refusal explains nothing. */
		if (route == ROUTE_PROGRAM)
			error_destroy(TAKE(search->refusal));
	}
	return false;
}

void object_attach(struct object *object, s32 pid, s32 tid, u64 start, u64 end)
{
	CLEANUP(search_deinit) struct search search = { object_entry(object) };
	const struct process_mapping mapping = { pid, tid, start, end };
	AUTO_CLOSE int root = -1;

	if (!object_has_file(object) || object_add_holder(search.entry, &mapping))
		return;
	root = process_open_root(pid, tid);
	if (root >= 0)
		object_set_foreign_root(search.entry, !process_root_is_ours(root));
	if (try_process(&search, &mapping))
		object_hold(search.entry, search.found->fd);
}

static void search_live(struct search *search)
{
	struct holders holders = object_holders(search->entry);

	if (try_candidate(search, object_borrow(search->entry), search->entry->file_path))
		return;
	object_let_go(search->entry);
	if (try_process(search, &holders.latest) || try_process(search, &holders.first))
		object_hold(search->entry, search->found->fd);
}

static bool try_path(struct search *search, const char *folder, const char *path)
{
	AUTO_FREE char *whole = string_format("%s%s", folder, path);

	return try_candidate(search, path_open_file(whole), whole);
}

/* perf keeps a copy of each file that it records, under its build id. */
static void try_perf_cache(struct search *search)
{
	const struct object *object = &search->entry->object;
	AUTO_FREE char *path =
		object_perf_cache_path(object, object->key.kind == OBJECT_VDSO ? "vdso" : "elf");
	int errnum = search->errnum;

	if (path)
		try_path(search, "", path);
	search->errnum = errnum;
}

static void search_recorded(struct search *search)
{
	const struct object_entry *entry = search->entry;
	const char *symfs = entry->table->symfs, *path = entry->file_path;

	if (entry->object.key.kind == OBJECT_VDSO) {
		if (!(symfs && try_path(search, symfs, "/" VDSO_PATH)) &&
		    (!symfs || !entry->table->origin.other_host ||
		     object_build_id(&entry->object).size))
			try_candidate(search, vdso_open(path, NULL), path);
	} else if (try_path(search, symfs ? symfs : "", path) &&
		   identity_is_superseded(entry, search->found)) {
		elf_file_close(TAKE(search->found));
		search->refusal = error_new("%s was replaced while it was being recorded", path);
		search->refusal->errnum = ESTALE;
		return;
	}
	if (!search->found)
		try_perf_cache(search);
}

struct error *elf_file_open(struct object *object, struct elf_file **opened)
{
	CLEANUP(search_deinit) struct search search = { object_entry(object), .errnum = ENOENT };
	const struct object_table *table = search.entry->table;

	if (!object_has_file(object))
		return error_new("%s has no file", object_name(object));
	if (table->live)
		search_live(&search);
	else
		search_recorded(&search);
	if (search.found) {
		*opened = TAKE(search.found);
		return NULL;
	}
	if (search.refusal)
		return TAKE(search.refusal);
	return error_errno(search.errnum, "cannot open %s%s", table->symfs ? table->symfs : "",
			   search.entry->file_path);
}

char *object_perf_cache_path(const struct object *object, const char *leaf)
{
	struct build_id id = object_build_id(object);
	const char *home = getenv("HOME");
	char text[BUILD_ID_TEXT_SIZE];

	if (!id.size || !home)
		return NULL;
	build_id_format(&id, text);
	return string_format("%s/.debug/.build-id/%.2s/%s/%s", home, text, text + 2, leaf);
}
