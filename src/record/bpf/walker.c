#include "deadlock.h"
#include "kernel_types.h"
#include "programs.h"

#include <sprof/arch/arch.h>
#include <sprof/base/clock.h>
#include <sprof/base/hash.h>
#include <sprof/collect/open.h>

#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

DEFINE_AUTO(struct bpf_walker, bpf_walker_destroy)

static struct error *check_preconditions(void)
{
	if (!process_has_capability(CAP_SYS_ADMIN) &&
	    !(process_has_capability(CAP_BPF) && process_has_capability(CAP_PERFMON))) {
		struct error *error = error_new("this user may not load BPF programs");

		error->errnum = EPERM;
		return error_remedy(
			error,
			geteuid() ?
				"run as root, or with CAP_BPF and CAP_PERFMON" :
				"root needs CAP_BPF and CAP_PERFMON too, which a container may withhold");
	}
	if (access(KERNEL_BTF, R_OK))
		return error_remedy(error_errno(errno, "the kernel has no BTF: " KERNEL_BTF),
				    "use a kernel that was built with CONFIG_DEBUG_INFO_BTF");
	return deadlock_check_host();
}

static void configure(struct walker_bpf *programs, const struct bpf_walker_options *options)
{
	struct walker_settings *settings = (struct walker_settings *)&programs->rodata->settings;

	settings->machine = *bpf_walker_machine();
	settings->machine.code_address_mask = arch_host_code_address_mask();
	settings->machine.callee_saved = arch_host()->callee_saved;
	settings->page_size = (u64)sysconf(_SC_PAGESIZE);
	settings->copy_size = options->copy_size;
	settings->has_runtimes = options->runtimes;
	settings->allocation_period = options->allocation_period;
	settings->seed = hash_u64(clock_now_ns());
	settings->follows_frees = options->follows_frees;
	if (options->follows_frees)
		bpf_map__set_max_entries(programs->maps.live_blocks, LIVE_BLOCK_LIMIT);
	bpf_program__set_autoload(programs->progs.on_hook, options->hooks);
	bpf_program__set_autoload(programs->progs.on_switch, options->waits);
	bpf_program__set_autoload(programs->progs.on_waking, options->waits);
	bpf_program__set_autoload(programs->progs.on_wakeup, options->waits);
	bpf_program__set_autoload(programs->progs.list_sleepers, options->waits);
	bpf_program__set_autoload(programs->progs.sweep_waits, options->waits);
}

static struct error *explain_refusal(int errnum)
{
	struct error *error = error_errno(errnum, "the kernel refuses sprof's BPF programs");

	/* With the capabilities in hand, this is no ordinary lack of privilege. */
	error->errnum = 0;
	return error_remedy(error, "they need Linux 6.1 or later with BPF events, not in lockdown\n"
				   "SPROF_BPF_LOG=1 shows what libbpf and the verifier say");
}

bool bpf_walker_key_at(struct bpf_walker *walker, const void *address, u64 *key)
{
	u64 argument = (uintptr_t)address;
	struct bpf_test_run_opts run = { sizeof(run), .ctx_in = &argument,
					 .ctx_size_in = sizeof(argument) };

	if (bpf_prog_test_run_opts(bpf_program__fd(walker->programs->progs.find_file_key), &run))
		return false;
	*key = walker->programs->bss->state.found_file_key;
	return run.retval;
}

static struct error *load_programs(const struct bpf_walker_options *options,
				   struct walker_bpf **programs)
{
	AUTO_CLOSE int types = memfd_create("sprof-btf", MFD_CLOEXEC);
	AUTO_FREE char *path = NULL;

	if (types < 0)
		return error_errno(errno, "cannot create a file in memory");
	path = string_format("/proc/self/fd/%d", types);
	*programs = walker_bpf__open_opts(&(struct bpf_object_open_opts){
		sizeof(struct bpf_object_open_opts), .btf_custom_path = path });
	if (!*programs)
		return explain_refusal(errno);
	configure(*programs, options);
	TRY(kernel_types_write(bpf_object__btf((*programs)->obj), types));
	return walker_bpf__load(*programs) ? explain_refusal(errno) : NULL;
}

struct error *bpf_walker_load(const struct bpf_walker_options *options, struct bpf_walker **loaded)
{
	AUTO(bpf_walker_destroy) struct bpf_walker *walker = NEW(struct bpf_walker);
	u64 key = 0;

