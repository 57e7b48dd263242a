/*
 * Node.js: the naming of frames.
 *
 * A frame from BPF has its function's identity. One from a copy has only pointers, which the
 * collector may have made stale. It is named if two of them still agree: its closure, and its
 * bytecode or compiled code. Most closures die young, so it is also named if an earlier sample showed
 * that code running a function, and the code is still there.
 */
#include "process.h"

#include <sprof/base/file.h>

#define CACHE_SIZE_LIMIT (128 * MIB)
#define COMMAND_LIMIT (256 * KIB)

static void *map_get(const struct u64_map *map, u64 key)
{
	const struct u64_map_slot *slot = u64_map_find(map, key);

	return slot ? slot->pointer : NULL;
}

static bool has_ended(const struct node_process *process)
{
	return process->base.memory.has_vanished;
}

static void find_copied_bytecode(struct node_process *process, const struct runtime_frame *frame,
				 node_site_vec *sites)
{
	u64 closure = frame->words[NODE_WORD_FUNCTION], bytecode = frame->words[NODE_WORD_BYTECODE];
	struct node_function *function = bytecode ?
						 node_confirm_bytecode(process, closure, bytecode) :
						 node_function_of_closure(process, closure);

	if (!bytecode && (!function || function->last_closure != closure))
		return;
	if (!function) {
		function = map_get(&process->by_bytecode, bytecode);
		if (!function)
			return;
		if ((node_find_function(process, function->identity.shared) != function ||
		     node_bytecode_of(process, function->identity.shared) != bytecode) &&
		    !(has_ended(process) && function->last_closure == closure))
			return;
	}
	vec_push(sites, node_site_in_bytecode(process, function, (s32)frame->position));
}

/* The byte of compiled code that @frame is in. */
static u64 code_address(const struct runtime_frame *frame)
{
	return frame->words[NODE_WORD_PC] - !(frame->type & NODE_EXACT);
}

static u32 code_offset(const struct node_code *code, const struct runtime_frame *frame)
{
	return (u32)(frame->words[NODE_WORD_PC] - code->start);
}

static struct node_code *find_copied_code(struct node_process *process,
					  const struct runtime_frame *frame)
{
	u64 closure = frame->words[NODE_WORD_FUNCTION], epoch = frame->words[NODE_WORD_EPOCH];
	struct node_code *code = node_known_code(process, code_address(frame));
	bool is_as_before = code && code->has_run && closure &&
			    code->function->last_closure == closure;
	struct node_function *function;

	if (is_as_before && code->checked_epoch == epoch)
		return code;
	function = node_function_of_closure(process, closure);
	code = node_find_code(process, code_address(frame), function);
	if (!code)
		return is_as_before && has_ended(process) ?
			       node_known_code(process, code_address(frame)) :
			       NULL;
	if (!function || function->identity.id != code->function->identity.id)
		return code->has_run && node_code_has_frame(code, code_offset(code, frame)) &&
				       (arch_host()->id == ARCH_X86_64 ||
					!(frame->type & NODE_EXACT)) ?
			       code :
			       NULL;
	code->has_run = true;
	code->function->last_closure = closure;
	code->checked_epoch = epoch;
	return code;
}

static struct node_code *find_identified_code(struct node_process *process,
					      const struct runtime_frame *frame,
					      struct node_function *function)
{
	struct node_code *code = node_find_code(process, code_address(frame), function);
	struct node_capture now;

	if (!node_read_code(&process->base.memory, frame->words[NODE_WORD_PC], &now))
		code = has_ended(process) ? node_known_code(process, code_address(frame)) : NULL;
	else if (node_code_hash(&now) != frame->words[NODE_WORD_CODE])
		return NULL;
	if (!code || code->function->identity.id != frame->words[NODE_WORD_ID])
		return NULL;
	code->has_run = true;
	return code;
}

/* Without its code, an optimized caller may have inlined the function that really made the call. */
static bool may_hide_calls(const struct runtime_frame *frame)
{
	return (frame->type & (NODE_COMPILED | NODE_EXACT)) == NODE_COMPILED;
}

static void add_without_code(const struct runtime_frame *frame,
			     const struct node_function *function, node_site_vec *sites)
{
	if (may_hide_calls(frame))
		vec_push(sites, (struct node_site){ NULL, NODE_NO_POSITION });
	vec_push(sites, (struct node_site){ function, NODE_NO_POSITION });
}

/* Deoptimized code soon loses its description. A closure that was seen before still has its name. */
static void find_copied_compiled(struct node_process *process, const struct runtime_frame *frame,
				 node_site_vec *sites)
{
	const struct node_code *code = find_copied_code(process, frame);
	u64 closure = frame->words[NODE_WORD_FUNCTION];
	const struct node_function *function;

	if (code) {
		node_code_sites(process, code, code_offset(code, frame), frame->type & NODE_EXACT,
				sites);
		return;
	}
	function = node_function_of_closure(process, closure);
	if (function && function->last_closure == closure)
		add_without_code(frame, function, sites);
}

