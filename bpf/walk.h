/* The walk of the current thread's user stack, by the tables that the recorder loads. */
#pragma once

#include "goroutine.h"
#include "recursion.h"
#include "remapped.h"
#include "runtimes/state.h"
#include "tables.h"
#include "targets.h"
#include "uprobes.h"

#include <sprof/arch/edge.h>
#include <sprof/arch/trampoline.h>

/* The processes whose JIT code has rules that only the recorder knows. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, u32);
	__type(value, u32);
} described_jits SEC(".maps");

/* For each CPU, an event whose samples carry messages into that CPU's ring. */
#define CHANNEL(name)                                        \
	struct {                                             \
		__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY); \
		__type(key, int);                            \
		__type(value, int);                          \
	}(name)SEC(".maps")

/* The stack is read a window at a time. An aligned one never spans two pages. */
#define WINDOW_WORDS 64
#define KNOWN_MAPPINGS 8

struct step_memory {
	u64 start;
	u64 words[WINDOW_WORDS];
};

enum walk_result {
	WALK_FINISHED,
	WALK_DEAD_END, /* a copy of the stack would get no further */
	WALK_NEEDS_COPY,
};

struct walk {
	u64 registers[REGISTER_WORDS];
	struct step_frame frame;
	struct unwind_rule rule;
	struct step_memory stack;
	struct mapping_search search;
	struct known_mapping {
		struct mapping mapping;
		struct table_entry table;
		bool has_table;
	} known[KNOWN_MAPPINGS];
	struct mapping probed; /* of a word that may be a return address */
	struct go_thread go;
	struct probed_calls probed_calls;
	struct recursion recursion;
	bool has_described_jit;
	bool wants_copy;
	u32 spill_epoch; /* these two outlast the walk; see spill.h */
	u64 spill_debt;
	/*
	 * From Linux 6.7 the verifier runs a loop's callback until the stack stops changing. So what
	 * a loop counts is kept here, where the verifier does not follow it.
	 */
	struct spill {
		u64 next, end;
		u64 sent;
		bool is_large;
	} spill;
	u32 known_count;
	u32 current;
	u32 result;
	struct walk_runtimes runtimes;
	u64 wakers_resume_at;
	u64 copies_due; /* of wakers: the time up to which the ration of stack copies is spent */
	u64 hash; /* of the user's frames */
	struct stack_message message;
	u64 chain[CHAIN_LIMIT + 2];
};

/* A program can interrupt another on its CPU, so each has a walk of its own. */
enum walk_owner {
	WALK_OF_SAMPLE,
	WALK_OF_SWITCH,
	WALK_OF_WAKER,
	WALK_OF_HOOK,
	WALK_OF_RECORDER,
	WALK_OWNERS
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WALK_OWNERS);
	__type(key, u32);
	__type(value, struct walk);
} walks SEC(".maps");

INLINE struct walk *walk_get(u32 owner)
{
	return bpf_map_lookup_elem(&walks, &owner);
}

/* These are in runtimes/visit.h. */
INLINE void runtimes_begin(struct walk *walk);
INLINE int runtimes_visit(struct walk *walk);
INLINE void runtimes_send(void *context, struct walk *walk);
/* This is in runtimes/heap_frames.h. */
INLINE void heap_frames_send(void *context, struct walk *walk);

STEP_INLINE bool step_read_stack(struct step_memory *memory, u64 address, u64 *value)
{
	u64 start = address & ~(u64)(sizeof(memory->words) - 1);

	if (address % sizeof(u64) || !start)
		return false;
	if (start != memory->start) {
		memory->start = 0;
		if (bpf_probe_read_user(memory->words, sizeof(memory->words), (void *)start))
			return false;
		memory->start = start;
	}
	*value = memory->words[address / sizeof(u64) % WINDOW_WORDS];
	return true;
}

INLINE struct known_mapping *current_mapping(struct walk *walk)
{
	return &walk->known[walk->current % KNOWN_MAPPINGS];
}

INLINE bool mapping_holds(const struct mapping *mapping, u64 address)
{
	return address - mapping->start < mapping->end - mapping->start;
}

