#include "identity.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/uio.h>

#define LIMIT_VDSO_SIZE MIB

/* The image is a whole ELF file, and its section headers come last. */
static int copy_own(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header) {
		errno = ENOENT;
		return -1;
	}
	return memory_file_create(header,
				  header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

static int copy_from_process(const struct process_mapping *mapping)
{
	size_t size = MIN(mapping->end - mapping->start, LIMIT_VDSO_SIZE);
	AUTO_FREE u8 *image = NEW_ARRAY(u8, size);
	struct iovec ours = { image, size }, theirs = { (void *)(uintptr_t)mapping->start, size };

	if (process_vm_readv(mapping->tid, &ours, 1, &theirs, 1, 0) != (ssize_t)size)
		return -1;
	return memory_file_create(image, size);
}

int vdso_open(const char *path, const struct process_mapping *mapping)
{
	if (strcmp(path, VDSO32_PATH) != 0)
		return copy_own();
	errno = ENOENT;
	return mapping && mapping->pid > 0 ? copy_from_process(mapping) : -1;
}
