/* The uses of a branch stack: as a call stack, as history, and as samples of branches or blocks. */
#include "ingester.h"

location_id branches_locate(struct ingester *ingester, const struct sample *sample, u64 address)
{
	const struct task *task =
		task_table_find(ingester->tasks, sample->origin.pid, sample->origin.tid);
	enum address_mode mode = branches_mode(ingester, task, address);
	struct address_context context = address_context_make(
		frame_space(ingester->tasks, task, mode), mode, sample->origin.time);

	return locator_find(&ingester->locator, &context, address, false);
}

/* A branch does not say which privilege level its ends are at. */
enum address_mode branches_mode(struct ingester *ingester, const struct task *task, u64 address)
{
	if (address_space_find(task->space, address))
		return MODE_USER;
	return address_space_find(task_table_kernel(ingester->tasks), address) ? MODE_KERNEL :
										 MODE_USER;
}

/* The address of a branch is that of its instruction, and not a return address. */
static void push_exact(u64_vec *chain, enum address_mode mode, u64 address)
{
	if (chain_entry_is_marker(address))
		return;
	chain_begin_run(chain, mode);
	vec_push(chain, address);
}

/* The user frames are the sampled address, and then the calls that have not returned. */
static void chain_calls(struct ingester *ingester, struct sample *sample)
{
	size_t user = chain_user_part(sample->chain, sample->chain_length);
	bool shows_entry = ingester->options.shows_call_entry;
	u64_vec *chain = &ingester->branch_chain;

	if (user == sample->chain_length)
		return;
	if (sample->branch_count > ingester->call_stacks.deepest)
		ingester->call_stacks.at_deepest = 0;
	ingester->call_stacks.deepest = MAX(ingester->call_stacks.deepest, sample->branch_count);
	ingester->call_stacks.at_deepest += sample->branch_count == ingester->call_stacks.deepest;
	ingester->call_stacks.count++;
	chain->len = 0;
	vec_append(chain, sample->chain, user);
	if (shows_entry && sample->branch_count) {
		push_exact(chain, MODE_USER, sample_branch(sample, 0).to);
		if (sample_mode(sample) == MODE_USER)
			sample->ip = sample_branch(sample, 0).to;
	} else if (user + 1 < sample->chain_length) {
		push_exact(chain, MODE_USER, sample->chain[user + 1]);
	}
	for (size_t i = 0; i < sample->branch_count; i++)
		push_exact(chain, MODE_USER, sample_branch(sample, i).from);
	sample->chain = chain->data;
	sample->chain_length = chain->len;
}

/* The CPU does not say that it has dropped a call. Its stack holds 8, 16 or 32. */
struct error *branches_explain_depth(const struct ingester *ingester)
{
	const u64 deepest = ingester->call_stacks.deepest;

	if (deepest != 8 && deepest != 16 && deepest != 32)
		return NULL;
	return error_remedy(
		error_new(
			"%llu of %llu stacks have %llu calls, which may be all that the CPU keeps, "
			"so they may lack their outer callers",
			ingester->call_stacks.at_deepest, ingester->call_stacks.count, deepest),
		"for whole stacks, use `sprof record -g` and not --call-graph lbr");
}

/* The branches that led to the sampled address, newest first, come between it and its callers. */
static void chain_history(struct ingester *ingester, const struct task *task, struct sample *sample)
{
	struct chain_iterator callers = sample_frames(sample);
	u64_vec *chain = &ingester->branch_chain;

	chain->len = 0;
	push_exact(chain, sample_mode(sample), sample->ip);
	for (size_t i = 0; i < sample->branch_count; i++) {
		struct branch branch = sample_branch(sample, i);

		if (!branch.from && !branch.to)
			continue;
		push_exact(chain, branches_mode(ingester, task, branch.to), branch.to);
		push_exact(chain, branches_mode(ingester, task, branch.from), branch.from);
	}
	for (chain_advance(&callers); !callers.is_done; chain_advance(&callers))
		push_exact(chain, callers.frame.mode, frame_code_address(callers.frame));
	if (chain_is_truncated(sample->chain, sample->chain_length))
		chain_mark_truncated(chain);
	sample->chain = chain->data;
	sample->chain_length = chain->len;
}

void branches_change_chain(struct ingester *ingester, const struct perf_event_attr *attr,
			   const struct task *task, struct sample *sample)
{
	if (ingester->options.branches == BRANCHES_AS_HISTORY)
		chain_history(ingester, task, sample);
	else if (ingester->options.branches != BRANCHES_UNUSED)
		sample->chain_length = 0;
	else if (attr_has_branch_call_stack(attr))
		chain_calls(ingester, sample);
}

static void describe_branch(const struct branch *branch, struct profile_traits *traits)
{
	traits->values[TRAIT_PREDICTION] = branch->is_mispredicted ? PREDICTION_WRONG :
					   branch->is_predicted	   ? PREDICTION_RIGHT :
								     PREDICTION_UNKNOWN;
	traits->values[TRAIT_IN_TRANSACTION] = branch->in_transaction;
	traits->values[TRAIT_ABORT] = branch->is_abort;
	traits->values[TRAIT_CYCLES] = branch->cycles;
	traits->values[TRAIT_WEIGHT] = branch->cycles ?: 1;
}

struct error *branches_add(struct ingester *ingester, const struct sample *sample,
			   struct profile_traits *traits, struct profile_sample *added)
{
	bool as_blocks = ingester->options.branches == BRANCHES_AS_BLOCKS;

	for (size_t i = 0; i + as_blocks < sample->branch_count; i++) {
		struct branch branch = sample_branch(sample, i);
		/* A block runs from the target of the branch before to the source of this one. */
		u64 from = as_blocks ? sample_branch(sample, i + 1).to : branch.from;
		u64 to = as_blocks ? branch.from : branch.to;

		if (as_blocks && (!branch.cycles || from > to))
			continue;
		describe_branch(&branch, traits);
		traits->values[TRAIT_FROM] = branches_locate(ingester, sample, from);
		traits->values[TRAIT_TO] = branches_locate(ingester, sample, to);
		/* As in perf, the keys and filters on functions go by where the branch leads. */
		ingester->locations.len = 0;
		vec_push(&ingester->locations,
			 (location_id)traits->values[as_blocks ? TRAIT_FROM : TRAIT_TO]);
		added->weight = as_blocks ? branch.cycles : 1;
		added->key.traits = traits_intern(ingester, traits);
		TRY(backlog_add(&ingester->backlog, added, &ingester->locations));
	}
	return NULL;
}
