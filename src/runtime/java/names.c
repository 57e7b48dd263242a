/*
 * From captured frames to locations. A method, or the debug information of compiled code, is copied
 * when it is first met, and kept only if it still has the frame's identity after the copy.
 */
#include "compiled.h"
#include "method.h"

/* The bytes of copies for one process, after which all are dropped. */
#define NAMES_LIMIT (32 * MIB)
#define DEBUG_INFO_LIMIT (4 * MIB)

static void compiled_destroy(struct compiled *compiled)
{
	vec_deinit(&compiled->code);
	vec_deinit(&compiled->pcs);
	vec_deinit(&compiled->scopes);
	vec_deinit(&compiled->null_checks);
	vec_deinit(&compiled->metadata);
	u64_map_deinit(&compiled->texts);
	free(compiled);
}
DEFINE_AUTO(struct compiled, compiled_destroy)

void java_names_deinit(struct java_names *names)
{
	u64_map_for_each(slot, &names->methods)
		method_text_destroy(slot->pointer);
	u64_map_for_each(slot, &names->compiled)
		compiled_destroy(slot->pointer);
	u64_map_deinit(&names->methods);
	u64_map_deinit(&names->compiled);
	decoder_destroy(TAKE(names->decoder));
	names->size = 0;
}

static const struct method_text *find_text(const struct java_names *names, u64 identity,
					   u64 names_hash)
{
	const struct u64_map_slot *slot =
		u64_map_find(&names->methods, hash_combine(identity, names_hash));

	return slot ? slot->pointer : NULL;
}

/* The text of the method that is at @address now, which is left in the walk. */
static const struct method_text *read_text(struct java_process *process, u64 address)
{
	AUTO(method_text_destroy) struct method_text *text = NULL;
	const struct java_method *now = &process->walk.method;
	struct java_names *names = &process->names;
	const struct method_text *known;
	struct java_method method;

	if (!java_read_method(&process->walk, address) || !now->names_hash)
		return NULL;
	method = *now;
	known = find_text(names, method.identity, method.names_hash);
	if (known)
		return known;
	text = method_text_read(process, &method);
	if (!text || !java_read_method(&process->walk, address) ||
	    now->identity != method.identity || now->names_hash != method.names_hash)
		return NULL;
	names->size += sizeof(*text) + strlen(text->name) + strlen(text->file) +
		       text->lines.cap * vec_item_size(&text->lines);
	u64_map_insert(&names->methods, hash_combine(method.identity, method.names_hash))->pointer =
		text;
	return TAKE(text);
}

static bool add_method(struct frame_namer *namer, const struct method_text *text, u32 position,
		       u32 flags)
{
	if (text)
		runtime_add_location(namer, text->name, text->file,
				     method_text_line(text, position), flags);
	return text;
}

static bool name_interpreted(struct java_process *process, const struct runtime_frame *frame,
			     struct frame_namer *namer)
{
	u64 identity = frame->words[1], names_hash = frame->words[2];
	const struct method_text *text = find_text(&process->names, identity, names_hash);
	const struct java_method *now = &process->walk.method;

	if (!text) {
		text = read_text(process, frame->words[0]);
		if (now->identity != identity || (names_hash && now->names_hash != names_hash))
			return false;
	}
	return add_method(namer, text, frame->position, 0);
}

static bool copy_range(struct java_process *process, u64 start, u64 end, byte_vec *to)
{
	return end - start <= DEBUG_INFO_LIMIT &&
	       target_append(&process->base.memory, start, end - start, to);
}

/* The header of @compiled is in the walk. */
static bool copy_debug_info(struct java_process *process, struct compiled *compiled)
{
	const struct java_name_layout *layout = &process->layout;
	const struct java_walk *walk = &process->walk;
	struct java_range pcs, scopes, metadata, checks;
	u64 base = compiled->blob.start;

	if (layout->immutable_data) {
		u64 mutable = java_blob_field(walk, layout->mutable_data);

		base = java_blob_field(walk, layout->immutable_data);
		pcs.start = base + (u32)java_blob_field(walk, layout->nmethod_pcs);
		pcs.end = scopes.start = base + (u32)java_blob_field(walk, layout->nmethod_scopes);
		scopes.end = base + (u32)java_blob_field(walk, layout->immutable_size);
		checks.start = base + (u16)java_blob_field(walk, layout->nmethod_null_checks);
		checks.end = base + (u16)java_blob_field(walk, layout->nmethod_null_checks_end);
		metadata.start = mutable + (u32)java_blob_field(walk, layout->relocation_size);
		metadata.end = mutable + (u32)java_blob_field(walk, layout->mutable_size);
	} else {
		checks.start = base + (u32)java_blob_field(walk, layout->nmethod_null_checks);
		checks.end = base + (u32)java_blob_field(walk, layout->nmethod_null_checks_end);
		metadata.start = base + (u32)java_blob_field(walk, layout->nmethod_metadata);
		metadata.end = scopes.start = java_blob_field(walk, layout->nmethod_scopes);
		scopes.end = pcs.start = base + (u32)java_blob_field(walk, layout->nmethod_pcs);
		pcs.end = base + (u32)java_blob_field(walk, layout->nmethod_pcs_end);
	}
	/* The wrapper of a native method has none. */
	return pcs.start == pcs.end ||
	       (copy_range(process, compiled->blob.code.start, compiled->blob.code.end,
			   &compiled->code) &&
		copy_range(process, pcs.start, pcs.end, &compiled->pcs) &&
		copy_range(process, scopes.start, scopes.end, &compiled->scopes) &&
		copy_range(process, checks.start, checks.end, &compiled->null_checks) &&
		copy_range(process, metadata.start, metadata.end, &compiled->metadata));
}

