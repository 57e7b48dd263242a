/* Hardware breakpoints: mem:ADDRESS[/LENGTH][:ACCESS][/TERMS/][:MODIFIERS]. */
#pragma once

#include <sprof/event/spec.h>

#define BREAKPOINT_PREFIX "mem:"

/* The length of the prefix, the address and the length that begin @text. */
size_t breakpoint_head_length(const char *text);
MUST_CHECK struct error *breakpoint_parse(const char *text, const char *group_modifiers,
					  struct event_spec *event);
