#include "mapped_ids.h"

static u64 key_of(const struct perfdata_build_id *id)
{
	return hash_combine(hash_bytes(id->bytes, id->size),
			    hash_bytes(id->path, strlen(id->path)));
}

void mapped_ids_note(struct mapped_ids *mapped, const struct record *record)
{
	struct perfdata_build_id id;
	struct mmap_record map;

	if (record->type != PERF_RECORD_MMAP2 || !record_decode_mmap(record, &map) ||
	    !map.build_id_size || map.in_kernel)
		return;
	id = (struct perfdata_build_id){ map.path, .size = map.build_id_size };
	memcpy(id.bytes, map.build_id, sizeof(id.bytes));
	if (u64_map_insert(&mapped->seen, key_of(&id))->value++)
		return;
	id.path = string_copy(map.path);
	vec_push(&mapped->list, id);
}

void mapped_ids_complete(const struct mapped_ids *mapped, build_id_vec *ids)
{
	CLEANUP(u64_map_deinit) struct u64_map listed = { 0 };

	vec_for_each(id, ids)
		u64_map_insert(&listed, key_of(id));
	vec_for_each(id, &mapped->list)
		if (!u64_map_find(&listed, key_of(id)))
			vec_push(ids, *id);
}

void mapped_ids_deinit(struct mapped_ids *mapped)
{
	vec_for_each(id, &mapped->list)
		free((char *)id->path);
	vec_deinit(&mapped->list);
	u64_map_deinit(&mapped->seen);
}
