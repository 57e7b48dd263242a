#include "tables.h"

#include "programs.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define BLOCK_SIZE (BLOCK_WORDS * sizeof(u32))
#define TICKS_IN_USE 2
/* Far longer than any walk, for kernels that cannot say when the current ones have ended. */
#define GRACE_US 20000

/* The kernel allocates all of an array at once. Most hosts never need the second. */
static const u32 array_blocks[BLOCK_ARRAYS] = { FIRST_ARRAY_BLOCKS, FIRST_ARRAY_BLOCKS,
						2 * FIRST_ARRAY_BLOCKS,
						BPF_TABLE_WORD_LIMIT / BLOCK_WORDS };

struct loaded_table {
	struct table_name name;
	u32 array;
	u32 first_block;
	u32 block_count;
	u32 last_use; /* as it was last read from the kernel */
};

struct bpf_tables {
	struct bpf_walker *walker;
	int entries_fd;
	struct block_array {
		u32 *words; /* NULL until the array exists */
		int fd; /* or -1; the walker owns the first array's */
	} arrays[BLOCK_ARRAYS];
	VEC(struct loaded_table)
	loaded; /* in the order of their arrays, and then of their blocks */
	bool has_removed; /* so a walk may still be reading blocks that are free */
};

static bool map_array(struct bpf_tables *tables, u32 array, int fd)
{
	void *words = mmap(NULL, array_blocks[array] * BLOCK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_SHARED, fd, 0);

	if (words != MAP_FAILED)
		tables->arrays[array].words = words;
	return words != MAP_FAILED;
}

/* It takes tens of milliseconds, as the kernel waits for a grace period. */
static bool add_array(struct bpf_tables *tables, u32 array)
{
	const struct bpf_map_create_opts options = {
		sizeof(options), .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP
	};
	AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "blocks", sizeof(u32), BLOCK_SIZE,
					   array_blocks[array], &options);

	if (fd < 0 ||
	    bpf_map_update_elem(bpf_map__fd(tables->walker->programs->maps.later_blocks), &array,
				&fd, BPF_ANY) ||
	    !map_array(tables, array, fd))
		return false;
	SWAP(tables->arrays[array].fd, fd);
	return true;
}

struct error *bpf_tables_create(struct bpf_walker *walker, struct bpf_tables **created)
{
	AUTO_FREE struct bpf_tables *tables = NEW(struct bpf_tables);

	*tables = (struct bpf_tables){ walker, bpf_map__fd(walker->programs->maps.tables) };
	for (u32 array = 0; array < BLOCK_ARRAYS; array++)
		tables->arrays[array].fd = -1;
	if (!map_array(tables, 0, bpf_map__fd(walker->programs->maps.first_blocks)))
		return error_errno(errno, "cannot map the kernel's unwind tables");
	*created = TAKE(tables);
	return NULL;
}

void bpf_tables_destroy(struct bpf_tables *tables)
{
	for (u32 array = 0; array < BLOCK_ARRAYS; array++) {
		if (tables->arrays[array].words)
			munmap(tables->arrays[array].words, array_blocks[array] * BLOCK_SIZE);
		auto_close(&tables->arrays[array].fd);
	}
	vec_deinit(&tables->loaded);
	free(tables);
}

/* Under overlayfs or btrfs, stat() does not tell what inode a mapping has. So make one, and ask. */
bool bpf_tables_file_key(struct bpf_tables *tables, int fd, u64 *key)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	bool found = page != MAP_FAILED && bpf_walker_key_at(tables->walker, page, key);

	if (page != MAP_FAILED)
		munmap(page, 1);
	return found;
}

static struct loaded_table *find_loaded(const struct bpf_tables *tables, u64 file_key)
{
	vec_for_each(table, &tables->loaded)
		if (table->name.file_key == file_key)
			return table;
	return NULL;
}

bool bpf_tables_contain(const struct bpf_tables *tables, struct table_name name)
{
	const struct loaded_table *table = find_loaded(tables, name.file_key);

	return table && table->name.content == name.content;
}

static u32 current_epoch(const struct bpf_tables *tables)
{
	return __atomic_load_n(&tables->walker->programs->bss->state.epoch, __ATOMIC_RELAXED);
}

