/*
 * HotSpot's tables, code and methods. The input is a layout, registers and a frame, and then the
 * memory of a process. That begins at address 0, so that small numbers are pointers.
 */
#include "runtime/detect.h"
#include "runtime/java/method.h"
#include "runtime/naming.h"

#define WALK_LIMIT 64

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void take_offsets(struct cursor *in, void *layout, size_t size)
{
	for (size_t at = 0; at + sizeof(u16) <= size; at += sizeof(u16))
		memcpy((char *)layout + at, &(u16){ cursor_u8(in) }, sizeof(u16));
}

static void describe(struct java_process *process, struct cursor *in)
{
	struct java_vm *vm = &process->walk.vm;

	*vm = (struct java_vm){
		.support = JAVA_WALKED,
		.segment_shift = 6,
		.code_cache = { 0x40, 0x400 },
		.heaps = { { { 0x40, 0x400 }, 0x10 } },
		.interpreter = { 0x40, 0x80 },
		.return_entries = { 0x40, 0x48 },
		.method_entries = { 0x50, 0x70 },
		.deopt_entries = { 0x78, 0x80 },
		.entries = { { { 0x50, 0x60 }, 2, 4 }, { { 0x60, 0x6c }, 2, 4, true } },
		.call_stub = { 0x80, 0x88 },
		.adapter_name = 1,
	};
	take_offsets(in, &vm->layout, sizeof(vm->layout));
	take_offsets(in, &process->layout, offsetof(struct java_name_layout, excludes_zero));
	process->layout.excludes_zero = cursor_u8(in) & 1;
	process->sightings.counters = cursor_u8(in);
}

static void walk_and_name(struct java_process *process, struct frame_namer *namer,
			  struct registers *registers, struct step_frame *frame)
{
	struct target_memory *memory = &process->base.memory;
	struct step_memory stack = { memory->image, memory->image_size, 0, sizeof(u64) };
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ 0 });
	struct object_key key = { .kind = OBJECT_ANONYMOUS, .path = "//anon" };
	struct mapping mapping = { .object = object_table_intern(objects, &key) };
	AUTO_VEC u64_vec chain = { 0 };
	struct walk_visit visit = { .registers = registers,
				    .stack = &stack,
				    .mapping = &mapping,
				    .frame = frame,
				    .chain = &chain };
	enum visit_result result = VISIT_STEPPED;

	for (u32 i = 0; i < WALK_LIMIT && result == VISIT_STEPPED; i++) {
		struct step_frame callee = *frame;
		struct runtime_frame captured;

		memory->budget = MEMORY_READ_BUDGET;
		result = java_visit(&process->base, &visit);
		/* Every step but the first goes up the stack, so every walk ends. */
		if (result == VISIT_STEPPED && frame->sp < callee.sp + !callee.is_exact)
			abort();
		captured = process->walk.frame;
		if (captured.kind)
			namer_name_frame(namer, &process->base, 0, &captured, &chain);
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct cursor in = cursor_make(data, size);
	struct java_file file = { .base.ops = &java_runtime };
	AUTO(runtime_process_destroy)
	struct runtime_process *base = runtime_process_create(&file.base, 0, 0, 0);
	struct java_process *process = (struct java_process *)base;
	CLEANUP(namer_deinit) struct frame_namer namer = { 0 };
	struct step_frame frame = { .has_fp = true, .intact = UINT64_MAX };
	struct runtime_frame captured = { .word_count = 3, .kind = RUNTIME_JAVA };
	struct registers registers = { 0 };
	AUTO_VEC u64_vec chain = { 0 };

	describe(process, &in);
	frame.pc = cursor_u16(&in);
	frame.sp = cursor_u16(&in);
	frame.fp = cursor_u16(&in);
	frame.is_exact = cursor_u8(&in) & 1;
	for (u32 i = 0; i < 14; i++)
		registers.value[i] = cursor_u16(&in);
	captured.position = cursor_u8(&in);
	captured.type = cursor_u8(&in);
	captured.words[0] = cursor_u16(&in);
	if (in.failed)
		return 0;
	base->memory = (struct target_memory){ .image = in.at, .image_size = in.left };
	walk_and_name(process, &namer, &registers, &frame);
	namer_name_frame(&namer, base, 0, &captured, &chain);

	/* The same memory, as the tables by which a VM describes itself. */
	for (u32 i = 0; i < VM_EXPORTS; i++)
		file.exports[i] = i * sizeof(u64);
	error_destroy(runtime_process_attach(base));
	if (java_find_code(process) && !process->walk.vm.interpreter.end)
		abort();
	return 0;
}
