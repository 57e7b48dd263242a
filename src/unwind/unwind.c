#include <sprof/unwind/unwind.h>

#include "cut.h"
#include "pointers/entry.h"
#include "retired.h"
#include "walk.h"

#include <errno.h>

/* A chain must fit a record, beside the kernel's part and the sample's other fields. */
#define USER_ENTRY_LIMIT 6000
#define ROOT_ENTRIES 256

#define ARM64_SYSCALL_REGISTER 8
enum {
	ARM64_EXIT = 93,
	ARM64_EXIT_GROUP = 94,
	ARM64_EXECVE = 221,
	ARM64_EXECVEAT = 281
};

struct unwinder {
	const struct arch *arch;
	u64 code_address_mask; /* 0 if it is not known */
	struct rule_cache cache;
	struct retired_cache retired;
	enum cut_cause last_cut;
	struct unread_stack last_unread;
	struct u64_map entries; /* for entry_is_reached() */
	bool is_live;
	struct jit_rules jit;
	void *libunwind; /* NULL for the built-in walk */
	const struct walk_hook *hook;
};

struct error *unwinder_create(const struct arch *arch, enum unwind_backend backend,
			      struct unwinder **created)
{
	AUTO(unwinder_destroy) struct unwinder *unwinder = NEW(struct unwinder);

	unwinder->arch = arch;
	if (backend == UNWIND_LIBUNWIND) {
		if (arch != arch_host())
			return error_remedy(error_new("libunwind cannot unwind %s stacks on %s",
						      arch->name, arch_host()->name),
					    "leave out --unwinder libunwind");
		unwinder->libunwind = libunwind_create();
		if (!unwinder->libunwind)
			return error_new("libunwind cannot make an address space");
	}
	*created = TAKE(unwinder);
	return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	if (unwinder->libunwind)
		libunwind_destroy(unwinder->libunwind);
	rule_cache_deinit(&unwinder->cache);
	retired_cache_deinit(&unwinder->retired);
	u64_map_deinit(&unwinder->entries);
	jit_rules_deinit(&unwinder->jit);
	free(unwinder);
}

static void read_registers(const struct arch *arch, const struct sample *sample,
			   struct registers *registers)
{
	u64 value_mask = arch->word_size == sizeof(u64) ? UINT64_MAX : UINT32_MAX;

	for (u32 number = 0; number < arch->register_count; number++) {
		int rank = arch_register_rank(arch, sample->regs_mask, number);

		if (sample->regs_mask >> arch->perf_register[number] & 1)
			register_set(registers, number, sample->regs[rank] & value_mask);
	}
}

void unwinder_set_code_address_mask(struct unwinder *unwinder, u64 mask)
{
	unwinder->code_address_mask = mask;
}

void unwinder_set_hook(struct unwinder *unwinder, const struct walk_hook *hook)
{
	unwinder->hook = hook;
}

/* A signature lies above every address of the process, so their width will do for a mask. */
static u64 find_code_address_mask(const struct unwinder *unwinder, const struct walk *walk)
{
	u64 highest = walk->registers.value[walk->arch->pc];

	if (!walk->arch->signs_addresses)
		return walk->arch->word_size == sizeof(u64) ? UINT64_MAX : UINT32_MAX;
	if (unwinder->code_address_mask)
		return unwinder->code_address_mask;
	for (;;) {
		u64 mask = UINT64_MAX >> __builtin_clzll(highest | 1);
		const struct mapping *above =
			mask == UINT64_MAX ? NULL : address_space_next(walk->space, mask + 1);

		if (!above)
			return mask;
		highest = above->end - 1;
	}
}

/*
 * Until a function has made its frame record, and in a leaf that makes none,
 * frame pointers lead past its caller.
 */
static bool caller_is_only_in_link(struct walk *walk, u64 pc, u64 link, u64 next)
{
	const struct mapping *mapping = walk_find_mapping(walk, pc);
	const struct unwind_rule *rule;

	if (!mapping || !address_space_find(walk->space, link))
		return false;
	rule = rule_cache_find(walk->cache, mapping->object, mapping_offset(mapping, pc));
	if (rule->return_place == PLACE_REGISTER)
		return true;
	return rule->kind == RULE_NONE && link != next &&
	       (link < mapping->start || link >= mapping->end);
}