/* Makes the executable mapping of @address the current one. */
VERIFIED_ALONE int walk_enter_mapping(struct walk *walk, u64 address)
{
	struct known_mapping *known;
	struct table_entry *table;
	int remapped = REMAPPED_NOT;
	u64 file_key;

	if (!walk)
		return false;
	for (u32 i = 0; i < KNOWN_MAPPINGS && i < walk->known_count; i++) {
		walk->current = i;
		if (mapping_holds(&walk->known[i].mapping, address))
			return true;
	}
	walk->current = walk->known_count++;
	known = current_mapping(walk);
	if (!mapping_find(&walk->search, address, VM_EXEC, &known->mapping))
		return false;
	if (!known->mapping.file_key)
		remapped = remapped_find_file(&walk->search, &known->mapping, &walk->probed);
	/* Linux 6.1 takes no key from the memory of a function that is verified alone. */
	file_key = known->mapping.file_key;
	table = bpf_map_lookup_elem(&tables, &file_key);
	known->has_table = table;
	if (table) {
		known->table = *table;
		/* Writing only on a change keeps the line shared between CPUs. */
		if (table->last_use != state.epoch)
			table->last_use = state.epoch;
	}
	if (remapped == REMAPPED_LIBRARY ||
	    (remapped == REMAPPED_PROGRAM &&
	     !remapped_place_program(&walk->search, &known->mapping, &known->table.layout)))
		known->has_table = false;
	return true;
}

/* Sets @walk->rule for @address, in the current mapping. False if its table is not loaded. */
VERIFIED_ALONE int walk_find_rule(struct walk *walk, u64 address)
{
	const struct known_mapping *known;

	if (!walk)
		return false;
	known = current_mapping(walk);
	walk->rule = (struct unwind_rule){ RULE_NONE };
	if (!known->has_table)
		return !known->mapping.file_key;
	table_find_rule(&known->table, address - known->mapping.start + known->mapping.file_offset,
			&walk->rule);
	return true;
}

INLINE struct step_machine walk_machine(void)
{
	return (struct step_machine){ settings.machine.code_address_mask, sizeof(u64),
				      settings.machine.link != 0, settings.machine.callee_saved };
}

VERIFIED_ALONE int walk_call_before(struct walk *walk, u64 address)
{
	const struct mapping *mapping;
	u64 bytes;

	if (!walk || address < settings.page_size)
		return CALL_NONE;
	mapping = &current_mapping(walk)->mapping;
	if (!mapping_holds(mapping, address - 1)) {
		if (!mapping_find(&walk->search, address - 1, VM_EXEC, &walk->probed))
			return CALL_NONE;
		mapping = &walk->probed;
	}
	/* A child of fork() may not have the page yet. */
	if (!mapping->file_key ||
	    bpf_probe_read_user(&bytes, sizeof(bytes), (void *)(address - sizeof(bytes))))
		return CALL_UNKNOWN;
	return call_ending(bytes, settings.machine.link != 0);
}

struct step_code {
	struct walk *walk;
};

STEP_INLINE enum call_kind step_call_before(struct step_code *code, u64 address)
{
	return walk_call_before(code->walk, address);
}

VERIFIED_ALONE int walk_is_credible(struct walk *walk)
{
	struct step_machine machine = walk_machine();

	return walk && step_is_credible(&machine, &walk->stack, &(struct step_code){ walk },
					&walk->frame, &walk->rule);
}

/* Looks further for the rule of a frame that unwind information does not describe. */
VERIFIED_ALONE int walk_refine_rule(struct walk *walk)
{
	struct step_machine machine = walk_machine();
	struct step_frame *frame;
	u64 code;

	if (!walk)
		return 0;
	frame = &walk->frame;
	if (walk->rule.kind == RULE_NONE) {
		if (trampoline_is_possible(&machine, frame) &&
		    !bpf_probe_read_user(&code, sizeof(code), (void *)frame->pc))
			trampoline_find_rule(code, &walk->rule);
	} else if (edge_may_follow_sigreturn(&machine, frame, &walk->rule)) {
		walk_find_rule(walk, frame->pc - 1);
		if (walk->rule.flags & RULE_SIGNAL)
			frame->pc -= SYSCALL_SIZE;
		else
			walk->rule = RULE_OF_DEAD_END;
	} else if (edge_is_forged(&(struct step_code){ walk }, frame, &walk->rule)) {
		walk_find_rule(walk, frame->pc);
		edge_settle_forged(frame, &walk->rule);
	} else if (!frame->is_exact && rule_is_dead_end(&walk->rule) &&
		   step_call_before(&(struct step_code){ walk }, frame->pc) == CALL_UNKNOWN) {
		/* A forged return address may be in a page that has never run. The file has it. */
		walk->rule = (struct unwind_rule){ RULE_COMPLEX };
	}
	return 0;
}