	TRY(check_preconditions());
	if (!getenv("SPROF_BPF_LOG"))
		libbpf_set_print(NULL);
	walker->copy_size = options->copy_size;
	TRY(load_programs(options, &walker->programs));
	if (!bpf_walker_key_at(walker, bpf_walker_machine(), &key) || !key)
		return error_new("sprof's BPF programs cannot read the mappings of this kernel");
	*loaded = TAKE(walker);
	return NULL;
}

void bpf_walker_destroy(struct bpf_walker *walker)
{
	walker_bpf__destroy(walker->programs);
	free(walker);
}

int bpf_walker_program(const struct bpf_walker *walker)
{
	return bpf_program__fd(walker->programs->progs.on_sample);
}

struct error *bpf_walker_attach(struct bpf_program *program, struct bpf_link **link)
{
	*link = bpf_program__attach(program);
	return *link ? NULL :
		       error_errno(errno, "cannot attach a BPF program to %s",
				   bpf_program__section_name(program));
}

struct error *bpf_walker_follow(struct bpf_walker *walker, const u32_vec *pids)
{
	struct walker_bpf *programs = walker->programs;
	struct walker_state *state = &programs->bss->state;

	vec_for_each(pid, pids)
		state->targets[*pid % PID_LIMIT / 64] |= 1ULL << *pid % 64;
	state->has_targets = true;
	return bpf_walker_attach(programs->progs.on_fork, &programs->links.on_fork);
}

void bpf_walker_copy_jit_stacks(struct bpf_walker *walker, u32 pid)
{
	walker->programs->bss->state.has_described_jits = true;
	bpf_map_update_elem(bpf_map__fd(walker->programs->maps.described_jits), &pid, &pid,
			    BPF_ANY);
}

static struct perf_event_attr channel_attributes(const struct bpf_walker *walker,
						 enum bpf_channel channel)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW,
	};

	if (channel < CHANNEL_WAIT_STACK) {
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr.exclude_callchain_user = 1;
	}
	if (channel == CHANNEL_WAIT_COPY || channel == CHANNEL_HOOK_COPY) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = arch_sample_registers(arch_host());
		attr.sample_stack_user = walker->copy_size;
	}
	return attr;
}

static struct error *connect_end(struct bpf_walker *walker, enum bpf_channel channel,
				 struct cpu_event end)
{
	struct bpf_map *const maps[CHANNEL_COUNT] = {
		[CHANNEL_SAMPLE] = walker->programs->maps.sample_channel,
		[CHANNEL_HOOK] = walker->programs->maps.hook_channel,
		[CHANNEL_HOOK_COPY] = walker->programs->maps.hook_copy_channel,
		[CHANNEL_WAIT_STACK] = walker->programs->maps.wait_stack_channel,
		[CHANNEL_WAIT_COPY] = walker->programs->maps.wait_copy_channel,
		[CHANNEL_WAIT] = walker->programs->maps.wait_channel,
	};

	if (bpf_map_update_elem(bpf_map__fd(maps[channel]), &end.cpu, &end.fd, BPF_ANY))
		return error_errno(errno, "cannot connect BPF to the ring of CPU %u", end.cpu);
	return NULL;
}

struct error *bpf_walker_connect(struct bpf_walker *walker, enum bpf_channel channel,
				 struct collector *collector, u32 *index)
{
	struct perf_event_attr attr = channel_attributes(walker, channel);
	struct channel opened = { .is_unfiltered = channel >= CHANNEL_WAIT_STACK };
	struct error *error = collector_add_channel(collector, &attr, &opened);

	vec_for_each(end, &opened.ends)
		error = error ?: connect_end(walker, channel, *end);
	*index = walker->channel_indices[channel] = opened.index;
	vec_deinit(&opened.ends);
	return error;
}

struct error *bpf_walker_connect_cpu(struct bpf_walker *walker, const struct collector *collector,
				     u32 cpu)
{
	for (enum bpf_channel channel = 0; channel < CHANNEL_COUNT; channel++) {
		const u32 index = walker->channel_indices[channel];

		if (index)
			TRY(connect_end(walker, channel,
					(struct cpu_event){ cpu, collector_channel_end(
									 collector, index, cpu) }));
	}
	return NULL;
}
