/* Keeps inherited uprobes from being lost. */
#pragma once

#include <sprof/probe/probes.h>

/* Call it for each @probe that the children of @target are to inherit, once it is defined. */
MUST_CHECK struct error *anchors_add(struct probe_anchors *anchors, const struct probe *probe,
				     const struct target *target);
void anchors_deinit(struct probe_anchors *anchors);
