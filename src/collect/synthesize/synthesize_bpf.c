#include "synthesize.h"

#ifdef SPROF_NO_BPF

void synthesize_bpf_programs(const struct synthesis *synthesis UNUSED)
{
}

#else

#include <bpf/bpf.h>
#include <bpf/btf.h>

/* The kernel's BPF_MAX_SUBPROGS. */
#define MAX_FUNCTIONS 256

DEFINE_AUTO(struct btf, btf__free)

struct program {
	struct bpf_prog_info info;
	u64 addresses[MAX_FUNCTIONS];
	u32 lengths[MAX_FUNCTIONS];
	u64 tags[MAX_FUNCTIONS];
	struct bpf_func_info functions[MAX_FUNCTIONS];
};

static bool read_program(u32 id, struct program *program)
{
	AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);
	u32 size = sizeof(program->info);

	memset(program, 0, sizeof(*program));
	program->info.nr_jited_ksyms = program->info.nr_jited_func_lens = MAX_FUNCTIONS;
	program->info.nr_prog_tags = program->info.nr_func_info = MAX_FUNCTIONS;
	program->info.jited_ksyms = (uintptr_t)program->addresses;
	program->info.jited_func_lens = (uintptr_t)program->lengths;
	program->info.prog_tags = (uintptr_t)program->tags;
	program->info.func_info = (uintptr_t)program->functions;
	program->info.func_info_rec_size = sizeof(program->functions[0]);
	return fd >= 0 && !bpf_obj_get_info_by_fd(fd, &program->info, &size);
}

/* The name that kallsyms shows. */
static char *function_name(const struct program *program, const struct btf *types, u32 index)
{
	const struct btf_type *type =
		types && index < program->info.nr_func_info ?
			btf__type_by_id(types, program->functions[index].type_id) :
			NULL;
	const char *name = type ? btf__name_by_offset(types, type->name_off) : program->info.name;

	return string_format("bpf_prog_%016llx%s%s", (u64)__builtin_bswap64(program->tags[index]),
			     name && *name ? "_" : "", name ? name : "");
}

static void put_program(const struct synthesis *synthesis, const struct program *program)
{
	AUTO(btf__free)
	struct btf *types =
		program->info.btf_id ? btf__load_from_kernel_by_id(program->info.btf_id) : NULL;
	struct record_origin origin = synthesis_origin(synthesis, -1, 0);

	for (u32 i = 0; i < MIN(program->info.nr_jited_ksyms, MAX_FUNCTIONS); i++) {
		AUTO_FREE char *name = function_name(program, types, i);
		struct ksymbol_record symbol = { program->addresses[i], program->lengths[i],
						 PERF_RECORD_KSYMBOL_TYPE_BPF, false, name };

		if (symbol.address && symbol.length)
			record_encode_ksymbol(synthesis->to, synthesis->attr, &origin, &symbol);
	}
}

void synthesize_bpf_programs(const struct synthesis *synthesis)
{
	AUTO_FREE struct program *program = NEW(struct program);

	for (u32 id = 0; !bpf_prog_get_next_id(id, &id);)
		if (read_program(id, program))
			put_program(synthesis, program);
}

#endif
