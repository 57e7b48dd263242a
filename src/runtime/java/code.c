/* The places in the code cache that a walk must know, which the VM generates as it starts. */
#include "java.h"

#include <sprof/runtime/java/arm64_code.h>

#define CODELET_LIMIT 1024
#define BLOCK_LIMIT 4096
/* How much code is searched for an instruction. */
#define SEARCH_SIZE 512

#define POP_RETURN_ADDRESS "\x58\x4c\x8d\x74\xcc\xf8" /* pop rax; lea r14, [rsp + rcx * 8 - 8] */
#define PUSH_RETURN_ADDRESS "\x50\x55\x48\x8b\xec" /* push rax; push rbp; mov rbp, rsp */
/* The first and the last instructions of a function with a frame pointer. */
#define ENTER (JAVA_IS_ARM64 ? "\xfd\x7b\xbf\xa9" : "\x55\x48\x8b\xec")
#define LEAVE (JAVA_IS_ARM64 ? "\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6" : "\x5d\xc3")

static u64 word_at(struct java_process *process, u64 base, const char *field)
{
	return target_u64(&process->base.memory, base + vm_value(&process->structs, field));
}

static u32 int_at(struct java_process *process, u64 base, const char *field)
{
	return target_u32(&process->base.memory, base + vm_value(&process->structs, field));
}

/* The address of the first or the last @code in the bytes from @start to @end, or 0. */
static u64 search(struct java_process *process, u64 start, u64 end, const char *code,
		  bool wants_last)
{
	const size_t length = strlen(code), size = MIN(SEARCH_SIZE, end - start);
	u8 bytes[SEARCH_SIZE];
	u64 found = 0;

	if (!target_read(&process->base.memory, start, bytes, size))
		return 0;
	for (size_t at = 0; at + length <= size && (wants_last || !found); at++)
		if (memcmp(bytes + at, code, length) == 0)
			found = start + at;
	return found;
}

/* The address of the first instruction from @start that @matches, or 0. */
static u64 search_arm64(struct java_process *process, u64 start, bool (*matches)(u32 code))
{
	u32 code[SEARCH_SIZE / sizeof(u32)];

	if (!target_read(&process->base.memory, start, code, sizeof(code)))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(code); i++)
		if (matches(code[i]))
			return start + i * sizeof(u32);
	return 0;
}

static bool find_heaps(struct java_process *process)
{
	struct vm_structs *structs = &process->structs;
	struct java_vm *vm = &process->walk.vm;
	u64 array = word_at(process, 0, "CodeCache::_heaps");
	u64 heaps = word_at(process, array, "GrowableArray<int>::_data");
	u32 count = int_at(process, array, "GrowableArrayBase::_len|GenericGrowableArray::_len");

	vm->code_cache.start = word_at(process, 0, "CodeCache::_low_bound");
	vm->code_cache.end = word_at(process, 0, "CodeCache::_high_bound");
	for (u32 i = 0; i < MIN(count, JAVA_HEAPS); i++) {
		u64 heap = target_u64(&process->base.memory, heaps + i * sizeof(u64));
		u64 memory = heap + vm_value(structs, "CodeHeap::_memory");
		u64 map = heap + vm_value(structs, "CodeHeap::_segmap");

		vm->heaps[i] = (struct java_heap){
			{ word_at(process, memory, "VirtualSpace::_low_boundary"),
			  word_at(process, memory, "VirtualSpace::_high_boundary") },
			word_at(process, map, "VirtualSpace::_low_boundary"),
		};
		vm->segment_shift = int_at(process, heap, "CodeHeap::_log2_segment_size");
	}
	return count && count <= JAVA_HEAPS && vm->segment_shift < 16;
}

static void extend(struct java_range *range, struct java_range part)
{
	*range = (struct java_range){ range->start ?: part.start, part.end };
}

static void note_method_entry(struct java_process *process, const char *kind,
			      struct java_range range)
{
	static const char *const kinds[JAVA_ENTRIES] = { "zerolocals)", "zerolocals_synchronized)",
							 "native)", "native_synchronized)" };
	struct java_vm *vm = &process->walk.vm;

