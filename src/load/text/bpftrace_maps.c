#include <sprof/base/output.h>
#include <sprof/base/parse.h>

#include "bpftrace_maps.h"

#define HOW_TO_COUNT \
	"make the stacks the keys of a count or a sum: @[kstack, ustack, comm] = count()"

void bpftrace_maps_deinit(struct bpftrace_maps *maps)
{
	strpool_deinit(&maps->strings);
	vec_deinit(&maps->maps);
	vec_deinit(&maps->frames);
	vec_deinit(&maps->entries);
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !string_starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

int bpftrace_frame_vote(const char *frame)
{
	/* The ways into the kernel, and what they call first. */
	static const char *const kernel[] = {
		"entry_SYS",
		"asm_exc_",
		"asm_sysvec_",
		"asm_common_interrupt",
		"ret_from_fork",
		"secondary_startup",
		"common_startup",
		"el0t_",
		"el0_",
		"el1h_",
		"__secondary_switched",
		"__primary_switched",
		"do_syscall_64",
		"x64_sys_call",
		"__x64_sys_",
		"__arm64_sys_",
		"ksys_",
		"vfs_",
		"handle_mm_fault",
		"__schedule+",
		"finish_task_switch",
		"do_idle+",
		"kthread+",
		NULL,
	};
	static const char *const user[] = {
		"main+",   "_start+", "__libc_",  "__GI_", "start_thread+",
		"__clone", "clone3+", "runtime.", "std::", NULL,
	};
	u64 address;
	size_t length = parse_hex(frame, &address);

	if (length >= SHORTEST_ADDRESS && (!frame[length] || frame[length] == ' '))
		return address >= KERNEL_ADDRESSES ? 1 : -1;
	return starts_with_any(frame, kernel) - starts_with_any(frame, user);
}

/* A bit for the position of each key that is a kernel stack. */
static u32 kernel_keys(const struct bpftrace_map *map)
{
	u32 kernel = 0, user = 0;

	for (u32 key = 0; key < MOST_KEYS; key++) {
		kernel |= (u32)(map->kernel_votes[key] > 0) << key;
		user |= (u32)(map->kernel_votes[key] < 0) << key;
	}
	return kernel || !user || map->most_stacks < 2 ? kernel : map->stack_keys & ~user;
}

static const char *refusal_of(const struct bpftrace_map *map)
{
	u32 kernel = kernel_keys(map);
	bool has_votes = false;

	for (u32 key = 0; key < MOST_KEYS; key++)
		has_votes |= map->kernel_votes[key] != 0;
	if (map->most_stacks > 2 ||
	    (map->most_stacks == 2 && has_votes && (!kernel || kernel == map->stack_keys)))
		return map->refusal ?: "two stacks of one kind, which make no one chain of calls";
	return map->refusal;
}

static struct error *describe_refusal(const char *name, const char *refusal)
{
	return error_remedy(error_new("the map %s has %s", name, refusal), HOW_TO_COUNT);
}

static void warn_of_guesses(const struct bpftrace_map *map, const char *name,
			    struct text_load *load)
{
	if (!map->stack_keys)
		text_warn(load, error_remedy(error_new("the map %s has no stacks, so its key was "
						       "taken for a thread's name",
						       name),
					     HOW_TO_COUNT));
	else if (map->has_other_keys)
		text_warn(load, error_new("of the keys of the map %s, sprof uses only the stacks "
					  "and the first name",
					  name));
	if (map->most_stacks == 2 && !kernel_keys(map))
		text_warn(load,
			  error_remedy(error_new("nothing shows which stack of the map %s is "
						 "the kernel's, so the first was taken for it",
						 name),
				       "put kstack before ustack, or use kstack(perf)"));
}

static struct error *push_frames(const struct bpftrace_maps *maps, size_t first, size_t end,
				 u32 keys, bool is_kernel, struct text_load *load)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();

	for (size_t i = first; i < end; i++) {
		const struct bpftrace_frame *frame = &maps->frames.data[i];

		if (!(keys >> frame->key & 1))
			continue;
		text.len = 0;
		if (is_kernel)
			output_char(&text, KERNEL_FRAME_MARK);
		output_string(&text, strpool_text(&maps->strings, frame->text));
		TRY(text_stacks_push(&load->stacks, output_text(&text), text.len));
	}
	return NULL;
}

/* Keys come in the script's order, and the kernel's frames belong nearest to the leaf. */
static struct error *add_entry(const struct bpftrace_maps *maps, const struct bpftrace_entry *entry,
			       size_t first, struct text_load *load)
{
	const struct bpftrace_map *map = &maps->maps.data[entry->map];
	const char *name = strpool_text(&maps->strings, map->name);
	u32 kernel = kernel_keys(map);

	if (refusal_of(map))
		return NULL;
	TRY(push_frames(maps, first, entry->frames_end, kernel, true, load));
	TRY(push_frames(maps, first, entry->frames_end, ~kernel, false, load));
	return text_add_count(load, strcmp(name, "@") != 0 ? name : NULL,
			      strpool_text(&maps->strings, entry->comm), entry->count);
}

struct error *bpftrace_maps_add(const struct bpftrace_maps *maps, struct text_load *load)
{
	bool has_profile = false;
	size_t first = 0;

	vec_for_each(map, &maps->maps)
		has_profile |= !refusal_of(map);
	vec_for_each(map, &maps->maps) {
		const char *name = strpool_text(&maps->strings, map->name);
		const char *refusal = refusal_of(map);

		if (!has_profile)
			return describe_refusal(name, refusal);
		if (refusal)
			text_warn(load, error_context(describe_refusal(name, refusal), "left out"));
		else
			warn_of_guesses(map, name, load);
	}
	vec_for_each(entry, &maps->entries) {
		TRY(add_entry(maps, entry, first, load));
		first = entry->frames_end;
	}
	return NULL;
}
