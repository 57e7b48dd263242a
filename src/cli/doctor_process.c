/* sprof doctor -p: the language runtimes of one process. */
#include "doctor_checks.h"

#include <sprof/base/procfs.h>
#include <sprof/collect/target.h>
#include <sprof/record/bpf_walker.h>

struct examination {
	doctor_reporter report;
	void *context;
	struct notes reported; /* a file's code may be mapped in several parts */
};

static struct error *check_walk(const struct runtime_finding *finding, char **shown)
{
	AUTO(error_destroy) struct error *error = NULL;
	struct bpf_walker *walker = NULL;

	if (finding->refusal)
		return error_copy(finding->refusal);
	error = bpf_walker_create(&(struct bpf_walker_options){ .runtimes = true }, &walker);
	if (HAVE_BPF && !error)
		bpf_walker_destroy(walker);
	if (error && finding->needs_stopped_thread)
		return error_remedy(
			error_new("native stacks only: %s", error->message),
			"record as root, or with --pause, which stops each thread briefly to read it");
	*shown = string_format("record -g shows %s, walked %s", finding->shows,
			       error ? "from copies of the stack" : "in BPF");
	return NULL;
}

static void report_runtime(void *context, const struct runtime_finding *finding)
{
	struct examination *examination = context;
	size_t known = examination->reported.list.len;
	AUTO(error_destroy) struct error *error = NULL;
	AUTO_FREE char *shown = NULL;

	notes_add(&examination->reported, error_new("%s", finding->title));
	if (examination->reported.list.len == known)
		return;
	error = check_walk(finding, &shown);
	examination->report(examination->context, "runtime", finding->title, NULL);
	examination->report(examination->context, "its frames", shown, error);
}

static void examine_mapping(void *context, struct mmap_record *map)
{
	mapping_identify(map, 0, NULL);
	runtime_examine(map, report_runtime, context);
}

void doctor_check_process(u32 pid, doctor_reporter report, void *context)
{
	struct examination examination = { report, context };
	AUTO(error_destroy) struct error *error = NULL;
	AUTO_VEC u32_vec tids = { 0 };
	bool is_read = false;

	procfs_list_threads(pid, &tids);
	for (size_t i = 0; i < tids.len && !is_read; i++)
		is_read = thread_for_each_code_mapping(pid, tids.data[i], examine_mapping,
						       &examination);
	if (!is_read)
		error = error_remedy(error_new("process %u has no mappings that this user can read",
					       pid),
				     "run as root, or as the user of the process");
	if (!examination.reported.list.len)
		report(context, "runtime", "none that sprof knows; record -g shows native stacks",
		       error);
	notes_deinit(&examination.reported);
}