	extend(&vm->method_entries, range);
	for (u32 i = 0; i < JAVA_ENTRIES; i++) {
		u64 first, second;

		if (strcmp(kind, kinds[i]) != 0)
			continue;
		if (JAVA_IS_ARM64) {
			first = search_arm64(process, range.start, a64_sets_frame_pointer);
			second = search_arm64(process, first, a64_saves_sender);
			vm->sender_register =
				a64_second_register(target_u32(&process->base.memory, second));
		} else {
			first = search(process, range.start, range.end, POP_RETURN_ADDRESS, false);
			second =
				search(process, range.start, range.end, PUSH_RETURN_ADDRESS, false);
		}
		if (first && first < second)
			vm->entries[i] = (struct java_entry){ range, (u16)(first - range.start),
							      (u16)(second - range.start),
							      strstr(kind, "native") != NULL };
	}
}

static void note_codelet(struct java_process *process, const char *title, struct java_range range)
{
	static const char method_entry[] = "method entry point (kind = ";
	const char *entry = strstr(title, method_entry);
	struct java_vm *vm = &process->walk.vm;

	extend(&vm->interpreter, range);
	if (entry)
		note_method_entry(process, entry + strlen(method_entry), range);
	else if (strstr(title, "return entry points"))
		extend(&vm->return_entries, range);
	else if (strcmp(title, "deoptimization entry points") == 0)
		vm->deopt_entries = range;
}

/* The interpreter is a queue of codelets, of which that for deoptimization is made last. */
static bool find_interpreter(struct java_process *process)
{
	struct java_vm *vm = &process->walk.vm;
	u64 queue = word_at(process, 0, "AbstractInterpreter::_code");
	u64 at = word_at(process, queue, "StubQueue::_stub_buffer");
	u64 end = at + int_at(process, queue, "StubQueue::_queue_end");
	char title[128];

	for (u32 i = 0; i < CODELET_LIMIT && at < end; i++) {
		u32 size = int_at(process, at, "InterpreterCodelet::_size");

		if (!target_read_string(&process->base.memory,
					word_at(process, at, "InterpreterCodelet::_description"),
					title, sizeof(title)))
			*title = '\0';
		note_codelet(process, title, (struct java_range){ at, at + size });
		at += size;
	}
	for (u32 i = 0; i < JAVA_ENTRIES; i++)
		if (!vm->entries[i].range.start)
			return false;
	return vm->return_entries.start && vm->deopt_entries.start;
}

static bool find_call_stub(struct java_process *process)
{
	u64 middle = word_at(process, 0, "StubRoutines::_call_stub_return_address");
	const struct java_range *blob = &process->walk.blob.code;
	u64 start, leave;

	if (!java_read_blob(&process->walk, middle))
		return false;
	start = search(process, MAX(middle - SEARCH_SIZE, blob->start), middle, ENTER, true);
	leave = search(process, middle, blob->end, LEAVE, false);
	process->walk.vm.call_stub = (struct java_range){ start, leave + strlen(LEAVE) };
	return start && leave;
}

/* The first adapters are among the first blobs of the heap that holds the interpreter. */
static bool find_adapter_name(struct java_process *process)
{
	struct target_memory *memory = &process->base.memory;
	struct java_vm *vm = &process->walk.vm;
	char title[64];
	u64 block = 0;

	for (u32 i = 0; i < JAVA_HEAPS; i++)
		if (java_holds(&vm->heaps[i].range, vm->interpreter.start))
			block = vm->heaps[i].range.start;
	for (u32 i = 0; i < BLOCK_LIMIT; i++) {
		u64 segments = int_at(process, block, "HeapBlock::Header::_length");

		vm->adapter_name =
			target_u64(memory, block + vm->layout.block_size + vm->layout.blob_name);
		if (target_read_string(memory, vm->adapter_name, title, sizeof(title)) &&
		    strcmp(title, "I2C/C2I adapters") == 0)
			return true;
		if (!segments)
			break;
		block += segments << vm->segment_shift;
	}
	return false;
}

u32 java_interpreter_size(struct java_process *process)
{
	u64 queue = word_at(process, 0, "AbstractInterpreter::_code");

	return queue ? int_at(process, queue, "StubQueue::_queue_end") : 0;
}

bool java_find_code(struct java_process *process)
{
	struct java_vm *vm = &process->walk.vm;

	*vm = (struct java_vm){ .layout = vm->layout };
	return find_heaps(process) && find_interpreter(process) && find_call_stub(process) &&
	       find_adapter_name(process) && !process->structs.has_missed;
}
