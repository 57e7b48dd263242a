#include "modifiers.h"

#define MODIFIERS "ukhIGHpPDe"
#define PERF_ONLY_MODIFIERS "SWb"

bool modifiers_recognise(const char *text)
{
	return !text[strspn(text, MODIFIERS PERF_ONLY_MODIFIERS)];
}

struct error *modifiers_apply(const char *text, struct event_spec *event)
{
	struct perf_event_attr *attr = &event->attr;
	const char *unknown = text + strspn(text, MODIFIERS);
	u32 precision = 0;

	if (*unknown)
		return error_remedy(error_new("sprof has no modifier '%c'", *unknown),
				    "the modifiers are u, k, h, I, G, H, p, P, D and e");
	event->has_privilege_levels = strpbrk(text, "ukh");
	if (event->has_privilege_levels) {
		attr->exclude_user = !strchr(text, 'u');
		attr->exclude_kernel = !strchr(text, 'k');
		attr->exclude_hv = !strchr(text, 'h');
	}
	attr->exclude_guest = !strchr(text, 'G');
	attr->exclude_host = strchr(text, 'G') && !strchr(text, 'H');
	attr->exclude_idle = !!strchr(text, 'I');
	attr->pinned = !!strchr(text, 'D');
	attr->exclusive = !!strchr(text, 'e');

	for (const char *letter = text; *letter; letter++)
		precision += *letter == 'p';
	if (precision > EVENT_BEST_PRECISION)
		return error_new("the highest precision is ppp");
	event->wants_best_precision = strchr(text, 'P');
	attr->precise_ip = event->wants_best_precision ? EVENT_BEST_PRECISION :
							 precision & EVENT_BEST_PRECISION;
	return NULL;
}

struct error *event_precise_copies_note(void)
{
	return error_remedy(
		error_new(
			"the event is precise, so each stack was copied later than its address was sampled: some are [truncated], and some may be false, above all on AMD"),
		EVENT_PRECISION_REMEDY);
}
