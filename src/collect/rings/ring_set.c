#include "ring_set.h"

#include <sprof/base/parse.h>
#include <sprof/collect/open.h>

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

/* For each CPU, and for all together. 8 MiB holds 60 ms of stack copies at the default rate. */
#define PLAIN_RING_SIZE MIB
#define COPY_RING_SIZE (8 * MIB)
/* At the low rate of a recorder that stays on, this holds half a second of them. */
#define RELAXED_RING_SIZE (2 * MIB)
/* This holds 2,000 stack copies, which a probe in a loop makes before anything can read them. */
#define BURST_RING_SIZE (64 * MIB)
#define SIDEBAND_RING_SIZE (512 * KIB)
#define TOTAL_BUDGET (256 * MIB)
/* When memory is short, the sideband ring is kept below this part of the sample ring. */
#define SIDEBAND_FRACTION 4

/* Room for any record but for its stack copy: a long path, or a kernel callchain. */
#define RECORD_ROOM (8 * KIB)

/*
 * How full a ring gets before it wakes us. Where BPF walks the stacks, copies mean
 * that it lacks a table, and a few of them are urgent.
 */
#define WAKE_FRACTION 8
#define BPF_WAKE_SIZE (128 * KIB)

struct ring_sizes {
	u64 samples;
	u64 sideband;
};

static u64 page_size(void)
{
	return (u64)sysconf(_SC_PAGESIZE);
}

/* The smallest valid ring size that is at least @bytes. */
static u64 round_up_size(u64 bytes)
{
	u64 size = page_size();

	while (size < bytes)
		size *= 2;
	return size;
}

/*
 * Opens a ring on an idle event of sprof's thread. A ring on a target's event would hang up when
 * that task ended or its CPU went offline, while other events still wrote to it.
 */
static struct error *open_ring(struct ring *ring, u64 wake_size)
{
	struct event_spec owner = {
		.name = (char[]){ "dummy" },
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .disabled = 1,
			  .exclude_kernel = 1,
			  .exclude_hv = 1,
			  .watermark = 1,
			  .wakeup_watermark = (u32)wake_size },
	};
	void *memory;

	layout_apply(&owner.attr);
	TRY(event_open(&owner, (struct event_target){ 0, (s32)ring->cpu }, -1, &ring->fd));
	memory = mmap(NULL, page_size() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd,
		      0);
	if (memory == MAP_FAILED)
		return error_remedy(
			error_errno(errno, "cannot lock a ring buffer of %llu KiB for each CPU",
				    ring->size / KIB),
			"raise `ulimit -l` or kernel.perf_event_mlock_kb, or ask for less with -m");
	ring->control = memory;
	ring->data = (const u8 *)memory + page_size();
	return NULL;
}

static const struct ring *find_ring(const struct ring_set *set, u32 cpu, bool is_sideband)
{
	vec_for_each(ring, &set->rings)
		if (ring->cpu == cpu && ring->is_sideband == is_sideband)
			return ring;
	return NULL;
}

static struct error *add_ring(struct ring_set *set, u32 cpu, bool is_sideband)
{
	struct ring ring = { .size = is_sideband ? set->sideband_ring_size : set->sample_ring_size,
			     .fd = -1,
			     .cpu = cpu,
			     .is_sideband = is_sideband };
	struct error *error;

	if (find_ring(set, cpu, is_sideband))
		return NULL;
	error = open_ring(&ring, is_sideband ? 1 : set->wake_size);
	if (error)
		auto_close(&ring.fd);
	else
		vec_push(&set->rings, ring);
	return error;
}

struct error *ring_set_add_cpu(struct ring_set *set, u32 cpu, bool is_sampled)
{
	TRY(add_ring(set, cpu, true));
	return is_sampled ? add_ring(set, cpu, false) : NULL;
}

static struct error *open_all(struct ring_set *set, const u32_vec *online, const u32_vec *sampled,
			      struct ring_sizes sizes, const struct stack_needs *stacks)
{
	set->sample_ring_size = sizes.samples;
	set->sideband_ring_size = sizes.sideband;
	set->wake_size = sizes.samples / WAKE_FRACTION;
	if (stacks->program_fd >= 0)
		set->wake_size = MIN(set->wake_size, BPF_WAKE_SIZE);
	vec_for_each(cpu, online)
		TRY(ring_set_add_cpu(set, *cpu, id_list_contains(sampled, *cpu)));
	return NULL;
}

static u64 default_size(size_t cpu_count, bool is_relaxed, const struct stack_needs *stacks)
{
	u64 size = stacks->copy_size ? COPY_RING_SIZE : PLAIN_RING_SIZE;

	if (is_relaxed)
		size = MIN(size, RELAXED_RING_SIZE);
	if (stacks->has_bursts)
		size = stacks->copy_size ? BURST_RING_SIZE : COPY_RING_SIZE;
	while (size > PLAIN_RING_SIZE && size * cpu_count > TOTAL_BUDGET)
		size /= 2;
	return size;
}

/* Halves one of the rings. Returns false if neither can. */
static bool shrink(struct ring_sizes *sizes, struct ring_sizes least)
{
	bool samples_can = sizes->samples > least.samples;

	if (sizes->sideband > least.sideband &&
	    (!samples_can || sizes->sideband * SIDEBAND_FRACTION >= sizes->samples))
		sizes->sideband /= 2;
	else if (samples_can)
		sizes->samples /= 2;
	else
		return false;
	return true;
}

struct error *ring_set_open(struct ring_set *set, const u32_vec *online, const u32_vec *sampled,
			    u64 wanted_size, bool is_relaxed, const struct stack_needs *stacks,
			    struct notes *notes)
{
	struct ring_sizes least = {
		round_up_size(stacks->copy_size ? stacks->copy_size + RECORD_ROOM : 0),
		round_up_size(RECORD_ROOM)
	};
	struct ring_sizes sizes = { default_size(sampled->len, is_relaxed, stacks),
				    SIDEBAND_RING_SIZE };

	if (wanted_size && round_up_size(wanted_size) < least.samples)
		notes_add(notes, error_new("-m leaves no room for a stack copy; using %llu KiB",
					   least.samples / KIB));
	if (wanted_size)
		sizes.samples = least.samples = MAX(round_up_size(wanted_size), least.samples);
	for (;;) {
		struct error *error = open_all(set, online, sampled, sizes, stacks);

		if (!error)
			return NULL;
		ring_set_deinit(set);
		if ((error->errnum != EPERM && error->errnum != ENOMEM) || !shrink(&sizes, least))
			return error;
		error_destroy(error);
	}
}

void ring_set_deinit(struct ring_set *set)
{
	vec_for_each(ring, &set->rings) {
		if (ring->control)
			munmap(ring->control, page_size() + ring->size);
		auto_close(&ring->fd);
	}
	vec_deinit(&set->rings);
}

struct error *ring_set_connect(const struct ring_set *set, int fd, u32 cpu, bool is_sideband)
{
	const struct ring *ring = find_ring(set, cpu, is_sideband);

	if (!ring)
		return error_new("CPU %u has no ring buffer", cpu);
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return error_errno(errno, "cannot connect an event to the ring of CPU %u", cpu);
	return NULL;
}
