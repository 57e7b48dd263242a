/* From an offset in compiled code to the functions that run there, and their positions. */
#include "process.h"

#include <sprof/base/limits.h>

#define V8_INLINING_SIZE 16
/* The bytecodes below this are prefixes, which widen the operands of the next. */
#define V8_PREFIXES 4
#define SAFEPOINT_FIELD_BITS 3

/* Baseline code has a table of sizes: of its prologue, and then of the code of each bytecode. */
bool node_code_has_frame(const struct node_code *code, u32 offset)
{
	struct cursor sizes = cursor_make(code->positions.data, code->positions.len);

	return code->tier != NODE_BASELINE || offset > cursor_uleb(&sizes);
}

static void skip_bytecode(const struct node_file *file, struct cursor *bytecode)
{
	u32 count = file->version->bytecode_count, scale = 0, opcode = cursor_u8(bytecode);

	if (opcode < V8_PREFIXES) {
		scale = 1 + opcode % 2;
		opcode = cursor_u8(bytecode);
	}
	if (opcode >= count)
		cursor_fail(bytecode);
	else
		cursor_bytes(bytecode, file->bytecode_sizes[scale * count + opcode] - 1ULL);
}

/* Gives the offset of the bytecode whose code holds the byte at @offset, or INT32_MAX. */
static s32 find_bytecode(const struct node_file *file, const struct node_code *code, u32 offset)
{
	struct cursor sizes = cursor_make(code->positions.data, code->positions.len);
	struct cursor bytecode = cursor_make(code->bytecode.data, code->bytecode.len);
	u64 end = cursor_uleb(&sizes);

	if (offset < end)
		return -1;
	while (file->has_bytecode_sizes && sizes.left && bytecode.left) {
		end += cursor_uleb(&sizes);
		if (offset < end)
			return (s32)(code->bytecode.len - bytecode.left);
		skip_bytecode(file, &bytecode);
	}
	return INT32_MAX;
}

struct safepoint {
	u32 offset; /* of the return address of its call */
	u32 point; /* of deoptimization, or NO_ID */
};

static u32 read_sized(struct cursor *in, u32 size)
{
	u64 value = 0;

	cursor_copy(in, &value, size);
	return (u32)value;
}

static u32 safepoint_field_size(u32 sizes, u32 index)
{
	return sizes >> (1 + index * SAFEPOINT_FIELD_BITS) & ((1U << SAFEPOINT_FIELD_BITS) - 1);
}

/* When code is deoptimized, each return address in it is changed to that of a trampoline. */
static struct safepoint find_safepoint(const struct node_version *version,
				       const struct node_code *code, u32 offset)
{
	struct cursor in = cursor_make(code->safepoints.data, code->safepoints.len);
	bool is_maglev = code->tier == NODE_MAGLEV;
	u32 count, sizes, offset_size;

	cursor_bytes(&in, version->safepoint_count);
	count = cursor_u32(&in);
	sizes = cursor_u32(&in);
	offset_size = safepoint_field_size(sizes, 1);
	if (is_maglev)
		cursor_bytes(&in, 2 * sizeof(u32) - version->safepoint_count);
	for (u32 i = 0; (sizes & 1) && offset_size && i < count && !in.failed; i++) {
		struct safepoint found = { read_sized(&in, offset_size) };

		found.point = read_sized(&in, safepoint_field_size(sizes, 2)) - 1;
		if (read_sized(&in, offset_size) - 1 == offset || found.offset == offset)
			return found;
		cursor_bytes(&in, safepoint_field_size(sizes, 0) + is_maglev);
	}
	return (struct safepoint){ offset, NO_ID };
}

/* An inlining is the position of a call, which may itself be inlined, and the callee's literal. */
static bool follow_inlinings(const struct node_code *code, u64 entry, node_site_vec *sites)
{
	while (node_inlining(entry) >= 0) {
		struct cursor in = cursor_make(code->inlinings.data, code->inlinings.len);
		struct node_site site = { code->function, node_script_position(entry) };
		s32 literal;

		cursor_bytes(&in, (u64)node_inlining(entry) * V8_INLINING_SIZE);
		entry = cursor_u64(&in);
		literal = (s32)cursor_u32(&in);
		if (in.failed || sites->len >= LIMIT_INLINE_DEPTH / 2)
			return false;
		if (literal != -1)
			site.function = node_code_literal(code, literal);
		vec_push(sites, site);
	}
	vec_push(sites, (struct node_site){ code->function, node_script_position(entry) });
	return true;
}

void node_code_sites(const struct node_process *process, const struct node_code *code, u32 offset,
		     bool is_exact, node_site_vec *sites)
{
	const struct node_file *file = node_file_of(process);
	struct safepoint safepoint = { offset, NO_ID };

	if (code->tier == NODE_BASELINE) {
		vec_push(sites,
			 node_site_in_bytecode(process, code->function,
					       find_bytecode(file, code, offset - !is_exact)));
		return;
	}
	if (!is_exact)
		safepoint = find_safepoint(file->version, code, offset);
	if (code->translations.len && safepoint.point != NO_ID &&
	    node_translate(process, code, safepoint.point, sites))
		return;
	sites->len = 0;
	if (code->positions.len &&
	    follow_inlinings(code,
			     node_search_positions(file->version, &code->positions,
						   (s64)safepoint.offset - !is_exact),
			     sites))
		return;
	sites->len = 0;
	/* A call that can run JavaScript can also deoptimize its caller. */
	if (code->inlinings.len && safepoint.point != NO_ID)
		vec_push(sites, (struct node_site){ NULL, NODE_NO_POSITION });
	vec_push(sites, (struct node_site){ code->function, NODE_NO_POSITION });
}