INLINE u64 walk_register(const struct walk *walk, u32 number)
{
	u64 word = settings.machine.word_of[number];

	barrier_var(word);
	return word < REGISTER_WORDS ? walk->registers[word] : 0;
}

INLINE enum step_result walk_step(struct walk *walk)
{
	struct step_machine machine = walk_machine();

	if (rule_needs_register(&walk->rule))
		walk->frame.other = walk_register(walk, rule_register(&walk->rule));
	if (walk->rule.kind != RULE_NONE)
		return step_by_rule(&machine, &walk->stack, &walk->frame, &walk->rule);
	return step_by_frame_pointer(&machine, &walk->stack, &walk->frame,
				     !mapping_holds(&current_mapping(walk)->mapping,
						    walk->frame.link & machine.code_address_mask));
}

/* Returns true if the frame is now the caller's, and otherwise leaves it ready for a step. */
INLINE bool walk_leave_system_stack(struct walk *walk)
{
	walk->go.g_register = walk_register(walk, settings.machine.link ? GO_G_REGISTER_ARM64 :
									  GO_G_REGISTER_X86);
	return go_leave_system_stack(&walk->go, &walk->frame, &walk->rule);
}

/* For a frame that meets a full chain, or that repeats one in the gap. */
VERIFIED_ALONE int walk_shorten_chain(struct walk *walk)
{
	if (!walk)
		return 0;
	if (walk->frame.pc == walk->recursion.pc &&
	    recursion_leap(&walk->recursion, &walk->stack, &walk->frame))
		walk->message.length = GAP_POSITION;
	if (walk->message.length >= CHAIN_LIMIT) {
		walk->message.length = recursion_widen_gap(walk->chain, walk->message.length);
		walk->recursion = recursion_at(&walk->frame);
	}
	return 0;
}

INLINE bool walk_add_frame(struct walk *walk)
{
	u64 length;

	/* A gap could fall within a runtime's frame, which takes several entries. */
	if ((walk->message.length >= CHAIN_LIMIT || walk->frame.pc == walk->recursion.pc) &&
	    !(walk->message.flags & STACK_HAS_RUNTIME_FRAMES))
		walk_shorten_chain(walk);
	length = walk->message.length;
	barrier_var(length);
	if (length >= CHAIN_LIMIT)
		return false;
	if (walk->frame.is_exact || (walk->rule.flags & RULE_SIGNAL))
		walk->chain[length++] = PERF_CONTEXT_USER;
	walk->chain[length] = walk->frame.pc;
	walk->message.length = length + 1;
	walk->hash = mix(walk->hash, walk->frame.pc);
	return true;
}

/* Adds one frame and steps to its caller. Returns false, with @walk->result set, at the end. */
VERIFIED_ALONE int walk_frame(struct walk *walk)
{
	u64 address;
	bool has_rule;
	int visit, step;

	if (!walk)
		return false;
	walk->result = WALK_NEEDS_COPY;
	if (probed_calls_hold(&walk->probed_calls, walk->frame.pc) &&
	    !probed_calls_restore(&walk->probed_calls, &walk->frame))
		return false;
	address = step_lookup_address(&walk->frame);
	if (!mapping_holds(&current_mapping(walk)->mapping, address) &&
	    !walk_enter_mapping(walk, address)) {
		if (walk->frame.by_frame_pointer)
			walk->result = WALK_DEAD_END;
		return false;
	}
	has_rule = walk_find_rule(walk, address);
	if (has_rule && rule_is_undescribed(&walk->rule))
		walk_refine_rule(walk);
	if (walk->has_described_jit && walk->rule.kind == RULE_NONE)
		has_rule = false;
	if (walk->frame.is_unproven && !walk_is_credible(walk)) {
		/* Without its table, a signal's trampoline cannot be told from a stray address. */
		if (has_rule)
			walk->result = WALK_DEAD_END;
		return false;
	}
	visit = has_rule ? runtimes_visit(walk) : VISIT_KEEP;
	if (visit == VISIT_NEEDS_COPY || (visit == VISIT_KEEP_LAST && !walk_add_frame(walk)))
		return false;
	if (visit == VISIT_DEAD_END || visit == VISIT_KEEP_LAST || visit == VISIT_STEPPED) {
		walk->result = WALK_DEAD_END;
		return visit == VISIT_STEPPED;
	}
	if ((visit == VISIT_KEEP && !walk_add_frame(walk)) || !has_rule)
		return false;
	if ((walk->rule.flags & RULE_GO_SWITCH) && walk_leave_system_stack(walk))
		return true;
	step = walk_step(walk);
	if (step == STEP_OUTERMOST)
		walk->result = WALK_FINISHED;
	else if (step == STEP_FAILED &&
		 (walk->rule.kind == RULE_NONE || rule_is_dead_end(&walk->rule)))
		walk->result = WALK_DEAD_END;
	return step == STEP_CALLER;
}

