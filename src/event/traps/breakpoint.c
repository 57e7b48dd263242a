#include "breakpoint.h"

#include "event/modifiers.h"
#include "event/pmu.h"

#include <sprof/base/parse.h>

#include <ctype.h>
#include <linux/hw_breakpoint.h>

/* What the kernel demands of a breakpoint on an instruction. */
#ifdef __aarch64__
#define INSTRUCTION_LENGTH HW_BREAKPOINT_LEN_4
#else
#define INSTRUCTION_LENGTH sizeof(long)
#endif

size_t breakpoint_head_length(const char *text)
{
	const char *end = text + strlen(BREAKPOINT_PREFIX);

	end += strcspn(end, "/:,");
	if (*end == '/' && isdigit((u8)end[1]))
		end += 1 + strcspn(end + 1, "/:,");
	return (size_t)(end - text);
}

/* Consumes ":ACCESS" from *@rest, if it is there. */
static struct error *parse_access(char **rest, u32 *access)
{
	size_t length = **rest == ':' ? strspn(*rest + 1, "rwx") : 0;

	*access = length ? 0 : HW_BREAKPOINT_RW;
	for (size_t i = 1; i <= length; i++)
		*access |= (*rest)[i] == 'r' ? HW_BREAKPOINT_R :
			   (*rest)[i] == 'w' ? HW_BREAKPOINT_W :
					       HW_BREAKPOINT_X;
	*rest += length ? length + 1 : 0;
	if (*access & HW_BREAKPOINT_X && *access != HW_BREAKPOINT_X)
		return error_remedy(error_new("one breakpoint cannot watch both code and data"),
				    "give two events, one with :x and one with :rw");
	return NULL;
}

static struct error *parse_range(char *text, struct perf_event_attr *attr)
{
	const char *address = strsep(&text, "/");

	TRY(error_context(parse_u64(address, &attr->bp_addr), "its address"));
	attr->bp_len = attr->bp_type == HW_BREAKPOINT_X ? INSTRUCTION_LENGTH : HW_BREAKPOINT_LEN_4;
	return text ? error_context(parse_u64(text, &attr->bp_len), "its length") : NULL;
}

struct error *breakpoint_parse(const char *text, const char *group_modifiers,
			       struct event_spec *event)
{
	size_t head = breakpoint_head_length(text);
	AUTO_FREE char *range = string_copy_n(text, head);
	AUTO_FREE char *tail = string_copy(text + head);
	AUTO_FREE char *modifiers = NULL;
	char *rest = tail;

	event->attr.type = PERF_TYPE_BREAKPOINT;
	TRY(parse_access(&rest, &event->attr.bp_type));
	TRY(parse_range(range + strlen(BREAKPOINT_PREFIX), &event->attr));
	if (*rest == '/') {
		const char *terms = ++rest;

		strsep(&rest, "/");
		if (!rest)
			return error_new("its closing / is missing");
		TRY(pmu_apply_terms(NULL, terms, event));
	}
	modifiers = string_format("%s%s", rest + (*rest == ':'), group_modifiers);
	return modifiers_apply(modifiers, event);
}