/* Code is freed before any method that is compiled into it, and no id is used twice. */
static bool is_alive(struct java_process *process, u64 address, u32 compile_id)
{
	const struct java_blob *blob = &process->walk.blob;

	return java_read_blob(&process->walk, address) && blob->method &&
	       blob->compile_id == compile_id;
}

static struct compiled *find_compiled(struct java_process *process, u64 address, u32 compile_id)
{
	AUTO(compiled_destroy) struct compiled *compiled = NULL;
	struct java_names *names = &process->names;
	const struct u64_map_slot *slot = u64_map_find(&names->compiled, compile_id);

	if (slot)
		return slot->pointer;
	if (!is_alive(process, address, compile_id))
		return NULL;
	compiled = NEW(struct compiled);
	compiled->blob = process->walk.blob;
	if (!copy_debug_info(process, compiled) || !is_alive(process, address, compile_id))
		return NULL;
	names->size += sizeof(*compiled) + compiled->code.cap + compiled->pcs.cap +
		       compiled->scopes.cap + compiled->null_checks.cap + compiled->metadata.cap;
	u64_map_insert(&names->compiled, compile_id)->pointer = compiled;
	return TAKE(compiled);
}

static const struct method_text *text_in(struct java_process *process, struct compiled *compiled,
					 u64 method)
{
	const struct u64_map_slot *slot = u64_map_find(&compiled->texts, method);
	const struct method_text *text;

	if (slot)
		return slot->pointer;
	text = read_text(process, method);
	if (!text || !is_alive(process, compiled->blob.code.start, compiled->blob.compile_id))
		return NULL;
	u64_map_insert(&compiled->texts, method)->pointer = (void *)text;
	return text;
}

static bool name_compiled(struct java_process *process, const struct runtime_frame *frame,
			  struct frame_namer *namer)
{
	u64 address = frame->words[0];
	bool is_in_body = frame->type != JAVA_OUTSIDE_BODY;
	/* A call may be the last instruction. */
	struct compiled *compiled = find_compiled(process, address - is_in_body, frame->position);
	AUTO_VEC scope_vec scopes = { 0 };
	const struct method_text *text;

	if (!compiled || address < compiled->blob.code.start || address > compiled->blob.code.end ||
	    (is_in_body && !compiled_find_scopes(process, compiled, address,
						 frame->type == JAVA_AT_CALL, &scopes)))
		return false;
	for (size_t i = scopes.len; i--;)
		if (!add_method(namer, text_in(process, compiled, scopes.data[i].method),
				scopes.data[i].position, i ? LOCATION_INLINED : 0))
			return false;
	if (scopes.len)
		return true;
	text = text_in(process, compiled, compiled->blob.method);
	if (text)
		runtime_add_location(namer, text->name, text->file, 0, 0);
	return text;
}

static bool name_stub(struct java_process *process, const struct runtime_frame *frame,
		      struct frame_namer *namer)
{
	struct target_memory *memory = &process->base.memory;
	u64 entry = frame->words[1];
	const char *name = NULL;
	char blob_name[128];

	if (entry && entry == process->walk.vm.call_stub.start)
		name = "call_stub";
	vec_for_each(stub, &process->structs.stubs)
		if (entry && !name && target_u64(memory, stub->variable) == entry)
			name = stub->name;
	if (!name && !target_read_string(memory, frame->words[0], blob_name, sizeof(blob_name)))
		return false;
	runtime_add_location(namer, name ?: blob_name, "", 0, LOCATION_INTERNAL);
	return true;
}

static bool name_frame(struct java_process *process, const struct runtime_frame *frame,
		       struct frame_namer *namer)
{
	switch (frame->type) {
	case JAVA_INTERPRETED:
		return name_interpreted(process, frame, namer);
	case JAVA_STUB:
		return name_stub(process, frame, namer);
	case JAVA_INTERPRETER:
		runtime_add_location(namer, "Interpreter", "", 0, LOCATION_INTERNAL);
		return true;
	case JAVA_AT_CALL:
	case JAVA_IN_BODY:
	case JAVA_OUTSIDE_BODY:
		return name_compiled(process, frame, namer);
	default:
		return false;
	}
}

enum naming java_name(struct runtime_process *base, const struct runtime_frame *frame,
		      struct frame_namer *namer)
{
	struct java_process *process = (struct java_process *)base;

	if (process->names.size > NAMES_LIMIT)
		java_names_deinit(&process->names);
	return name_frame(process, frame, namer) ? NAMING_LASTS : NAMING_FAILED;
}
