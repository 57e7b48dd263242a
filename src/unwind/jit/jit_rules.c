#include "jit_rules.h"

#include "dump_rules.h"

#include <sprof/arch/trampoline.h>
#include <sprof/object/jitdump.h>

#define CODE_LIMIT (64 * KIB)
/* Samples that were walked in the kernel need only learn that there are rules, and not at once. */
#define POLL_NS (10 * NSEC_PER_MSEC)

void jit_rules_deinit(struct jit_rules *jit)
{
	for (u32 i = 0; i < jit->dump_count; i++)
		dump_rules_destroy(jit->dumps[i].rules);
	u64_map_deinit(&jit->code);
}

static int open_dump(const struct mapping *mapping, const struct record_origin *origin)
{
	int fd = process_open_mapped(&(struct process_mapping){ origin->pid, origin->tid,
								mapping->start, mapping->end });
	AUTO_CLOSE int root = fd < 0 ? process_open_root(origin->pid, origin->tid) : -1;

	return root < 0 ? fd : root_open_file(root, mapping->object->key.path, LINKS_REFUSED);
}

static struct jit_dump *choose_slot(struct jit_rules *jit, s32 pid)
{
	struct jit_dump *oldest = jit->dumps;

	for (struct jit_dump *dump = jit->dumps; dump < jit->dumps + jit->dump_count; dump++) {
		if (dump->pid == pid)
			return dump;
		if (dump->last_use < oldest->last_use)
			oldest = dump;
	}
	return jit->dump_count < JIT_DUMP_LIMIT ? &jit->dumps[jit->dump_count++] : oldest;
}

void jit_rules_note_mapping(struct jit_rules *jit, const struct mapping *mapping,
			    const struct record_origin *origin)
{
	struct jit_dump *dump;
	int fd;

	if (!object_has_file(mapping->object) || !jitdump_is_name(object_name(mapping->object)))
		return;
	fd = open_dump(mapping, origin);
	if (fd < 0)
		return;
	dump = choose_slot(jit, origin->pid);
	dump_rules_destroy(dump->rules);
	*dump = (struct jit_dump){ origin->pid, mapping->start, mapping->object->serial,
				   origin->time, dump_rules_create(fd, arch_host()) };
}

/* The dump of the moment's process, or NULL. Its rules are at most @slack_ns out of date. */
static struct jit_dump *current_dump(struct jit_rules *jit, struct jit_moment moment, u64 slack_ns)
{
	for (struct jit_dump *dump = jit->dumps; dump < jit->dumps + jit->dump_count; dump++) {
		const struct mapping *mapping;

		if (dump->pid != moment.origin->pid)
			continue;
		mapping = address_space_find(moment.space, dump->address);
		if (!mapping || mapping->object->serial != dump->serial)
			return NULL;
		if (moment.origin->time >= dump->last_use + slack_ns) {
			dump->last_use = moment.origin->time;
			dump_rules_advance(dump->rules, dump->last_use);
		}
		return dump;
	}
	return NULL;
}

bool jit_rules_become_needed(struct jit_rules *jit, struct jit_moment moment)
{
	struct jit_dump *dump = current_dump(jit, moment, POLL_NS);

	if (!dump || dump->is_known_needed)
		return false;
	dump->is_known_needed = dump_rules_are_needed(dump->rules);
	return dump->is_known_needed;
}

/* Gives 0 where the process's memory cannot be read. */
static u64 read_code(struct jit_rules *jit, s32 tid, const struct object *object, u64 address)
{
	u64 key = hash_combine(hash_u64(object->serial), address), code = 0;
	const struct u64_map_slot *known = u64_map_find(&jit->code, key);

	if (known)
		return known->value;
	if (jit->code.count >= CODE_LIMIT)
		u64_map_deinit(&jit->code);
	if (!process_read_memory(tid, address, &code, sizeof(code)))
		code = 0;
	u64_map_insert(&jit->code, key)->value = code;
	return code;
}

struct unwind_rule jit_rules_find(struct jit_rules *jit, struct jit_moment moment,
				  const struct object *object, const struct step_machine *machine,
				  const struct step_frame *frame)
{
	const struct jit_dump *dump =
		machine->word_size == sizeof(u64) ? current_dump(jit, moment, 0) : NULL;
	struct unwind_rule rule = { RULE_NONE };

	if (!(dump && dump_rules_find(dump->rules, step_lookup_address(frame), &rule)) &&
	    trampoline_is_possible(machine, frame))
		trampoline_find_rule(read_code(jit, moment.origin->pid, object, frame->pc), &rule);
	return rule;
}
