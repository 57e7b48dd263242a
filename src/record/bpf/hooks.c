#include "hooks.h"

#include "programs.h"

#include <errno.h>

struct hook {
	struct event_list event;
	/* These are never enabled: an open event is enough to plant its probe. */
	struct counters own;
	struct counters inherited;
	int link;
};

struct bpf_hooks {
	struct bpf_walker *walker;
	struct installed_probes *installed;
	VEC(struct hook) list;
};

struct bpf_hooks *bpf_hooks_create(struct bpf_walker *walker, struct installed_probes *installed)
{
	struct bpf_hooks *hooks = NEW(struct bpf_hooks);

	*hooks = (struct bpf_hooks){ walker, installed };
	return hooks;
}

void bpf_hooks_destroy(struct bpf_hooks *hooks)
{
	while (hooks->list.len) {
		struct hook *hook = &hooks->list.data[--hooks->list.len];

		if (hook->link >= 0)
			close(hook->link);
		counters_close(&hook->inherited);
		counters_close(&hook->own);
		event_list_deinit(&hook->event);
	}
	vec_deinit(&hooks->list);
	free(hooks);
}

static struct error *copy_probe(struct event_list *list, const struct probe *probe)
{
	TRY(probe_event_add(list, probe->kind,
			    string_format("a %s", probe_kind_name(probe->kind))));
	vec_for_each(site, &probe->sites)
		probe_add_site(vec_last(&list->events).probe, site->place, site->offset,
			       site->semaphore);
	return NULL;
}

/* A child that inherited the event with the program would detach the program when it exits. */
static struct error *open_events(struct hook *hook, const struct target *target)
{
	struct target alone = *target;

	alone.inherit = false;
	TRY(counters_open(&hook->own, &hook->event, &alone, false, false));
	if (!target->inherit)
		return NULL;
	return counters_open(&hook->inherited, &hook->event, target, false, false);
}

/*
 * The program belongs to the probe and not to the event that it is attached through, so it runs on
 * every CPU and for every thread. A kprobe is hit by all tasks whatever its events are, while a
 * uprobe is planted only in the processes that have one.
 */
struct error *bpf_hooks_add(struct bpf_hooks *hooks, const struct probe *probe,
			    const struct target *target, u32 event, enum probe_role role)
{
	const struct target one_cpu = { TARGET_CPUS, { target->cpus.data, 1 } };
	struct bpf_link_create_opts options = { sizeof(options),
						.perf_event.bpf_cookie = HOOK_COOKIE(event, role) };
	const struct counter *counter;
	struct hook *hook;

	if (target->kind == TARGET_CPUS || probe_kind_is_kernel(probe->kind))
		target = &one_cpu;
	vec_push(&hooks->list, (struct hook){ .link = -1 });
	hook = &vec_last(&hooks->list);
	TRY(copy_probe(&hook->event, probe));
	TRY(probes_install(hooks->installed, &hook->event, target));
	TRY(open_events(hook, target));
	counter = hook->own.list.data;
	/* The target has exited. */
	if (!counter->fds.len)
		return NULL;
	hook->link = bpf_link_create(bpf_program__fd(hooks->walker->programs->progs.on_hook),
				     counter->fds.data[0], BPF_PERF_EVENT, &options);
	if (hook->link < 0)
		return error_remedy(error_errno(errno, "cannot attach BPF to a probe"),
				    "unwind in user space instead: --call-graph dwarf");
	return NULL;
}

void bpf_hooks_switch(struct bpf_hooks *hooks, u32 event, bool is_on)
{
	for (u32 i = 0; i < HOOKED_EVENT_LIMIT; i++)
		if (event == NO_ID || event == i)
			hooks->walker->programs->bss->state.hook_is_on[i] = is_on;
}
