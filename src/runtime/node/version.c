#include "version.h"

#include <stdio.h>

#define KNOWN_VERSIONS "18, 20, 22, 24 and 26"
#define V8_VERSION(part) "_ZN2v88internal7Version6" part "_E"
#define BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"

/* clang-format off */
#define SHARED_BEFORE_24 .shared_name = 16, .shared_script = 32, .shared_flags = 48, \
	.scope_locals = 32, .data_literals = 2, .data_number = 5, .data_shared = 6, .data_inlinings = 7
#define SHARED_FROM_24 .shared_name = 24, .shared_script = 40, .shared_flags = 56, \
	.scope_locals = 48, .data_literals = 3, .data_number = 6, .data_shared = 7, .data_inlinings = 8, \
	.scope_has_raw_flags = true, .code_flags = 52, .code_size = 56, .safepoint_count = 4, \
	.translation_operands = "643321343331003311101111111111111111101111121"
#define CODE_BEFORE_22 .function_shared = 24, .bytecode_positions = 32, .code_data = 16, \
	.code_positions = 24, .interpreter_data_bytecode = 8
#define CODE_FROM_22 .function_shared = 32, .bytecode_positions = 24, .code_data = 8, \
	.code_positions = 16, .interpreter_data_bytecode = 8, .bytecode_start = 64, \
	.header_size = 32, .code_header = 32

const struct node_version node_versions[] = {
	{ 18, 10, 2, SHARED_BEFORE_24, CODE_BEFORE_22, .bytecode_count = 198, .bytecode_start = 56,
	  .code_flags = 48, .code_size = 40 },
	{ 20, 11, 3, SHARED_BEFORE_24, CODE_BEFORE_22, .bytecode_count = 198, .bytecode_start = 54,
	  .header_size = 16, .code_header = 32, .code_flags = 48, .code_size = 56 },
	{ 22, 12, 4, SHARED_BEFORE_24, CODE_FROM_22, .bytecode_count = 203,
	  .code_flags = 48, .code_size = 52 },
	{ 24, 13, 6, SHARED_FROM_24, CODE_FROM_22, .bytecode_count = 208 },
	{ 26, 14, 6, SHARED_FROM_24, CODE_FROM_22, .bytecode_count = 212,
	  .positions_have_flags = true },
};
/* clang-format on */
const size_t node_version_count = ARRAY_SIZE(node_versions);

/* Gives NODE_NO_TYPE if the file lacks it. */
static u32 constant(struct elf_file *elf, const char *name)
{
	u64 address;
	u32 value;

	if (!elf_file_find_export(elf, name, &address) ||
	    !runtime_read_file(elf, address, &value, sizeof(value)))
		return NODE_NO_TYPE;
	return value;
}

static bool read_constants(struct node_file *file, struct node_layout *layout, struct elf_file *elf)
{
	const struct {
		const char *name;
		u32 *value;
	} constants[] = {
		{ "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE",
		  &layout->shared_type },
		{ "v8dbg_type_Script__SCRIPT_TYPE", &layout->script_type },
		{ "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE", &layout->debug_info_type },
		{ "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE", &layout->scope_type },
		{ "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", &layout->bytecode_type },
		{ "v8dbg_InterpreterBytecodeArrayRegister", &layout->bytecode_register },
		{ "v8dbg_InterpreterBytecodeOffsetRegister", &layout->offset_register },
		{ "v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE",
		  &file->interpreter_data_type },
		{ "v8dbg_type_Code__CODE_TYPE", &file->code_type },
		{ file->version->code_header ?
			  "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE" :
			  "v8dbg_type_Code__CODE_TYPE",
		  &file->header_type },
		{ "v8dbg_CodeKindBaseline", &file->baseline_kind },
	};

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		*constants[i].value = constant(elf, constants[i].name);
		if (*constants[i].value == NODE_NO_TYPE)
			return false;
	}
	return true;
}

/* Builds from 24.11.1 on do not export the table, but keep its symbol unless they are stripped. */
static bool find_bytecode_sizes(struct elf_file *elf, u64 *address)
{
	return elf_file_find_export(elf, BYTECODE_SIZES, address) ||
	       elf_file_find_symbol(elf, BYTECODE_SIZES, address);
}

void node_describe_version(struct node_file *file, const struct node_version *version)
{
	file->version = version;
	*RUNTIME_DATA(struct node_layout, &file->base.description) = (struct node_layout){
		.function_shared = version->function_shared,
		.shared_name = version->shared_name,
		.shared_script = version->shared_script,
		.shared_flags = version->shared_flags,
		.scope_locals = version->scope_locals,
		.bytecode_start = version->bytecode_start,
		.scope_flags_shift = version->scope_has_raw_flags ? 0 : 32,
	};
}

struct error *node_inspect(struct runtime_file *base, struct elf_file *elf)
{
	struct node_file *file = (struct node_file *)base;
	struct node_layout *layout = RUNTIME_DATA(struct node_layout, &base->description);
	u32 major = constant(elf, V8_VERSION("major")), minor = constant(elf, V8_VERSION("minor"));
	const struct node_version *version = NULL;
	u64 sizes;

	for (size_t i = 0; i < node_version_count; i++)
		if (node_versions[i].v8_major == major && node_versions[i].v8_minor == minor)
			version = &node_versions[i];
	if (major == NODE_NO_TYPE)
		return error_new(
			"Node.js has native stacks only, as this build does not export the "
			"version of its V8");
	if (!version) {
		snprintf(base->version, sizeof(base->version), "with V8 %d.%d", (s32)major,
			 (s32)minor);
		return runtime_unknown_version(base->ops, base->version, KNOWN_VERSIONS);
	}
	snprintf(base->version, sizeof(base->version), "%u", version->node);
	node_describe_version(file, version);
	if (constant(elf, "v8dbg_TaggedSize") != sizeof(u64) || !read_constants(file, layout, elf))
		return error_new("Node.js %s has native stacks only, as this build compresses "
				 "pointers or does not describe its heap",
				 base->version);
	file->has_bytecode_sizes =
		find_bytecode_sizes(elf, &sizes) &&
		runtime_read_file(elf, sizes, file->bytecode_sizes,
				  (size_t)BYTECODE_SCALES * version->bytecode_count);
	return NULL;
}
