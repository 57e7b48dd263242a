/* V8's heap and its tables. The input is a frame, and then the memory of a process. */
#include "runtime/attachments.h"
#include "runtime/detect.h"
#include "runtime/naming.h"
#include "runtime/node/process.h"

#define IMAGE_START 0x100000

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* The types are small, so that the fuzzer finds them. */
static void describe(struct node_file *file, const struct node_version *version)
{
	struct node_layout *layout = RUNTIME_DATA(struct node_layout, &file->base.description);
	u32 type = V8_STRING_TYPES;

	node_describe_version(file, version);
	layout->shared_type = type++;
	layout->script_type = type++;
	layout->debug_info_type = type++;
	layout->scope_type = type++;
	layout->bytecode_type = type++;
	file->interpreter_data_type = type++;
	file->code_type = type++;
	file->header_type = version->code_header ? type : file->code_type;
	file->has_bytecode_sizes = true;
	for (size_t i = 0; i < sizeof(file->bytecode_sizes); i++)
		file->bytecode_sizes[i] = i % 5;
}

static void take_table(struct cursor *in, byte_vec *table)
{
	struct cursor bytes = cursor_split(in, cursor_u8(in));

	vec_append(table, bytes.at, bytes.left);
}

/* A whole graph of objects is hard to come upon, so the tables are also decoded by themselves. */
static void decode_tables(const struct node_process *process, struct cursor in, u32 offset)
{
	struct node_function function = { .bytecode_size = UINT8_MAX };
	struct node_code code = { .tier = cursor_u8(&in) % (NODE_TURBOFAN + 1),
				  .function = &function };
	byte_vec *tables[] = { &function.positions, &code.positions, &code.bytecode,
			       &code.safepoints,    &code.inlinings, &code.translations };
	AUTO_VEC node_site_vec sites = { 0 };
	bool is_exact = cursor_u8(&in) & 1;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		take_table(&in, tables[i]);
	for (u32 i = 0; i < 32; i++)
		vec_push(&code.data, (u64)cursor_u8(&in) << 32);
	vec_push(&code.literals, &function);
	node_code_sites(process, &code, offset, is_exact, &sites);
	if (!sites.len || vec_last(&sites).function != &function)
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		vec_deinit(tables[i]);
	vec_deinit(&code.data);
	vec_deinit(&code.literals);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct cursor in = cursor_make(data, size);
	const struct node_version *version = &node_versions[cursor_u8(&in) % node_version_count];
	struct runtime_frame frame = { cursor_u8(&in), cursor_u8(&in), RUNTIME_FRAME_WORDS,
				       RUNTIME_NODE };
	CLEANUP(attachments_deinit) struct attachments attachments = { 0 };
	CLEANUP(namer_deinit) struct frame_namer namer = { 0 };
	struct node_file file = { .base.ops = &node_runtime };
	AUTO(runtime_process_destroy) struct runtime_process *process = NULL;
	AUTO_VEC u64_vec chain = { 0 };

	describe(&file, version);
	process = runtime_process_create(&file.base, 0, 0, 0);
	process->attachments = &attachments;
	cursor_bytes(&in, 5);
	cursor_copy(&in, frame.words, sizeof(frame.words));
	if (in.failed)
		return 0;
	process->memory = (struct target_memory){ .image = in.at,
						  .image_start = IMAGE_START,
						  .image_size = in.left };
	attachments_add(&attachments,
			node_key(frame.words[NODE_WORD_SHARED], frame.words[NODE_WORD_ID]), in);
	/* The second time, it is found in the caches. */
	for (u64 serial = 0; serial < 2; serial++)
		namer_name_frame(&namer, process, serial, &frame, &chain);
	decode_tables((struct node_process *)process, in, frame.position);
	return 0;
}
