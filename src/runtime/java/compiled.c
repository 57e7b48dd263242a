/*
 * By default HotSpot describes only calls, safepoints and the handlers of checks. The nearest by
 * address may lie on a path that is never taken, and so name a method that never ran. So from any
 * other instruction the code is followed along every path to its first description. A scope is
 * believed if all those share it, or if one does and so does the last description on the way here.
 */
#include "compiled.h"
#include "method.h"

#include <sprof/base/limits.h>

/* Instructions in one search, and in the block that prepares an uncommon trap. */
#define SEARCH_LIMIT 512
#define TRAP_BLOCK_LIMIT 24
/* Bytes of code in which a description is sought before an address. */
#define LOOK_BACK_LIMIT 256
#define NULL_CHECK_LIMIT 4096

/* An access that faults on a null pointer, and the code that then runs. Both are offsets. */
struct null_check {
	u32 access;
	u32 handler;
};

struct search {
	struct java_process *process;
	const struct compiled *compiled;
	u32 budget;
	u64_vec starts; /* of the paths, each once */
	u32_vec found; /* scopes */
	bool has_escaped; /* some path leaves the method undescribed */
};

static const struct pc_description *descriptions(const struct compiled *compiled)
{
	return (const struct pc_description *)compiled->pcs.data;
}

/* The last PcDesc at or before @address, or NULL. */
static const struct pc_description *description_before(const struct compiled *compiled, u64 address)
{
	s64 offset = (s64)(address - compiled->blob.code.start);
	size_t count = binary_search(i, compiled->pcs.len / sizeof(struct pc_description),
				     descriptions(compiled)[i].offset <= offset);

	return count ? &descriptions(compiled)[count - 1] : NULL;
}

static const struct pc_description *description_at(const struct compiled *compiled, u64 address)
{
	const struct pc_description *found = description_before(compiled, address);

	return found && compiled->blob.code.start + (u64)found->offset == address ? found : NULL;
}

/* The last null check at or before @address, or zeros. The table is a count, and then checks. */
static struct null_check null_check_before(const struct compiled *compiled, u64 address)
{
	struct cursor table = cursor_make(compiled->null_checks.data, compiled->null_checks.len);
	struct null_check best = { 0 }, check;
	u32 count = cursor_u32(&table);

	for (u32 i = 0; i < MIN(count, NULL_CHECK_LIMIT) && table.left; i++) {
		cursor_copy(&table, &check, sizeof(check));
		if (check.access <= address - compiled->blob.code.start &&
		    check.access > best.access)
			best = check;
	}
	return best;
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

/* A check belongs to the scope of the call that its handler, at @address, makes. Returns it, or 0. */
static u32 scope_of_handler(struct search *search, u64 address, bool must_be_trap)
{
	for (u32 i = 0; i < TRAP_BLOCK_LIMIT; i++) {
		struct machine_instruction instruction = decode(search, address);

		address += instruction.length;
		if (instruction.control == CONTROL_CALL &&
		    (!must_be_trap || is_uncommon_trap(search->process, instruction.target)))
			return scope_at(search->compiled, address);
		if (instruction.control == CONTROL_JUMP)
			address = instruction.target;
		else if (instruction.control > CONTROL_PADDING)
			break;
	}
	return 0;
}

/* The scope of @instruction, which is at @address, or 0 if nothing describes it. */
static u32 scope_of(struct search *search, const struct machine_instruction *instruction,
		    u64 address)
{
	const struct compiled *compiled = search->compiled;
	struct null_check check = null_check_before(compiled, address);
	u32 scope = scope_at(compiled, address + instruction->length);

	if (instruction->control == CONTROL_TRAP)
		return 0;
	if (!scope && check.access && compiled->blob.code.start + check.access == address)
		scope = scope_of_handler(search, compiled->blob.code.start + check.handler, false);
	/* Only a branch to an uncommon trap is a check. */
	if (!scope && instruction->control == CONTROL_BRANCH)
		scope = scope_of_handler(search, instruction->target, true);
	return scope;
}

/* The last scope in the code that runs straight into @address, or 0. */
static u32 scope_before(struct search *search, u64 address)
{
	const struct compiled *compiled = search->compiled;
	const struct pc_description *description = description_before(compiled, address);
	u32 check = null_check_before(compiled, address - 1).access;
	bool starts_at_check = !description || (s64)check >= description->offset;
	u64 at = compiled->blob.code.start + (starts_at_check ? check : (u32)description->offset);
	u32 scope = starts_at_check ? 0 : description->scope;

	if (address - at > LOOK_BACK_LIMIT)
		return 0;
	while (at < address) {
		struct machine_instruction instruction = decode(search, at);

		scope = instruction.control > CONTROL_BRANCH ? 0 :
			scope_of(search, &instruction, at)   ?:
							       scope;
		at += instruction.length;
	}
	return scope;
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
		scope = scope_of(search, &instruction, address);
		address += instruction.length;
	} while (!scope && instruction.control <= CONTROL_CALL);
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

/* How many methods two chains of scopes are both in, by the same calls. */
static size_t shared_depth(const scope_vec *one, const scope_vec *other)
{
	size_t depth = MIN(1, MIN(one->len, other->len));

	while (depth && depth < MIN(one->len, other->len) &&
	       one->data[depth - 1].position == other->data[depth - 1].position &&
	       one->data[depth].method == other->data[depth].method)
		depth++;
	return depth;
}

/* @before is the last scope on the way to the search's start, or 0. */
static bool choose_scopes(const struct search *search, u32 before, scope_vec *scopes)
{
	const struct java_name_layout *layout = &search->process->layout;
	AUTO_VEC scope_vec last = { 0 }, next = { 0 };
	size_t enclosed = 0;

	if (before && !decode_scopes(layout, search->compiled, before, &last))
		return false;
	vec_for_each(found, &search->found) {
		if (!decode_scopes(layout, search->compiled, *found, &next))
			return false;
		if (!scopes->len)
			vec_append(scopes, next.data, next.len);
		scopes->len = search->has_escaped ? 1 : shared_depth(scopes, &next);
		enclosed = MAX(enclosed, shared_depth(&last, &next));
	}
	if (enclosed > scopes->len) {
		last.len = enclosed;
		SWAP(*scopes, last);
	}
	return true;
}

static bool infer_scopes(struct java_process *process, const struct compiled *compiled, u64 address,
			 scope_vec *scopes)
{
	struct search search = { process, compiled, SEARCH_LIMIT };
	bool is_sound;

	add_path(&search, address);
	for (size_t i = 0; i < search.starts.len; i++)
		follow_path(&search, search.starts.data[i]);
	search.budget = SEARCH_LIMIT;
	is_sound = choose_scopes(&search, scope_before(&search, address), scopes);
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