static void add_link_caller(struct walk *walk, const struct sample *sample)
{
	const struct arch *arch = walk->arch;
	size_t caller = chain_user_part(sample->chain, sample->chain_length) + 2;
	u64 link = walk->registers.value[arch->link] & walk->code_address_mask;
	u64_vec *chain = walk->chain;

	if (arch->link == arch->pc || !register_is_known(&walk->registers, arch->link) ||
	    caller > chain->len ||
	    !caller_is_only_in_link(walk, chain->data[caller - 1], link,
				    caller < chain->len ? chain->data[caller] : 0))
		return;
	vec_push(chain, 0);
	memmove(chain->data + caller + 1, chain->data + caller,
		(chain->len - caller - 1) * sizeof(u64));
	chain->data[caller] = link;
}

/* Tells a stack that the kernel has unmapped from one whose newest page is being faulted in. */
static bool may_have_dropped_image(const struct walk *walk)
{
	u64 call = walk->registers.value[ARM64_SYSCALL_REGISTER];

	/* During any system call, x86 holds this in place of the result. */
	if (walk->arch->id != ARCH_ARM64)
		return (s32)walk->registers.value[0] == -ENOSYS;
	return call == ARM64_EXIT || call == ARM64_EXIT_GROUP || call == ARM64_EXECVE ||
	       call == ARM64_EXECVEAT;
}

/* Whether the pc among the registers is that of an instruction that has already changed them. */
static bool is_after_its_instruction(const struct walk *walk, const struct sample *sample)
{
	return sample->misc & PERF_RECORD_MISC_EXACT_IP && walk->arch->id == ARCH_X86_64 &&
	       walk->registers.value[walk->arch->pc] == sample->ip;
}

static bool walk_by_backend(struct unwinder *unwinder, struct walk *walk)
{
	if (unwinder->libunwind && walk->arch == unwinder->arch)
		return walk_by_libunwind(walk, unwinder->libunwind);
	return walk_by_rules(walk);
}

/* The walk may begin at the next instruction, but the leaf stays the sampled one, at @pc. */
static bool walk_precise(struct unwinder *unwinder, struct walk *walk, u64 pc)
{
	size_t leaf = walk->chain_start + 1;
	bool finished = retired_reconcile(&unwinder->retired, walk) &&
			walk_by_backend(unwinder, walk);

	if (walk->chain->len < leaf)
		walk_add_frame(walk, pc, true);
	else if (chain_entry_is_marker(
			 walk->chain->data[leaf - 1])) /* no runtime's frame is first */
		walk->chain->data[leaf] = pc;
	return finished;
}

static bool walk_copy(struct unwinder *unwinder, struct walk *walk, const struct sample *sample)
{
	u64 pc = walk->registers.value[walk->arch->pc];

	walk->chain_start = walk->chain->len = chain_user_part(sample->chain, sample->chain_length);
	walk->memory = (struct step_memory){ sample->stack, sample->stack_size,
					     walk->registers.value[walk->arch->sp],
					     walk->arch->word_size };
	if (unwinder->is_live) {
		walk->jit = &unwinder->jit;
		walk->origin = &sample->origin;
		walk->kernel_chain_length = sample->chain_length - walk->chain_start;
		if (walk->kernel_chain_length)
			walk->kernel_chain = sample->chain + walk->chain_start;
	}
	/* Within exec and exit the registers are those of an image that is gone. */
	if (walk->chain_start && !sample->stack_size &&
	    (may_have_dropped_image(walk) || !walk_find_mapping(walk, pc)))
		return true;
	if (!walk_find_mapping(walk, pc)) {
		walk_add_frame(walk, pc, true);
		return false;
	}
	if (is_after_its_instruction(walk, sample))
		return walk_precise(unwinder, walk, pc);
	return walk_by_backend(unwinder, walk);
}

