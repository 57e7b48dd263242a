/*
 * Samples allocations by their size. An entry notes the size that was asked for, and the return
 * counts it if the call succeeded. To tell what stays allocated, sampled blocks are kept in a map
 * until they are freed.
 */
#pragma once

#include "walk.h"

#include <sprof/probe/role.h>

/* A call whose stack pointer is less than this below that of an unfinished one is within it. */
#define NESTING_BYTES 16384
#define SITE_COUNTERS 4096

/* The outermost call that a thread is in. Those within it, as of realloc(), are not counted. */
struct allocator_call {
	u64 sp; /* at its entry; 0 once it has returned */
	u64 may_throw; /* then it may be over, and must not hide the calls that seem to be within it */
	u64 size;
	u64 result_place; /* of posix_memalign() */
	u64 old_block; /* of realloc(), ... */
	u64 old_serial; /* ... if that was a sampled one */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct allocator_call);
} allocator_calls SEC(".maps");

/* The bytes that small allocations have come to, by a hash of their call site. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SITE_COUNTERS);
	__type(key, u32);
	__type(value, u64);
} site_bytes SEC(".maps");

/* The serial number of each sampled block that has not been freed. The recorder sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct block_key);
	__type(value, u32);
} live_blocks SEC(".maps");

INLINE u64 probed_word(void *registers, u32 index)
{
	u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (u64 *)registers + index);
	return word;
}

/* The registers of the first three arguments are rdi, rsi and rdx, or x0 to x2. */
INLINE u64 probed_argument(void *registers, u32 index)
{
	u32 on_x86 = index == 0 ? 5 : index == 1 ? 4 : 1;

	return probed_word(registers, settings.machine.link ? settings.machine.word_of[index] :
							      settings.machine.word_of[on_x86]);
}

INLINE struct block_key block_key_of(u64 block)
{
	return (struct block_key){ block, process_id(bpf_get_current_task_btf()) };
}

/* Returns the serial number of @block if it was sampled, and otherwise 0. */
INLINE u32 live_block_remove(u64 block)
{
	struct block_key key = block_key_of(block);
	const u32 *found = settings.follows_frees ? bpf_map_lookup_elem(&live_blocks, &key) : NULL;
	u32 serial = found ? *found : 0;

	if (found)
		bpf_map_delete_elem(&live_blocks, &key);
	return serial;
}

INLINE bool live_block_add(u64 block, u32 serial)
{
	struct block_key key = block_key_of(block);

	if (!bpf_map_update_elem(&live_blocks, &key, &serial, BPF_ANY))
		return true;
	__sync_fetch_and_add(&state.unfollowed_blocks, 1);
	return false;
}

INLINE void allocator_enter(struct allocator_call *current, void *registers, u32 role)
{
	struct allocator_call call = { .sp = probed_word(registers, settings.machine.sp) };
	u64 first = probed_argument(registers, 0), second = probed_argument(registers, 1);

	if (!current->may_throw && current->sp > call.sp && current->sp - call.sp < NESTING_BYTES)
		return;
	call.may_throw = role == ROLE_NEW;
	/* Where the product overflows, the call fails. */
	call.size = role == ROLE_MALLOC || role == ROLE_NEW ? first :
		    role == ROLE_CALLOC			    ? first * second :
							      second;
	if (role == ROLE_POSIX_MEMALIGN) {
		call.result_place = first;
		call.size = probed_argument(registers, 2);
	} else if (role == ROLE_REALLOC) {
		/* By its return, another thread may have been given the old block. */
		call.old_block = first;
		call.old_serial = live_block_remove(first);
	}
	*current = call;
}

INLINE u64 scramble(u64 value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

/*
 * How many of @period an allocation stands for, whose @size is less than one. The bytes of such
 * allocations are laid end to end for each @site, and one byte at random is chosen from each period
 * of them. So every byte has the same chance, whatever the pattern of sizes, and a site that has a
 * counter to itself is wrong by less than a period.
 */
VERIFIED_ALONE int allocation_samples(u64 size, u64 period, u64 site)
{
	u64 start, count = 0;
	u32 slot = scramble(site) % SITE_COUNTERS;
	u64 *bytes = bpf_map_lookup_elem(&site_bytes, &slot);

	if (!bytes || !period)
		return 0;
	start = __sync_fetch_and_add(bytes, size);
	for (u64 i = 0; i < 2; i++) {
		u64 stratum = start / period + i;
		u64 chosen = scramble(settings.seed + stratum * SITE_COUNTERS + slot) % period;

		count += stratum * period + chosen - start < size;
	}
	return count;
}

INLINE u64 allocator_result(const struct allocator_call *call, void *registers)
{
	u64 result = probed_word(registers, settings.machine.word_of[0]), block = 0;

	if (!call->result_place)
		return result;
	if (!(u32)result)
		bpf_probe_read_user(&block, sizeof(block), (void *)call->result_place);
	return block;
}

/* Returns the size of the new block, or 0. */
INLINE u64 allocator_leave(struct allocator_call *call, void *registers, u32 role, u64 *block)
{
	u64 sp_at_entry = probed_word(registers, settings.machine.sp) -
			  (settings.machine.link || role == ROLE_RETURNING ? 0 : sizeof(u64));

	if (call->sp != sp_at_entry)
		return 0;
	call->sp = 0;
	*block = allocator_result(call, registers);
	if (!*block && call->old_serial && call->size)
		live_block_add(call->old_block, call->old_serial);
	return *block ? call->size : 0;
}

/* Follows an entry or a return. For a return that gives a new *@block, returns its size. */
INLINE u64 allocator_visit(void *registers, u32 role, u64 *block)
{
	struct allocator_call *call;

	if (role == ROLE_FREE) {
		live_block_remove(probed_argument(registers, 0));
		return 0;
	}
	call = bpf_task_storage_get(&allocator_calls, bpf_get_current_task_btf(), NULL,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!call)
		return 0;
	if (role == ROLE_ALLOCATED || role == ROLE_RETURNING)
		return allocator_leave(call, registers, role, block);
	allocator_enter(call, registers, role);
	return 0;
}

/* Gives the sampled block of @message a serial number. Returns false if there is no room for it. */
INLINE bool live_block_follow(struct stack_message *message)
{
	message->serial = __sync_fetch_and_add(&state.sampled_blocks, 1) % UINT32_MAX + 1;
	return live_block_add(message->address, message->serial);
}
