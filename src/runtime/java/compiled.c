/*
 * By default HotSpot describes only calls and safepoints. The nearest by address may lie on a path
 * that is never taken, and so name a method that never ran. So from any other instruction the code
 * is followed along every path to its first description, and only what all those share is believed.
 */
#include "compiled.h"
#include "method.h"

#include <sprof/base/limits.h>

/* Instructions in one search, and in the block that prepares an uncommon trap. */
#define SEARCH_LIMIT 512
#define TRAP_BLOCK_LIMIT 24

struct search {
	struct java_process *process;
	const struct compiled *compiled;
	u32 budget;
	u64_vec starts; /* of the paths, each once */
	u32_vec found; /* scopes */
	bool has_escaped; /* some path leaves the method undescribed */
};

/* Returns NULL unless a PcDesc is at @address. */
static const struct pc_description *description_at(const struct compiled *compiled, u64 address)
{
	const struct pc_description *pcs = (const struct pc_description *)compiled->pcs.data;
	size_t count = compiled->pcs.len / sizeof(*pcs);
	s64 offset = (s64)(address - compiled->blob.code.start);
	size_t at = binary_search(i, count, pcs[i].offset < offset);

	return at < count && pcs[at].offset == offset ? &pcs[at] : NULL;
}

static u32 scope_at(const struct compiled *compiled, u64 address)
{
	const struct pc_description *description = description_at(compiled, address);

	return description ? description->scope : 0;
}

/* A scope begins with its caller's offset, its method's index from 1, and its position plus 1. */
static bool decode_scopes(const struct java_name_layout *layout, const struct compiled *compiled,
			  u32 offset, scope_vec *scopes)
{
	scopes->len = 0;
	do {
		struct cursor bytes = cursor_make(compiled->scopes.data, compiled->scopes.len);
		struct cursor metadata =
			cursor_make(compiled->metadata.data, compiled->metadata.len);
		struct scope scope;

		cursor_bytes(&bytes, offset);
		offset = java_take_number(layout, &bytes);
		cursor_array(&metadata, java_take_number(layout, &bytes) - 1, sizeof(u64));
		scope.position = java_take_number(layout, &bytes) - 1;
		scope.method = cursor_u64(&metadata);
		if (bytes.failed || metadata.failed || scopes->len == LIMIT_INLINE_DEPTH)
			return false;
		vec_push(scopes, scope);
	} while (offset);
	for (size_t i = 0; i < scopes->len / 2; i++)
		SWAP(scopes->data[i], scopes->data[scopes->len - 1 - i]);
	return scopes->data[0].method == compiled->blob.method;
}

/* What cannot be decoded, for want of code or of budget, is a trap. */
static struct machine_instruction decode(struct search *search, u64 address)
{
	const struct compiled *compiled = search->compiled;
	struct cursor code = cursor_make(compiled->code.data, compiled->code.len);
	struct java_names *names = &search->process->names;

	if (!names->decoder)
		names->decoder = decoder_create(arch_host());
	cursor_bytes(&code, address - compiled->blob.code.start);
	if (!code.left || !search->budget || !names->decoder)
		return (struct machine_instruction){ .length = 1, .control = CONTROL_TRAP };
	search->budget--;
	return decoder_decode(names->decoder, code, address);
}

static bool is_uncommon_trap(struct java_process *process, u64 address)
{
	char name[sizeof("UncommonTrapBlob")];

	if (!process->uncommon_trap && java_read_blob(&process->walk, address) &&
	    target_read_string(&process->base.memory, process->walk.blob.name, name,
			       sizeof(name)) &&
	    strcmp(name, "UncommonTrapBlob") == 0)
		process->uncommon_trap = address;
	return address && address == process->uncommon_trap;
}

/* A branch to an uncommon trap is a check, which belongs to the trap's scope. Returns that, or 0. */
static u32 scope_of_trap(struct search *search, u64 address)
{
	for (u32 i = 0; i < TRAP_BLOCK_LIMIT; i++) {
		struct machine_instruction instruction = decode(search, address);

		address += instruction.length;
		if (instruction.control == CONTROL_CALL &&
		    is_uncommon_trap(search->process, instruction.target))
			return scope_at(search->compiled, address);
		if (instruction.control == CONTROL_JUMP)
			address = instruction.target;
		else if (instruction.control > CONTROL_PADDING)
			break;
	}
	return 0;
}

static void add_path(struct search *search, u64 address)
{
	vec_for_each(start, &search->starts)
		if (*start == address)
			return;
	vec_push(&search->starts, address);
}

static void follow_path(struct search *search, u64 address)
{
	struct machine_instruction instruction;
	u32 scope;

	do {
		instruction = decode(search, address);
		address += instruction.length;
		scope = instruction.control == CONTROL_TRAP ? 0 :
							      scope_at(search->compiled, address);
	} while (!scope && instruction.control <= CONTROL_CALL);
	if (!scope && instruction.control == CONTROL_BRANCH)
		scope = scope_of_trap(search, instruction.target);
	if (scope) {
		vec_push(&search->found, scope);
		return;
	}
	if (instruction.control == CONTROL_BRANCH)
		add_path(search, address);
	if (instruction.control == CONTROL_BRANCH || instruction.control == CONTROL_JUMP)
		add_path(search, instruction.target);
	else
		search->has_escaped = true;
}

/* Cuts @scopes after the last method that @other is in too, by the same calls. */
static void keep_shared(scope_vec *scopes, const scope_vec *other)
{
	size_t shared = 1;

	while (shared < MIN(scopes->len, other->len) &&
	       scopes->data[shared - 1].position == other->data[shared - 1].position &&
	       scopes->data[shared].method == other->data[shared].method)
		shared++;
	scopes->len = shared;
}

static bool infer_scopes(struct java_process *process, const struct compiled *compiled, u64 address,
			 scope_vec *scopes)
{
	struct search search = { process, compiled, SEARCH_LIMIT };
	AUTO_VEC scope_vec other = { 0 };
	bool is_sound = true;

	add_path(&search, address);
	for (size_t i = 0; i < search.starts.len && !(search.has_escaped && search.found.len); i++)
		follow_path(&search, search.starts.data[i]);
	for (size_t i = 0; i < search.found.len && is_sound; i++) {
		is_sound = decode_scopes(&process->layout, compiled, search.found.data[i],
					 i ? &other : scopes);
		if (i && is_sound)
			keep_shared(scopes, &other);
	}
	if (search.has_escaped)
		scopes->len = MIN(scopes->len, 1);
	vec_deinit(&search.starts);
	vec_deinit(&search.found);
	return is_sound;
}

bool compiled_find_scopes(struct java_process *process, const struct compiled *compiled,
			  u64 address, bool must_be_described, scope_vec *scopes)
{
	const struct pc_description *description = description_at(compiled, address);

	scopes->len = 0;
	/* The wrapper of a native method has no descriptions. */
	if (!compiled->pcs.len)
		return true;
	if (description && description->scope)
		return decode_scopes(&process->layout, compiled, description->scope, scopes);
	if (must_be_described)
		return description;
	return infer_scopes(process, compiled, address, scopes);
}