/* Keeps both ends of a chain that is too long, with a gap between them. */
static void shorten_chain(struct walk *walk)
{
	u64_vec *chain = walk->chain;
	size_t root_end = walk->chain_start + USER_ENTRY_LIMIT - ROOT_ENTRIES;

	if (chain->len <= root_end + ROOT_ENTRIES)
		return;
	chain->data[root_end - 1] = CHAIN_GAP;
	memmove(chain->data + root_end, chain->data + chain->len - ROOT_ENTRIES,
		ROOT_ENTRIES * sizeof(u64));
	chain->len = root_end + ROOT_ENTRIES;
}

bool unwind_sample(struct unwinder *unwinder, const struct address_space *space,
		   const struct sample *sample, u64_vec *chain)
{
	bool is_compat = sample->regs_abi == PERF_SAMPLE_REGS_ABI_32 && unwinder->arch->compat;
	struct walk walk = {
		.arch = is_compat ? unwinder->arch->compat : unwinder->arch,
		.cache = &unwinder->cache,
		.space = space,
		.chain = chain,
		.hook = is_compat ? NULL : unwinder->hook,
	};
	bool finished;

	unwinder->last_cut = CUT_CAUSES;
	chain->len = 0;
	vec_append(chain, sample->chain, sample->chain_length);
	if (sample->regs_abi == PERF_SAMPLE_REGS_ABI_NONE || !sample->regs)
		return !chain_is_truncated(chain->data, chain->len);
	read_registers(walk.arch, sample, &walk.registers);
	walk.code_address_mask = find_code_address_mask(unwinder, &walk);
	if (!register_is_known(&walk.registers, walk.arch->pc) ||
	    !register_is_known(&walk.registers, walk.arch->sp) ||
	    (!unwinder->is_live && !sample->stack_size &&
	     chain_user_part(sample->chain, sample->chain_length) < sample->chain_length)) {
		add_link_caller(&walk, sample);
		return !chain_is_truncated(chain->data, chain->len);
	}
	finished = walk_copy(unwinder, &walk, sample);
	unwinder->last_unread = (struct unread_stack){ walk.memory.skip_at, walk.memory.skip_size };
	/* A gap could fall within a runtime's frame, so such a chain is cut once it is named. */
	if (!walk.hook)
		shorten_chain(&walk);
	if (finished)
		return true;
	unwinder->last_cut = cut_of_copy(&walk, sample->misc & PERF_RECORD_MISC_EXACT_IP);
	chain_mark_truncated(chain);
	return false;
}

bool unwinder_reaches_entry(struct unwinder *unwinder, const struct address_space *space,
			    const struct sample *sample)
{
	struct chain_frame root = { .mode = sample_mode(sample) };

	chain_for_each(at, chain_frames(sample->chain, sample->chain_length, root.mode))
		root = at.frame;
	return root.mode != MODE_USER ||
	       entry_is_reached(&unwinder->cache, &unwinder->entries, space, root);
}

void unwinder_set_live(struct unwinder *unwinder)
{
	unwinder->is_live = true;
}

void unwinder_limit_analysis(struct unwinder *unwinder, u32 divisor)
{
	unwinder->cache.allowance.divisor = divisor;
}

void unwinder_trim(struct unwinder *unwinder)
{
	rule_cache_trim(&unwinder->cache);
}

void unwinder_note_mapping(struct unwinder *unwinder, const struct mapping *mapping,
			   const struct record_origin *origin)
{
	jit_rules_note_mapping(&unwinder->jit, mapping, origin);
}

bool unwinder_has_jitdumps(const struct unwinder *unwinder)
{
	return unwinder->jit.dump_count;
}

bool unwinder_finds_jit_rules(struct unwinder *unwinder, const struct address_space *space,
			      const struct sample *sample)
{
	return jit_rules_become_needed(&unwinder->jit,
				       (struct jit_moment){ space, &sample->origin });
}

enum cut_cause unwinder_last_cut(const struct unwinder *unwinder)
{
	return unwinder->last_cut;
}

struct unread_stack unwinder_last_unread(const struct unwinder *unwinder)
{
	return unwinder->last_unread;
}

enum cut_cause unwinder_explain_cut(struct unwinder *unwinder, const struct address_space *space,
				    u64_vec *chain)
{
	struct walk walk = { .cache = &unwinder->cache, .space = space, .chain = chain };

	return cut_by_code(&walk);
}
