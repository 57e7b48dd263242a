#include "memory.h"

#include <errno.h>
#include <sys/uio.h>

/* No page is smaller, so a read within one of these is all or nothing. */
#define SMALLEST_PAGE 4096U

static bool read_image(const struct target_memory *memory, u64 address, void *to, size_t size)
{
	u64 at = address - memory->image_start;

	if (at > memory->image_size || size > memory->image_size - at)
		return false;
	memcpy(to, memory->image + at, size);
	return true;
}

static bool read_process(struct target_memory *memory, u64 address, void *to, size_t size)
{
	struct iovec ours = { to, size }, theirs = { (void *)address, size };
	ssize_t done = process_vm_readv(memory->tid, &ours, 1, &theirs, 1, 0);

	memory->is_denied |= done < 0 && errno == EPERM;
	memory->has_vanished |= done < 0 && errno == ESRCH;
	return done == (ssize_t)size;
}

bool target_read(struct target_memory *memory, u64 address, void *to, size_t size)
{
	if (!size)
		return true;
	if (memory->budget && size <= MEMORY_READ_LIMIT) {
		memory->budget--;
		if (memory->image ? read_image(memory, address, to, size) :
				    read_process(memory, address, to, size))
			return true;
	}
	memset(to, 0, size);
	return false;
}

bool target_append(struct target_memory *memory, u64 address, u64 size, byte_vec *to)
{
	if (size > MEMORY_READ_LIMIT)
		return false;
	if (target_read(memory, address, vec_extend(to, size), size))
		return true;
	to->len -= size;
	return false;
}

bool target_read_string(struct target_memory *memory, u64 address, char *to, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, SMALLEST_PAGE - (address + done) % SMALLEST_PAGE);
		if (!target_read(memory, address + done, to + done, part))
			return false;
		if (memchr(to + done, 0, part))
			return true;
	}
	return false;
}

u64 target_u64(struct target_memory *memory, u64 address)
{
	u64 value;

	return target_read(memory, address, &value, sizeof(value)) ? value : 0;
}

u32 target_u32(struct target_memory *memory, u64 address)
{
	u32 value;

	return target_read(memory, address, &value, sizeof(value)) ? value : 0;
}