void bpf_tables_tick(struct bpf_tables *tables)
{
	__atomic_fetch_add(&tables->walker->programs->bss->state.epoch, 1, __ATOMIC_RELAXED);
}

static void remove_table(struct bpf_tables *tables, struct loaded_table *table)
{
	bpf_map_delete_elem(tables->entries_fd, &table->name.file_key);
	tables->loaded.len--;
	memmove(table, table + 1,
		(size_t)(tables->loaded.data + tables->loaded.len - table) * sizeof(*table));
	tables->has_removed = true;
}

static void read_last_uses(struct bpf_tables *tables)
{
	vec_for_each(table, &tables->loaded) {
		struct table_entry entry;

		if (!bpf_map_lookup_elem(tables->entries_fd, &table->name.file_key, &entry))
			table->last_use = entry.last_use;
	}
}

/* Evicts a table from an array that is large enough for @block_count blocks. */
static bool evict_one(struct bpf_tables *tables, u32 block_count)
{
	struct loaded_table *oldest = NULL;

	vec_for_each(table, &tables->loaded)
		if (array_blocks[table->array] >= block_count &&
		    (!oldest || table->last_use < oldest->last_use))
			oldest = table;
	if (!oldest || current_epoch(tables) - oldest->last_use < TICKS_IN_USE)
		return false;
	remove_table(tables, oldest);
	return true;
}

/* Looks for a gap in the array of @table, whose tables begin at @rank, and advances that. */
static bool find_gap_in_array(const struct bpf_tables *tables, struct loaded_table *table,
			      size_t *rank)
{
	table->first_block = 0;
	for (; *rank < tables->loaded.len; ++*rank) {
		const struct loaded_table *next = &tables->loaded.data[*rank];

		if (next->array != table->array)
			break;
		if (next->first_block - table->first_block >= table->block_count)
			return true;
		table->first_block = next->first_block + next->block_count;
	}
	return array_blocks[table->array] - table->first_block >= table->block_count;
}

/* Finds the first gap that holds @table, and the @rank that it would have there. */
static bool find_gap(const struct bpf_tables *tables, struct loaded_table *table, size_t *rank)
{
	if (tables->loaded.len >= TABLE_COUNT)
		return false;
	*rank = 0;
	for (table->array = 0; table->array < BLOCK_ARRAYS; table->array++)
		if (find_gap_in_array(tables, table, rank))
			return true;
	return false;
}

static bool make_room(struct bpf_tables *tables, struct loaded_table *table, size_t *rank)
{
	read_last_uses(tables);
	while (!find_gap(tables, table, rank))
		if (!evict_one(tables, table->block_count))
			return false;
	return true;
}

/* A walk cannot be preempted, so all that have begun are over after a grace period of RCU. */
static void wait_for_walks(struct bpf_tables *tables)
{
	if (tables->has_removed && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0))
		usleep(GRACE_US);
	tables->has_removed = false;
}

bool bpf_tables_add(struct bpf_tables *tables, struct table_name name,
		    const struct table_layout *layout, const u32_vec *words, bool may_evict)
{
	struct loaded_table table = { name, 0, 0,
				      (u32)(ALIGN_UP(words->len, BLOCK_WORDS) / BLOCK_WORDS),
				      current_epoch(tables) };
	struct loaded_table *outdated = find_loaded(tables, name.file_key), *place;
	struct table_entry entry;
	size_t rank;

	if (outdated)
		remove_table(tables, outdated);
	if (!find_gap(tables, &table, &rank) && !(may_evict && make_room(tables, &table, &rank)))
		return false;
	if (!tables->arrays[table.array].words && !add_array(tables, table.array))
		return false;
	wait_for_walks(tables);
	memcpy(tables->arrays[table.array].words + (size_t)table.first_block * BLOCK_WORDS,
	       words->data, words->len * sizeof(u32));
	entry = (struct table_entry){ *layout, table.array, table.first_block, table.last_use };
	if (bpf_map_update_elem(tables->entries_fd, &name.file_key, &entry, BPF_ANY))
		return false;
	vec_push(&tables->loaded, table);
	place = &tables->loaded.data[rank];
	memmove(place + 1, place, (tables->loaded.len - 1 - rank) * sizeof(table));
	*place = table;
	return true;
}