static long walk_loop(u32 index UNUSED, struct walk *const *walk)
{
	int goes_on = walk_frame(*walk);

	/*
	 * The verifier wants 0 or 1 here, and knows nothing of a global function's result.
	 * Clang 18 and later do know it, and would negate it with an exclusive or.
	 */
	barrier_var(goes_on);
	return !goes_on;
}

INLINE bool task_has_user_stack(const struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER));
}

INLINE bool task_has_described_jit(struct task_struct *task)
{
	u32 pid = process_id(task);

	return bpf_map_lookup_elem(&described_jits, &pid);
}

/* Returns false for a 32-bit process. To the verifier the settings are constants, and in range. */
INLINE bool walk_begin(struct walk *walk, struct task_struct *task)
{
	const volatile struct walker_machine *machine = &settings.machine;
	const u64 *saved = (const u64 *)bpf_task_pt_regs(task);

	bpf_probe_read_kernel(walk->registers, machine->words * sizeof(u64), saved);
	walk->frame = (struct step_frame){
		.pc = walk->registers[machine->pc],
		.sp = walk->registers[machine->sp],
		.fp = walk->registers[machine->fp],
		.link = walk->registers[machine->link],
		.is_exact = true,
		.has_fp = true,
		.has_link = machine->link != 0,
		.intact = UINT64_MAX,
	};
	search_begin(&walk->search, task);
	current_mapping(walk)->mapping.end = current_mapping(walk)->mapping.start;
	walk->stack.start = 0;
	walk->known_count = 0;
	walk->recursion.pc = 0;
	walk->has_described_jit = state.has_described_jits && task_has_described_jit(task);
	probed_calls_begin(&walk->probed_calls, task);
	runtimes_begin(walk);
	return (walk->registers[machine->mode] & machine->mode_mask) == machine->mode_64_bit;
}

/*
 * Adds the current thread's user frames to @walk's chain.
 * Returns false if the stack should be copied instead.
 */
INLINE bool walk_user_stack(struct walk *walk)
{
	struct task_struct *task = bpf_get_current_task_btf();
	u64 top;

	walk->hash = 0;
	walk->wants_copy = false;
	if (!task_has_user_stack(task))
		return true;
	if (!walk_begin(walk, task))
		return false;
	top = walk->frame.sp;
	bpf_loop(WALK_STEP_LIMIT, walk_loop, &walk, 0);
	walk->wants_copy = walk->result == WALK_NEEDS_COPY;
	if (walk->result == WALK_FINISHED)
		return true;
	/* Once the walk has left what a copy would hold, its frames are the most there can be. */
	if (walk->result == WALK_NEEDS_COPY && walk->frame.sp - top < settings.copy_size)
		return false;
	walk->message.flags |= STACK_TRUNCATED;
	return true;
}

/* Sends the walk's message and chain as a sample of @channel. Returns whether it fitted. */
INLINE bool walk_send(void *context, void *channel, struct walk *walk)
{
	u64 length = walk->message.length;

	barrier_var(length);
	return length <= CHAIN_LIMIT + 2 &&
	       !bpf_perf_event_output(context, channel, BPF_F_CURRENT_CPU, &walk->message,
				      sizeof(walk->message) + length * sizeof(u64));
}
