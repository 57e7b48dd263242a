#include <sprof/event/probe.h>

#include <sprof/base/parse.h>

#include <errno.h>

/* The bits of config, as the format folders of the uprobe and kprobe PMUs give them. */
#define CONFIG_RETURN 1ULL
#define CONFIG_SEMAPHORE_SHIFT 32
/* The kernel's own ENOTSUPP, which it lets out for an instruction that it cannot step over. */
#define KERNEL_ENOTSUPP 524

static const char *const kind_names[] = {
	[PROBE_USER] = "uprobe",   [PROBE_USER_RETURN] = "uretprobe",	[PROBE_MARKER] = "usdt",
	[PROBE_KERNEL] = "kprobe", [PROBE_KERNEL_RETURN] = "kretprobe",
};

const char *probe_kind_name(enum probe_kind kind)
{
	return kind_names[kind];
}

enum probe_kind probe_kind_of(const char *text)
{
	for (enum probe_kind kind = PROBE_USER; kind < ARRAY_SIZE(kind_names); kind++)
		if (string_starts_with(text, kind_names[kind]) &&
		    text[strlen(kind_names[kind])] == ':')
			return kind;
	return PROBE_NONE;
}

size_t probe_text_length(const char *text)
{
	size_t length = 0, depth = 0;

	for (; text[length] && (text[length] != ',' || depth); length++) {
		if (text[length] == '<' || text[length] == '(')
			depth++;
		else if ((text[length] == '>' || text[length] == ')') && depth)
			depth--;
	}
	/* A bracket that never closes is that of an operator. */
	return depth ? strcspn(text, ",") : length;
}

void probe_add_site(struct probe *probe, const char *place, u64 offset, u64 semaphore)
{
	vec_for_each(site, &probe->sites)
		if (site->offset == offset && strcmp(site->place, place) == 0)
			return;
	vec_push(&probe->sites, (struct probe_site){ string_copy(place), offset, semaphore });
}

void probe_destroy(struct probe *probe)
{
	if (!probe)
		return;
	vec_for_each(site, &probe->sites)
		free(site->place);
	vec_deinit(&probe->sites);
	free(probe);
}

struct perf_event_attr probe_attributes(const struct probe *probe, struct perf_event_attr attr)
{
	if (probe && probe->is_hooked) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
	} else if (probe && probe->tracepoint) {
		attr.type = PERF_TYPE_TRACEPOINT;
		attr.config = probe->tracepoint;
	} else if (probe) {
		const struct probe_site *site = probe->sites.data;

		attr.config = (probe_kind_is_return(probe->kind) ? CONFIG_RETURN : 0) |
			      site->semaphore << CONFIG_SEMAPHORE_SHIFT;
		attr.config1 = (uintptr_t)site->place;
		attr.config2 = site->offset;
	}
	return attr;
}

struct error *probe_explain_refusal(const struct probe *probe, int errnum)
{
	if (errnum == EACCES || errnum == EPERM)
		return error_remedy(
			error_errno(errnum, "the kernel forbids the probe"),
			"run as root with CAP_SYS_ADMIN, on a kernel that is not in lockdown");
	if (errnum == KERNEL_ENOTSUPP || errnum == EOPNOTSUPP || errnum == EILSEQ)
		return error_new("the kernel cannot put a probe on that instruction");
	if (probe_kind_is_kernel(probe->kind))
		return error_remedy(error_errno(errnum,
						"the kernel refuses to probe that function"),
				    "it keeps probes out of the code that runs them; try a caller");
	return error_remedy(error_errno(errnum, "the kernel refuses the probe"),
			    "the file must be on a filesystem that keeps it in the page cache");
}
