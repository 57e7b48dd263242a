/* What the walker's programs are told of language runtimes. */
#include "programs.h"

#include <errno.h>

/* A full map gives up one of its entries. */
static void put(struct bpf_map *map, const void *key, const struct runtime_description *description)
{
	int fd = bpf_map__fd(map);
	u64 evicted;

	if (bpf_map_update_elem(fd, key, description, BPF_ANY) && errno == E2BIG &&
	    !bpf_map_get_next_key(fd, NULL, &evicted) && !bpf_map_delete_elem(fd, &evicted))
		bpf_map_update_elem(fd, key, description, BPF_ANY);
}

void bpf_walker_describe_file(struct bpf_walker *walker, u64 file_key, struct elf_file *file)
{
	struct runtime_description description;

	if (!bpf_walker_has_runtimes(walker) || !runtime_describe_file(file, &description))
		return;
	put(walker->programs->maps.runtime_files, &file_key, &description);
	walker->programs->bss->state.has_runtime_files = true;
}

static void describe_process(void *context, s32 pid, const struct runtime_description *description)
{
	struct bpf_walker *walker = context;
	struct bpf_map *map = walker->programs->maps.runtime_processes;

	walker->programs->bss->state.has_runtime_files = true;
	if (description)
		put(map, &pid, description);
	else
		bpf_map_delete_elem(bpf_map__fd(map), &pid);
}

static void resend(void *context)
{
	struct walker_state *state = &((struct bpf_walker *)context)->programs->bss->state;

	__atomic_fetch_add(&state->attachment_epoch, 1, __ATOMIC_RELAXED);
}

bool bpf_walker_has_runtimes(const struct bpf_walker *walker)
{
	return walker->programs->rodata->settings.has_runtimes;
}

struct runtime_walker bpf_walker_for_runtimes(struct bpf_walker *walker)
{
	return (struct runtime_walker){ walker, describe_process, resend };
}
