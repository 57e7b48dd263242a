/* Functions, and the tables that lead from an offset in their code to a position in their script. */
#include "process.h"

#define POSITION_FLAG_BITS 2

static s64 read_zigzag(struct cursor *table)
{
	u64 value = cursor_uleb(table);

	return (s64)(value >> 1 ^ -(value & 1));
}

/* Each entry is two differences. Whether it begins a statement is folded into the first. */
u64 node_search_positions(const struct node_version *version, const byte_vec *table, s64 offset)
{
	struct cursor in = cursor_make(table->data, table->len);
	u64 entry = 0;

	for (s64 at = -1; in.left;) {
		u64 step = cursor_uleb(&in) >>
			   (version->positions_have_flags ? POSITION_FLAG_BITS : 1);
		u64 change = (u64)read_zigzag(&in);

		if (in.failed || step > UINT32_MAX)
			return 0;
		at += (s64)step;
		if (at > offset)
			break;
		entry += change;
	}
	return entry;
}

struct node_site node_site_in_bytecode(const struct node_process *process,
				       const struct node_function *function, s32 offset)
{
	struct node_site site = { function, NODE_NO_POSITION };

	if (function && offset < (s64)function->bytecode_size)
		site.position = node_script_position(node_search_positions(
			node_file_of(process)->version, &function->positions, offset));
	return site;
}

/* Baseline code takes the place of the bytecode, and points at it. */
u64 node_bytecode_of(struct node_process *process, u64 shared)
{
	const struct node_file *file = node_file_of(process);
	struct target_memory *memory = &process->base.memory;
	u64 data = node_field(memory, shared, V8_SHARED_DATA);
	u32 type = node_type(memory, data);

	if (type == file->code_type) {
		data = node_field(memory, data, file->version->code_data);
		type = node_type(memory, data);
	}
	if (type == file->interpreter_data_type) {
		data = node_field(memory, data, file->version->interpreter_data_bytecode);
		type = node_type(memory, data);
	}
	return type == node_layout_of(process)->bytecode_type ? data : 0;
}

static void function_destroy(struct node_function *function)
{
	free(function->name);
	vec_deinit(&function->positions);
	free(function);
}
DEFINE_AUTO(struct node_function, function_destroy)

static void read_positions(struct node_process *process, struct node_function *function)
{
	struct target_memory *memory = &process->base.memory;
	u64 bytecode = node_bytecode_of(process, function->identity.shared);
	u8 field = node_file_of(process)->version->bytecode_positions;

	if (!bytecode)
		return;
	function->bytecode_size = (u32)node_integer(node_field(memory, bytecode, V8_ARRAY_LENGTH));
	node_read_bytes(process, node_field(memory, bytecode, field), &function->positions);
}

/* Functions without a name are told apart by their first lines. */
static void name_anonymous(const struct node_process *process, struct node_function *function)
{
	u32 line =
		node_line(function->script, node_site_in_bytecode(process, function, -1).position);

	function->awaits_first_line = !function->script->has_lines;
	free(function->name);
	function->name = line ? string_format("(anonymous:%u)", line) : string_copy("(anonymous)");
}

struct node_function *node_find_function(struct node_process *process, u64 shared)
{
	const struct node_layout *layout = node_layout_of(process);
	struct target_memory *memory = &process->base.memory;
	AUTO(function_destroy) struct node_function *function = NULL;
	struct node_identity identity, after;
	const struct u64_map_slot *known;
	u64 name, name_after;

	if (!node_identify(memory, layout, shared, &identity))
		return NULL;
	known = u64_map_find(&process->functions, node_key(shared, identity.id));
	if (known)
		return known->pointer;
	function = NEW(struct node_function);
	function->identity = identity;
	function->script = node_find_script(process, &identity);
	if (!function->script || !node_find_name(memory, layout, shared, &name))
		return NULL;
	function->name = node_read_name(process, name);
	read_positions(process, function);
	/* The process runs on while it is read. */
	if (!function->name || !node_find_name(memory, layout, shared, &name_after) ||
	    name_after != name || !node_identify(memory, layout, shared, &after) ||
	    after.id != identity.id)
		return NULL;
	if (!function->name[0])
		name_anonymous(process, function);
	process->size += sizeof(*function) + strlen(function->name);
	u64_map_insert(&process->functions, node_key(shared, identity.id))->pointer = function;
	return TAKE(function);
}

bool node_complete_function(struct node_process *process, const struct node_function *known)
{
	const struct u64_map_slot *slot;

	if (node_retry_lines(process, known->script, &known->identity))
		return true;
	if (likely(!known->awaits_first_line || !known->script->has_lines))
		return false;
	slot = u64_map_find(&process->functions,
			    node_key(known->identity.shared, known->identity.id));
	if (slot)
		name_anonymous(process, slot->pointer);
	return false;
}

/* Its type is not checked, as the old copy of one that has moved still leads to its function. */
struct node_function *node_function_of_closure(struct node_process *process, u64 closure)
{
	if (!node_is_object(closure))
		return NULL;
	return node_find_function(process, node_field(&process->base.memory, closure,
						      node_layout_of(process)->function_shared));
}

struct node_function *node_confirm_bytecode(struct node_process *process, u64 closure, u64 bytecode)
{
	struct node_function *function = node_function_of_closure(process, closure);

	if (!function || node_bytecode_of(process, function->identity.shared) != bytecode)
		return NULL;
	function->last_closure = closure;
	process->size += u64_map_find(&process->by_bytecode, bytecode) ? 0 : 4 * sizeof(u64);
	u64_map_insert(&process->by_bytecode, bytecode)->pointer = function;
	return function;
}

void node_forget_functions(struct node_process *process)
{
	u64_map_for_each(slot, &process->functions)
		function_destroy(slot->pointer);
	u64_map_deinit(&process->functions);
	u64_map_deinit(&process->by_bytecode);
}
