#include "links.h"

#include <bpf/bpf.h>
#include <errno.h>

/* The walker is detached from a CPU that drops over one sample in 50, once the excess is 16. */
#define WALKS_PER_TOLERATED_SKIP 50ULL
#define TOLERATED_EXCESS 16
/*
 * One burst of drops should cost few copies, so the first absence is short. Each return costs
 * the samples that are dropped until the recorder next reads the ring, so the absence grows
 * for as long as the drops resume within RELAPSE_NS of a return.
 */
#define SHORTEST_ABSENCE_NS (NSEC_PER_SEC / 2)
#define LONGEST_ABSENCE_NS (32 * NSEC_PER_SEC)
#define ABSENCE_GROWTH 4
#define RELAPSE_NS NSEC_PER_SEC

struct cpu_links {
	VEC(int) events; /* the collector's descriptors */
	VEC(int) links;
	u64 debt; /* in walks */
	bool is_absent;
	u64 absence; /* the length of the last one, or 0 */
	u64 returns_at; /* or returned, if it is not absent */
};

struct bpf_links {
	int program_fd;
	VEC(struct cpu_links) by_cpu;
};

DEFINE_AUTO(struct bpf_links, bpf_links_destroy)

/* A link keeps its event open, and a group's members must go before their leader. */
static void detach(struct cpu_links *cpu)
{
	while (cpu->links.len)
		close(cpu->links.data[--cpu->links.len]);
}

static struct error *attach(const struct bpf_links *links, struct cpu_links *cpu)
{
	vec_for_each(event, &cpu->events) {
		int link = bpf_link_create(links->program_fd, *event, BPF_PERF_EVENT, NULL);

		if (link < 0)
			return error_remedy(error_errno(errno, "cannot attach the stack walker"),
					    "unwind in user space instead: --call-graph dwarf");
		vec_push(&cpu->links, link);
	}
	return NULL;
}

struct error *bpf_links_create(const struct bpf_walker *walker, const struct collector *collector,
			       struct bpf_links **created)
{
	AUTO(bpf_links_destroy) struct bpf_links *links = NEW(struct bpf_links);
	AUTO_VEC cpu_event_vec events = { 0 };

	links->program_fd = bpf_walker_program(walker);
	collector_unattached_events(collector, &events);
	vec_for_each(event, &events) {
		if (event->cpu >= links->by_cpu.len)
			vec_resize(&links->by_cpu, event->cpu + 1ULL, 0);
		vec_push(&links->by_cpu.data[event->cpu].events, event->fd);
	}
	vec_for_each(cpu, &links->by_cpu)
		TRY(attach(links, cpu));
	*created = TAKE(links);
	return NULL;
}

struct error *bpf_links_renew(struct bpf_links *links, const struct collector *collector, u32 cpu)
{
	AUTO_VEC cpu_event_vec events = { 0 };
	struct cpu_links *renewed;

	vec_resize(&links->by_cpu, MAX(links->by_cpu.len, cpu + 1ULL), 0);
	renewed = &links->by_cpu.data[cpu];
	detach(renewed);
	renewed->events.len = 0;
	renewed->is_absent = false;
	collector_unattached_events(collector, &events);
	vec_for_each(event, &events)
		if (event->cpu == cpu)
			vec_push(&renewed->events, event->fd);
	return attach(links, renewed);
}

void bpf_links_destroy(struct bpf_links *links)
{
	vec_for_each(cpu, &links->by_cpu) {
		detach(cpu);
		vec_deinit(&cpu->links);
		vec_deinit(&cpu->events);
	}
	vec_deinit(&links->by_cpu);
	free(links);
}

static struct cpu_links *links_of(struct bpf_links *links, const struct record_origin *origin)
{
	return origin->cpu < links->by_cpu.len ? &links->by_cpu.data[origin->cpu] : NULL;
}

bool bpf_links_note_walk(struct bpf_links *links, const struct record_origin *origin, u32 skipped)
{
	struct cpu_links *cpu = links_of(links, origin);

	if (!cpu || !cpu->links.len)
		return false;
	cpu->debt += skipped * WALKS_PER_TOLERATED_SKIP;
	cpu->debt -= cpu->debt > 0;
	if (cpu->debt < TOLERATED_EXCESS * WALKS_PER_TOLERATED_SKIP)
		return false;
	detach(cpu);
	cpu->debt = 0;
	cpu->is_absent = true;
	cpu->absence = cpu->absence && origin->time < cpu->returns_at + RELAPSE_NS ?
			       MIN(cpu->absence * ABSENCE_GROWTH, LONGEST_ABSENCE_NS) :
			       SHORTEST_ABSENCE_NS;
	cpu->returns_at = origin->time + cpu->absence;
	return true;
}

void bpf_links_note_copy(struct bpf_links *links, const struct record_origin *origin)
{
	struct cpu_links *cpu = links_of(links, origin);

	if (!cpu || !cpu->is_absent || origin->time < cpu->returns_at)
		return;
	cpu->is_absent = false;
	cpu->returns_at = origin->time;
	/* If attaching fails, samples go on carrying stack copies. */
	error_destroy(attach(links, cpu));
}
