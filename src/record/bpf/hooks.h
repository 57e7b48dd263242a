/* Plants probes, and attaches the program of bpf/hooks.h to them. It owns their descriptors. */
#pragma once

#include <sprof/probe/probes.h>
#include <sprof/probe/role.h>
#include <sprof/record/bpf_walker.h>

struct bpf_hooks;

/* All arguments must outlive the hooks. */
struct bpf_hooks *bpf_hooks_create(struct bpf_walker *walker, struct installed_probes *installed);
void bpf_hooks_destroy(struct bpf_hooks *hooks);

/* Plants a copy of @probe, whose samples will be those of the collector's event @event. */
MUST_CHECK struct error *bpf_hooks_add(struct bpf_hooks *hooks, const struct probe *probe,
				       const struct target *target, u32 event,
				       enum probe_role role);
/* Starts or stops the samples of @event, or of all if that is NO_ID. They are stopped at first. */
void bpf_hooks_switch(struct bpf_hooks *hooks, u32 event, bool is_on);
