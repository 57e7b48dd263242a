/* What the BPF programs and the recorder both know: settings, map values and messages. */
#pragma once

#include <sprof/arch/rule.h>
#include <sprof/runtime/frame.h>

#define REGISTER_WORDS 34

/* Where registers are in struct pt_regs, in words, so one BPF object fits both architectures. */
struct walker_machine {
	u64 code_address_mask;
	u64 callee_saved;
	u32 words; /* how many to read, at most REGISTER_WORDS */
	u32 pc, sp, fp;
	u32 link; /* 0 if there is no such register */
	u32 mode; /* the word that tells a 64-bit process, ... */
	u32 mode_mask, mode_64_bit; /* ... and how */
	u8 word_of[RULE_REGISTERS]; /* each register, by its DWARF number */
};

struct walker_settings {
	u64 page_size;
	struct walker_machine machine;
	u64 allocation_period; /* the bytes for each sample; 0 without --alloc */
	u64 seed; /* of the choice of those bytes */
	u32 copy_size;
	bool follows_frees;
	bool has_runtimes; /* without it, the verifier sees none of their code */
};

/*
 * A table is a run of blocks in one of a few arrays. The first array always exists, and the
 * recorder adds the others when it needs them.
 */
#define BLOCK_WORDS 1024
#define FIRST_ARRAY_BLOCKS 1024
#define BLOCK_ARRAYS 4
#define TABLE_COUNT 4096

/* Tables are found by a hash of their file's inode, or by this. */
#define VDSO_FILE_KEY 1

struct table_entry {
	struct table_layout layout;
	u32 array;
	u32 first_block;
	u32 last_use; /* the epoch in which a walk last needed it */
};

/* How many descriptions of language runtimes the programs hold. */
#define RUNTIME_FILE_COUNT 256
#define RUNTIME_PROCESS_COUNT 1024

/* A bit for every possible pid. */
#define PID_LIMIT (1U << 22)
#define TARGET_WORDS (PID_LIMIT / 64)

/* A probe's cookie gives the index of its event, which is below this, and its enum probe_role. */
#define HOOKED_EVENT_LIMIT 1024U
#define HOOK_COOKIE(event, role) ((u64)(role)*HOOKED_EVENT_LIMIT + (event))

/* How many sampled blocks of memory can be followed until they are freed. */
#define LIVE_BLOCK_LIMIT (1U << 20)

struct block_key {
	u64 address;
	u64 pid;
};

/* See bpf/spill.h. No part of a stack is sent that lies further than this from its pointer. */
#define SPILL_REACH (1024ULL * 1024)
#define SPILL_PAGE 4096ULL
#define WIDE_FRAMES 4

/* The middle of a frame, which no walk reads. */
struct wide_frame {
	u64 start, size;
};

/* The programs' global variable, which the recorder has mapped. */
struct walker_state {
	u32 epoch; /* the recorder advances it, and evicts the tables that have the oldest */
	bool has_targets;
	bool waits_enabled;
	bool has_described_jits;
	bool has_runtime_files; /* until one has been described, walks look for none */
	u32 attachment_epoch; /* when it changes, every attachment is sent again */
	u32 namespace_level; /* pids are those of the recorder's namespace, as in its records */
	u64 namespace_address;
	u64 found_file_key; /* the answer of find_file_key() */
	u64 interrupt_entries; /* where the kernel's entry points of interrupts lie, if that is known */
	u64 interrupt_entries_size;
	u64 sampled_blocks;
	u64 unfollowed_blocks; /* for want of room */
	bool hook_is_on[HOOKED_EVENT_LIMIT];
	struct wide_frame wide_frames[WIDE_FRAMES];
	u64 targets[TARGET_WORDS];
};

#define KERNEL_CHAIN_LIMIT 256
#define USER_CHAIN_LIMIT 2048
/* A chain of this length has no room for a runtime's frame. */
#define RUNTIME_CHAIN_LIMIT (KERNEL_CHAIN_LIMIT + USER_CHAIN_LIMIT - RUNTIME_FRAME_WORDS)

enum stack_message_flags {
	STACK_HAS_KERNEL = 1 << 0, /* otherwise the channel's own callchain is the kernel's part */
	STACK_TRUNCATED = 1 << 1,
	STACK_IS_WAKER = 1 << 2,
	STACK_IS_INTERRUPT = 1 << 3, /* of a waker */
	STACK_IS_RETURNING =
		1 << 4, /* of an allocation: the leaf is the allocator, about to return */
	STACK_HAS_RUNTIME_FRAMES = 1 << 8,
	STACK_IS_ATTACHMENTS = 1 << 9, /* no stack: its words are attachments of runtime/frame.h */
	/* No chain either: its words are the stack's from @address, and @id is the stack pointer. */
	STACK_IS_SPILL = 1 << 10,
	/* Its words are those of runtime/heap_frames.h, and @id is the stack pointer. */
	STACK_IS_HEAP_FRAMES = 1 << 11,
};

/* The raw data of a channel's sample. @length entries of a callchain follow it. */
struct stack_message {
	u64 id; /* of the event that sampled, of a wait's stack, or of a waker */
	union {
		struct {
			u64 period;
			u64 address;
		};
		char comm[16]; /* of a waker */
	};
	u16 flags;
	u16 bare_kernel_length; /* of a wait: how many entries are the kernel's, with no marker */
	u32 length;
	u32 skipped; /* of a sample: how many the kernel dropped on this CPU since the last */
	u32 serial; /* of a block of memory, which is at @address */
};

/* Each thread remembers this many stacks at which it waited. */
#define WAIT_SLOTS 16
#define WAIT_KERNEL_DEPTH 64
/* A waker that is in use is sent again in each period of about four seconds. */
#define WAKER_PERIOD_BITS 32

enum wait_message_flags {
	WAIT_THREAD_ENDED = 1 << 0,
	WAIT_NOT_WOKEN = 1 << 1,
};

/* Time that a thread spent off the CPU, up to the time of the sample that holds this. */
struct wait_message {
	u64 stack_id; /* that of an earlier stack_message, or SLEEPER_STACK_ID */
	u64 waker_id; /* likewise, or 0 */
	u64 began; /* if this is one of several parts of a wait; otherwise 0 */
	struct wait_time {
		u64 ns;
		u64 longest_ns;
		u64 count;
	} blocked, runnable;
	s32 pid;
	s32 tid;
	s32 waker_tid; /* in a sum, of the thread that ended the longest wait */
	u32 flags;
};

#define SLEEPER_STACK_ID 1

/* A thread that was off the CPU when the recording began. */
struct sleeper_message {
	u64 switches; /* while this stays the same, the thread has not run */
	s32 pid;
	s32 tid;
	u32 has_user_stack;
	u32 kernel_length;
	u64 registers[REGISTER_WORDS]; /* struct pt_regs */
	u64 kernel_chain[WAIT_KERNEL_DEPTH];
};
