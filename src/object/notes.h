/* ELF notes, as files and the kernel's sysfs entries hold them. */
#pragma once

#include <sprof/base/cursor.h>
#include <sprof/object/object.h>

/* Bytes of notes that are searched for a build id. */
#define LIMIT_NOTES_SIZE (64 * KIB)

/* Gives an empty id if @notes, whose entries are aligned to @alignment, hold none. */
struct build_id build_id_from_notes(struct cursor notes, u64 alignment);
