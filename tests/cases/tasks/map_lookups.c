/* Looks up a BPF map for some seconds of CPU time. No sample in there can run a BPF program. */
#include "../case.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

/* The kernel hashes the key with BPF programs shut out, so a long one makes that most of the time. */
static char key[2048];

KEEP void look_up(int map)
{
	int value;
	union bpf_attr lookup = { .map_fd = map, .key = (long)key, .value = (long)&value };

	for (int i = 0; i < 1000; i++)
		if (!syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof(lookup)) ||
		    errno != ENOENT)
			exit(1);
}

int main(int argc, char **argv)
{
	union bpf_attr hash = { .map_type = BPF_MAP_TYPE_HASH,
				.key_size = sizeof(key),
				.value_size = sizeof(int),
				.max_entries = 1 };
	int map = (int)syscall(SYS_bpf, BPF_MAP_CREATE, &hash, sizeof(hash));

	while ((double)clock() / CLOCKS_PER_SEC < seconds(argc, argv))
		look_up(map);
	return 0;
}
