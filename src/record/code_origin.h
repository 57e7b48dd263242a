/*
 * Mappings whose paths mislead about the code in them. Only the running process can tell, so the
 * recorder settles it, and every reader of the recording sees the result.
 */
#pragma once

#include <sprof/task/task.h>

/*
 * Whether @map is anonymous memory to which the process has moved code of a file that @space still
 * maps there, as loaders of huge pages do. Dropping it keeps the code's rules and names.
 */
bool code_is_remapped(const struct address_space *space, const struct mmap_record *map);

/* Makes @map anonymous if it is of a memfd that holds no ELF file. */
void code_unmask_memfd(struct mmap_record *map);
