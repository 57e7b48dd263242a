#include "fake_host.h"

#include "event/fake_sysfs.h"

#include <sprof/base/cursor.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

#define IBS_OP_TYPE 11
#define IBS_PERIOD_STEP 16
#define BRANCH_HW_INDEX (1U << 17)
#define INTEL_LBR UINT64_MAX
/* Zen 4's has no mode for call stacks. */
#define AMD_LBR (~(u64)PERF_SAMPLE_BRANCH_CALL_STACK)

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* The PMU that a generic event names in the upper half of its config, or 0. */
static u32 extended_type(const struct perf_event_attr *attr)
{
	return is_generic(attr) ? (u32)(attr->config >> PERF_PMU_TYPE_SHIFT) : 0;
}

static bool is_for_core(const struct fake_pmu *pmu, const struct fake_call *call)
{
	const struct perf_event_attr *attr = &call->attr;
	s32 cpu = call->target.cpu;

	if (cpu >= 0 && pmu->cpu_count && (u32)cpu - pmu->first_cpu >= pmu->cpu_count)
		return false;
	if (extended_type(attr))
		return extended_type(attr) == pmu->type;
	return is_generic(attr) || attr->type == PERF_TYPE_RAW || attr->type == pmu->type;
}

/* x86_pmu_event_init() and x86_pmu_hw_config() */
static int intel_core(const struct fake_pmu *pmu, struct fake_call *call)
{
	if (!is_for_core(pmu, call))
		return ENOENT;
	if (call->attr.precise_ip > pmu->best_precision)
		return EOPNOTSUPP;
	return call->attr.precise_ip && !call->attr.sample_period ? EINVAL : 0;
}

/* amd_pmu_hw_config() and forward_event_to_ibs() */
static int amd_core(const struct fake_pmu *pmu, struct fake_call *call)
{
	struct perf_event_attr *attr = &call->attr;

	if (!is_for_core(pmu, call))
		return ENOENT;
	if (!attr->precise_ip)
		return 0;
	if (attr->precise_ip > pmu->best_precision)
		return EOPNOTSUPP;
	if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES)
		attr->type = IBS_OP_TYPE;
	return ENOENT;
}

/* perf_ibs_init(). Before Linux 6.2 this PMU has no context for tasks. */
static int amd_ibs(const struct fake_pmu *pmu, struct fake_call *call)
{
	const struct perf_event_attr *attr = &call->attr;

	if (attr->type != pmu->type)
		return ENOENT;
	if (attr->exclude_guest || attr->exclude_host || attr->exclude_idle ||
	    attr->exclude_kernel || attr->exclude_user || attr->exclude_hv)
		return EINVAL;
	if (!attr->sample_period || (!attr->freq && attr->sample_period % IBS_PERIOD_STEP))
		return EINVAL;
	return call->target.pid != -1 && call->host->version < LINUX(6, 2) ? EINVAL : 0;
}

/* armpmu_event_init(), which ignores precise_ip, and has extended types from Linux 6.6. */
static bool is_for_arm_core(const struct fake_pmu *pmu, const struct fake_call *call)
{
	return is_for_core(pmu, call) &&
	       (!extended_type(&call->attr) || call->host->version >= LINUX(6, 6));
}

/* armv8pmu_set_event_filter() */
static int arm_core(const struct fake_pmu *pmu, struct fake_call *call)
{
	if (!is_for_arm_core(pmu, call))
		return ENOENT;
	return call->attr.exclude_idle ? EOPNOTSUPP : 0;
}

/* m1_pmu_set_event_filter() */
static int apple_core(const struct fake_pmu *pmu, struct fake_call *call)
{
	if (!is_for_arm_core(pmu, call))
		return ENOENT;
	return call->attr.exclude_guest ? 0 : EOPNOTSUPP;
}

#define FILES(format, cycles, cycles_terms, instructions, instructions_terms)                   \
	{                                                                                       \
		"format/event", format, "events/" cycles, cycles_terms, "events/" instructions, \
			instructions_terms, NULL                                                \
	}

static const char *const intel_files[] =
	FILES("config:0-7", "cpu-cycles", "event=0x3c", "instructions", "event=0xc0");
static const char *const amd_files[] =
	FILES("config:0-7,32-35", "cpu-cycles", "event=0x76", "instructions", "event=0xc0");
static const char *const ibs_files[] = { "format/cnt_ctl", "config:19", NULL };
static const char *const apple_files[] =
	FILES("config:0-7", "cycles", "event=0x0002", "instructions", "event=0x008c");
static const char *const arm_files[] =
	FILES("config:0-15", "cpu_cycles", "event=0x0011", "inst_retired", "event=0x0008");

#define AMD_PMUS                                                                             \
	{                                                                                    \
		{ "cpu", PERF_TYPE_RAW, amd_core, amd_files, .best_precision = 2, AMD_LBR }, \
			{ "ibs_op", IBS_OP_TYPE, amd_ibs, ibs_files },                       \
	}

