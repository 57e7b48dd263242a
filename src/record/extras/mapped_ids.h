/* The build ids of all the files that a segment maps, for --buildid-all. It owns their paths. */
#pragma once

#include <sprof/perfdata/header.h>

typedef VEC(struct perfdata_build_id) build_id_vec;

/* Zero-initialise. */
struct mapped_ids {
	build_id_vec list;
	struct u64_map seen; /* by a hash of the id and the path */
};

/* Ignores a @record that is not the mapping of a file with a build id. */
void mapped_ids_note(struct mapped_ids *mapped, const struct record *record);
/* Appends those that @ids lacks. They borrow their paths. */
void mapped_ids_complete(const struct mapped_ids *mapped, build_id_vec *ids);
/* Leaves @mapped empty and usable. */
void mapped_ids_deinit(struct mapped_ids *mapped);
