#include "sleepers.h"

#include <sprof/base/hash.h>

#include <sys/uio.h>

/* No record has to hold it, so it may be larger than any other copy. */
#define COPY_SIZE (128 * KIB)

static bool is_64_bit(const struct sleeper_message *message)
{
	const struct walker_machine *machine = bpf_walker_machine();

	return (message->registers[machine->mode] & machine->mode_mask) == machine->mode_64_bit;
}

static void copy_registers(struct sleeper *sleeper)
{
	const struct walker_machine *machine = bpf_walker_machine();
	const struct arch *arch = arch_host();

	for (u32 number = 0; number < arch->register_count; number++)
		sleeper->regs[arch_register_rank(arch, arch_sample_registers(arch), number)] =
			sleeper->message.registers[number == arch->pc ? machine->pc :
									machine->word_of[number]];
}

/* The read ends at the first page that is not mapped. */
static void copy_stack(struct sleeper *sleeper, u8 *buffer)
{
	u64 sp = sleeper->message.registers[bpf_walker_machine()->sp];
	struct iovec ours = { buffer, COPY_SIZE }, theirs = { (void *)sp, COPY_SIZE };
	ssize_t size = process_vm_readv(sleeper->message.tid, &ours, 1, &theirs, 1, 0);

	if (size > 0)
		vec_append(&sleeper->stack, buffer, (size_t)size);
}

/* A thread that ran while its stack was read has registers and a stack that do not agree. */
static struct error *drop_torn_copies(struct bpf_walker *walker, sleeper_list *sleepers)
{
	CLEANUP(u64_map_deinit) struct u64_map switches = { 0 };
	AUTO_VEC sleeper_vec still = { 0 };

	TRY(bpf_walker_list_sleepers(walker, &still));
	vec_for_each(message, &still)
		u64_map_insert(&switches, (u32)message->tid)->value = message->switches;
	vec_for_each(sleeper, sleepers) {
		const struct sleeper_message *message = &(*sleeper)->message;
		const struct u64_map_slot *now = u64_map_find(&switches, (u32)message->tid);

		if (!now || now->value != message->switches)
			vec_deinit(&(*sleeper)->stack);
	}
	return NULL;
}

struct error *sleepers_capture(struct bpf_walker *walker, const struct collector *collector,
			       sleeper_list *sleepers)
{
	AUTO_FREE u8 *buffer = memory_resize(NULL, COPY_SIZE, 1);
	AUTO_VEC sleeper_vec messages = { 0 };

	TRY(bpf_walker_list_sleepers(walker, &messages));
	vec_for_each(message, &messages) {
		struct sleeper *sleeper;

		if (!collector_follows(collector, message->pid, message->tid))
			continue;
		sleeper = NEW(struct sleeper);
		sleeper->message = *message;
		copy_registers(sleeper);
		if (message->has_user_stack)
			copy_stack(sleeper, buffer);
		vec_push(sleepers, sleeper);
	}
	return drop_torn_copies(walker, sleepers);
}

void sleeper_destroy(struct sleeper *sleeper)
{
	if (sleeper)
		vec_deinit(&sleeper->stack);
	free(sleeper);
}

void sleeper_fill_sample(const struct sleeper *sleeper, struct sample *sample)
{
	if (!sleeper->message.has_user_stack)
		return;
	sample->regs_abi = is_64_bit(&sleeper->message) ? PERF_SAMPLE_REGS_ABI_64 :
							  PERF_SAMPLE_REGS_ABI_32;
	sample->regs_mask = arch_sample_registers(arch_host());
	sample->regs = sleeper->regs;
	sample->stack = sleeper->stack.data;
	sample->stack_size = sleeper->stack.len;
}