const struct fake_host fake_intel = {
	"Intel",
	LINUX(6, 12),
	{ { "cpu", PERF_TYPE_RAW, intel_core, intel_files, .best_precision = 3, INTEL_LBR } },
};
const struct fake_host fake_intel_hybrid = {
	"Intel hybrid",
	LINUX(6, 12),
	{ { "cpu_core", PERF_TYPE_RAW, intel_core, intel_files, 0, 4, .best_precision = 3,
	    INTEL_LBR },
	  { "cpu_atom", 10, intel_core, intel_files, 4, 4, .best_precision = 3, INTEL_LBR } },
};
const struct fake_host fake_amd = { "AMD", LINUX(6, 12), AMD_PMUS };
const struct fake_host fake_amd_6_1 = { "AMD on Linux 6.1", LINUX(6, 1), AMD_PMUS };
const struct fake_host fake_apple_m1 = {
	"Apple M1",
	LINUX(6, 1),
	{ { "apple_icestorm_pmu", 8, apple_core, apple_files, 0, 4 },
	  { "apple_firestorm_pmu", 9, apple_core, apple_files, 4, 4 } },
};
const struct fake_host fake_big_little = {
	"big.LITTLE",
	LINUX(6, 1),
	{ { "armv8_cortex_a53", 8, arm_core, arm_files, 0, 4 },
	  { "armv8_cortex_a72", 9, arm_core, arm_files, 4, 4 } },
};

static void write_file(const char *root, const struct fake_pmu *pmu, const char *file,
		       const char *text)
{
	AUTO_FREE char *path = string_format("bus/event_source/devices/%s/%s", pmu->name, file);

	fake_sysfs_write(root, path, text);
}

void fake_host_write_sysfs(const struct fake_host *host, const char *root)
{
	for (size_t i = 0; i < FAKE_MOST_PMUS && host->pmus[i].name; i++) {
		const struct fake_pmu *pmu = &host->pmus[i];
		AUTO_FREE char *type = string_format("%u", pmu->type);
		AUTO_FREE char *cpus =
			string_format("%u-%u", pmu->first_cpu, pmu->first_cpu + pmu->cpu_count - 1);

		write_file(root, pmu, "type", type);
		if (pmu->cpu_count)
			write_file(root, pmu, "cpus", cpus);
		for (const char *const *file = pmu->files; *file; file += 2)
			write_file(root, pmu, file[0], file[1]);
	}
}

/* The right to see the kernel is checked before any driver is asked, and that to a CPU after. */
int fake_host_open(struct fake_call call, bool is_root)
{
	const struct fake_pmu *pmus = call.host->pmus;
	int errnum = call.attr.type == PERF_TYPE_SOFTWARE ? 0 : ENOENT;
	u64 branches = call.attr.branch_sample_type, filters = 0;

	if (!is_root && (!call.attr.exclude_kernel || branches & PERF_SAMPLE_BRANCH_KERNEL))
		return EACCES;
	for (size_t i = 0; i < FAKE_MOST_PMUS && pmus[i].name && errnum == ENOENT; i++) {
		errnum = pmus[i].init_event(&pmus[i], &call);
		filters = pmus[i].branch_filters;
	}
	if (!errnum && branches & ~filters)
		return EOPNOTSUPP;
	return !errnum && !is_root && call.target.pid == -1 ? EACCES : errnum;
}

long fake_host_syscall(const struct fake_host *host, bool is_root, long number, va_list arguments)
{
	struct fake_call call = { host };

	/* Without an answer to capget(), the caller has no capability. */
	errno = ENOSYS;
	if (number != SYS_perf_event_open)
		return -1;
	call.attr = *va_arg(arguments, const struct perf_event_attr *);
	call.target.pid = va_arg(arguments, s32);
	call.target.cpu = va_arg(arguments, s32);
	errno = fake_host_open(call, is_root);
	return errno ? -1 : open("/dev/null", O_RDONLY);
}

static void put_field(byte_vec *to, bool is_present, u64 value)
{
	if (is_present)
		bytes_put_u64(to, value);
}

/* perf_output_sample(). Without frame pointers, the chain has a stray address after the first. */
void fake_host_sample(byte_vec *to, const struct perf_event_attr *attr, u64 ip,
		      const struct perf_branch_entry *branches, size_t branch_count)
{
	const u64 chain[] = { 3, PERF_CONTEXT_USER, ip, 0x10 };
	struct perf_event_header header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER };
	u64 type = attr->sample_type, pid = (u64)getpid();
	size_t start = to->len;

	vec_append(to, (const u8 *)&header, sizeof(header));
	put_field(to, type & PERF_SAMPLE_IDENTIFIER, 1);
	put_field(to, type & PERF_SAMPLE_IP, ip);
	put_field(to, type & PERF_SAMPLE_TID, pid << 32 | pid);
	put_field(to, type & PERF_SAMPLE_TIME, 1000);
	put_field(to, type & PERF_SAMPLE_CPU, 0);
	put_field(to, type & PERF_SAMPLE_PERIOD, 1);
	if (type & PERF_SAMPLE_CALLCHAIN)
		vec_append(to, (const u8 *)chain, sizeof(chain));
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		bytes_put_u64(to, branch_count);
		put_field(to, attr->branch_sample_type & BRANCH_HW_INDEX, 5);
		vec_append(to, (const u8 *)branches, branch_count * sizeof(*branches));
	}
	put_field(to, type & PERF_SAMPLE_CGROUP, 0);
	header.size = (u16)(to->len - start);
	memcpy(to->data + start, &header, sizeof(header));
}
