#include "code_origin.h"

#include <sprof/base/parse.h>
#include <sprof/collect/target.h>

#include <elf.h>

bool code_is_remapped(const struct address_space *space, const struct mmap_record *map)
{
	const struct mapping *covered = address_space_next(space, map->start);

	if (!covered || covered->start >= map->start + map->length ||
	    covered->object->key.kind != OBJECT_FILE ||
	    mapping_object_key(map).kind != OBJECT_ANONYMOUS)
		return false;
	/*
	 * The lowest code is the program's, which stays. A library may have been unloaded, of which
	 * no record tells, and its place taken by JIT code.
	 */
	return covered == address_space_next(space, 0) ||
	       target_maps_file_beside(&(struct process_mapping){ map->pid, map->tid,
								  covered->start, covered->end },
				       object_name(covered->object));
}

void code_unmask_memfd(struct mmap_record *map)
{
	char magic[SELFMAG];

	if (string_starts_with(map->path, "/memfd:") && !map->file_offset &&
	    process_read_memory(map->tid, map->start, magic, sizeof(magic)) &&
	    memcmp(magic, ELFMAG, SELFMAG) != 0)
		map->path = ANONYMOUS_PATH;
}
