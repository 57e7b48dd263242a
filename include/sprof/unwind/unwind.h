/*
 * Turns a sample's registers and stack copy into a callchain. Rules are cached
 * for each object, and shared by the processes that map it. Not thread-safe.
 */
#pragma once

#include <sprof/arch/arch.h>
#include <sprof/profile/source.h>
#include <sprof/task/frames.h>

enum unwind_backend {
	UNWIND_BUILTIN,
	UNWIND_LIBUNWIND, /* the host's architecture only */
};

struct unwinder;
struct walk_hook;

/* @arch is the recording machine's. The objects that the unwinder meets must outlive it. */
MUST_CHECK struct error *unwinder_create(const struct arch *arch, enum unwind_backend backend,
					 struct unwinder **created);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_AUTO(struct unwinder, unwinder_destroy)

/* Gives the recording machine's arch_host_code_address_mask(). While it is 0, it is inferred. */
void unwinder_set_code_address_mask(struct unwinder *unwinder, u64 mask);
/* Shows the frames of later samples to @hook (unwind/visit.h), unless that is NULL. */
void unwinder_set_hook(struct unwinder *unwinder, const struct walk_hook *hook);

/*
 * Sets @chain to the whole callchain of @sample, in the form of event/chain.h:
 * the kernel's part as it was sampled, then the user's, unwound in @space.
 * A sample without a stack copy keeps its own chain, to which is added the
 * caller that only the link register holds, if there is one.
 * Returns false if the stack is unfinished, which @chain then says too.
 */
bool unwind_sample(struct unwinder *unwinder, const struct address_space *space,
		   const struct sample *sample, u64_vec *chain);
/* Why the last unwind_sample() cut its stack, or CUT_CAUSES if it did not. */
enum cut_cause unwinder_last_cut(const struct unwinder *unwinder);
/* The longest stretch of the stack that it stepped over, as an offset from the stack pointer. */
struct unread_stack {
	u64 offset, size;
};
struct unread_stack unwinder_last_unread(const struct unwinder *unwinder);
/* Why a walk in BPF could not go on from the last frame of @chain, as far as its code tells. */
enum cut_cause unwinder_explain_cut(struct unwinder *unwinder, const struct address_space *space,
				    u64_vec *chain);

/* Whether the chain of @sample, which frame pointers gave, ends at its thread's entry. */
bool unwinder_reaches_entry(struct unwinder *unwinder, const struct address_space *space,
			    const struct sample *sample);

/*
 * Says that samples come straight from the kernel, in time order. Their processes can then be asked
 * about JIT code, and any user frames beside a copy are the kernel's walk of frame pointers.
 */
void unwinder_set_live(struct unwinder *unwinder);
/*
 * After the first seconds, lets the analysis of code without tables take only one part in @divisor
 * of the time. Stacks that would need more are truncated.
 */
void unwinder_limit_analysis(struct unwinder *unwinder, u32 divisor);
/* Frees what it has read of the files that no walk has needed since the last call. */
void unwinder_trim(struct unwinder *unwinder);
/* Tells a live unwinder of each new user mapping, among which it finds jitdump files. */
void unwinder_note_mapping(struct unwinder *unwinder, const struct mapping *mapping,
			   const struct record_origin *origin);
bool unwinder_has_jitdumps(const struct unwinder *unwinder);
/* True once for @sample's process, when its jitdump describes code without a frame pointer. */
bool unwinder_finds_jit_rules(struct unwinder *unwinder, const struct address_space *space,
			      const struct sample *sample);
