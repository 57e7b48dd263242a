/*
 * The input is an ELF file, and its last bytes are also a sample's registers and stack. Covers
 * call frame instructions, expressions, stubs, Go's function table, the analysis of machine code
 * and the table builder.
 */
#include <sprof/base/file.h>
#include <sprof/unwind/table.h>
#include <sprof/unwind/unwind.h>

#include <sys/mman.h>

#define STACK_SIZE 512
#define CODE_START 0x10000
#define CODE_SIZE 0x10000
#define WORD_LIMIT 100000

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void unwind(const struct arch *arch, const struct address_space *space, const u8 *tail)
{
	AUTO(unwinder_destroy) struct unwinder *unwinder = NULL;
	AUTO_VEC u64_vec chain = { 0 };
	u64 regs[ARCH_REGISTERS];
	struct sample sample = {
		.regs_abi = tail[0] & 1 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
		.regs_mask = arch_sample_registers(arch),
		.regs = regs,
		.stack = tail,
		.stack_size = STACK_SIZE,
	};

	if (unwinder_create(arch, UNWIND_BUILTIN, &unwinder))
		abort();
	/* Each register holds an address of code, and is near enough to point into the stack. */
	for (size_t i = 0; i < ARCH_REGISTERS; i++)
		regs[i] = CODE_START + (u64)tail[1] * 256 + tail[2 + i];
	if (unwind_sample(unwinder, space, &sample, &chain) ==
	    chain_is_truncated(chain.data, chain.len))
		abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	AUTO(object_table_destroy)
	struct object_table *objects = object_table_create(&(struct object_table_options){ 0 });
	AUTO(task_table_destroy) struct task_table *tasks = task_table_create(objects);
	CLEANUP(unwind_table_deinit) struct unwind_table table = { 0 };
	struct mmap_record map = { 1,		1, CODE_START, CODE_SIZE, .protection = PROT_EXEC,
				   .path = path };
	const struct mapping *mapping = task_table_apply_mmap(tasks, &map);

	if (size < STACK_SIZE || file_write_all(fd, data, size))
		return 0;
	error_destroy(unwind_table_build(mapping->object, WORD_LIMIT, UINT64_MAX, &table));
	unwind(arch_by_name(data[size - 1] & 1 ? "aarch64" : "x86_64"),
	       task_table_find(tasks, 1, 1)->space, data + size - STACK_SIZE);
	return 0;
}