static void find_identified(struct node_process *process, const struct runtime_frame *frame,
			    node_site_vec *sites)
{
	u64 shared = frame->words[NODE_WORD_SHARED], id = frame->words[NODE_WORD_ID];
	struct node_function *function = map_get(&process->functions, node_key(shared, id));
	const struct node_code *code = NULL;

	if (!function)
		function = node_find_function(process, shared);
	if (function && function->identity.id != id)
		function = NULL;
	if (frame->type & NODE_COMPILED)
		code = find_identified_code(process, frame, function);
	if (code)
		node_code_sites(process, code, code_offset(code, frame), frame->type & NODE_EXACT,
				sites);
	else if (function && (frame->type & NODE_COMPILED))
		add_without_code(frame, function, sites);
	else if (function)
		vec_push(sites, node_site_in_bytecode(process, function, (s32)frame->position));
}

static void add_unknown_calls(struct frame_namer *namer)
{
	runtime_add_location(namer, "[unknown]", "", 0, LOCATION_INLINED | LOCATION_UNNAMED);
}

/* Returns NULL if the walk could not read the string. */
static char *next_attached_text(struct cursor *pieces)
{
	u32 width;
	struct cursor characters = attachment_next_piece(pieces, &width);

	return width == 1 || width == 2 ? node_decode_text(characters, width) : NULL;
}

/* The function has moved, or it or its process has gone. What the walk sent has no lines. */
static enum naming name_from_attachment(struct node_process *process,
					const struct runtime_frame *frame,
					struct frame_namer *namer)
{
	struct cursor pieces =
		attachments_find(process->base.attachments, node_key(frame->words[NODE_WORD_SHARED],
								     frame->words[NODE_WORD_ID]));
	AUTO_FREE char *name = next_attached_text(&pieces);
	AUTO_FREE char *script = next_attached_text(&pieces);

	if (!name || pieces.failed)
		return NAMING_FAILED;
	if (may_hide_calls(frame))
		add_unknown_calls(namer);
	runtime_add_location(namer, name[0] ? name : "(anonymous)", script ?: "", 0, 0);
	return NAMING_ONCE;
}

static void node_forget(struct runtime_process *base)
{
	struct node_process *process = (struct node_process *)base;

	node_forget_code(process);
	node_forget_functions(process);
	node_forget_scripts(process);
	u64_map_deinit(&process->builtin_callers);
	vec_deinit(&process->scratch);
	process->size = 0;
}

static enum naming node_name(struct runtime_process *base, const struct runtime_frame *frame,
			     struct frame_namer *namer)
{
	struct node_process *process = (struct node_process *)base;
	bool is_identified = frame->type & NODE_IDENTIFIED, awaits_lines = false;
	AUTO_VEC node_site_vec sites = { 0 };

	if (process->size > CACHE_SIZE_LIMIT)
		node_forget(base);
	if (is_identified)
		find_identified(process, frame, &sites);
	else if (frame->type & NODE_COMPILED)
		find_copied_compiled(process, frame, &sites);
	else
		find_copied_bytecode(process, frame, &sites);
	if (!sites.len)
		return is_identified ? name_from_attachment(process, frame, namer) : NAMING_FAILED;
	vec_for_each(site, &sites) {
		const struct node_function *function = site->function;

		awaits_lines |= function && node_complete_function(process, function);
		if (function)
			runtime_add_location(namer, function->name, function->script->name,
					     node_line(function->script, site->position),
					     site == &vec_last(&sites) ? 0 : LOCATION_INLINED);
		else
			add_unknown_calls(namer);
	}
	/* What could not be read while the collector ran may be read next time. */
	if (!sites.data[0].function || awaits_lines)
		return NAMING_ONCE;
	return is_identified || frame->words[NODE_WORD_EPOCH] ? NAMING_LASTS : NAMING_ONCE;
}

/* Looks in the command line or the environment, which holds NODE_OPTIONS. */
static bool asks_for_perf_map(s32 pid, const char *part)
{
	AUTO_FREE char *path = string_format("/proc/%d/%s", pid, part);
	AUTO_VEC byte_vec text = { 0 };
	AUTO(error_destroy) struct error *error = file_read(path, COMMAND_LIMIT, &text);

	if (error)
		return false;
	vec_for_each(byte, &text)
		*byte = *byte == '_' ? '-' : *byte ?: ' ';
	vec_push(&text, 0);
	return strstr((char *)text.data, "--perf-basic-prof") ||
	       strstr((char *)text.data, "--perf-prof");
}

/* Whoever has asked node for a perf map or a jitdump file gets the names that are in it. */
static struct error *node_attach(struct runtime_process *process)
{
	RUNTIME_DATA(struct node_layout, &process->description)->has_perf_map =
		asks_for_perf_map(process->pid, "cmdline") ||
		asks_for_perf_map(process->pid, "environ");
	process->description.is_attached = true;
	return NULL;
}

const struct runtime_ops node_runtime = {
	.kind = RUNTIME_NODE,
	.title = "Node.js",
	.symbol = "node_module_register",
	.shows = "functions, scripts and lines, with inlined functions",
	.makes_code = true,
	.file_size = sizeof(struct node_file),
	.process_size = sizeof(struct node_process),
	.inspect = node_inspect,
	.visit = node_visit,
	.name = node_name,
	.attach = node_attach,
	.detach = node_forget,
};
