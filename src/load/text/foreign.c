#include <sprof/base/parse.h>

#include "foreign.h"

#define RUN_COLLAPSED "run async-profiler with -o collapsed"
#define FETCH_BINARY \
	"fetch it without ?debug=1, or convert it: go tool pprof -proto PROGRAM FILE > FILE.pb.gz"
#define PRINT_MAPS "count the stacks in a map: @[kstack, ustack, comm] = count()"

struct foreign_form {
	const char *start;
	const char *what;
	const char *remedy;
};

static const struct foreign_form by_line[] = {
	{ "--- Execution profile ---",
	  "async-profiler's summary (-o flat or traces), which may list only the heaviest stacks",
	  RUN_COLLAPSED },
	{ "{\"type\": \"", "bpftrace's JSON", "run bpftrace without -f json" },
	{ "heap profile: ", "a pprof profile in its old text form", FETCH_BINARY },
	{ "goroutine profile: ", "a pprof profile in its old text form", FETCH_BINARY },
	{ "--- mutex:", "a pprof profile in its old text form", FETCH_BINARY },
	{ "--- contention:", "a pprof profile in its old text form", FETCH_BINARY },
	{ "<!DOCTYPE html", "a web page, such as a flame graph or a call tree",
	  "give sprof the profile that it was drawn from; " RUN_COLLAPSED },
};

static const struct foreign_form by_head[] = {
	{ "FLR", "a Java Flight Recorder file",
	  "convert it with async-profiler's jfrconv -o collapsed" },
	{ "Attach", "bpftrace's output, but holds no map", PRINT_MAPS },
};

static struct error *refuse(const struct foreign_form *form)
{
	return error_remedy(error_new("it is %s", form->what), "%s", form->remedy);
}

struct error *foreign_by_line(const char *line)
{
	for (size_t i = 0; i < ARRAY_SIZE(by_line); i++)
		if (string_starts_with(line, by_line[i].start))
			return refuse(&by_line[i]);
	return NULL;
}

struct error *foreign_by_head(const u8 *head, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(by_head); i++)
		if (size >= strlen(by_head[i].start) &&
		    memcmp(head, by_head[i].start, strlen(by_head[i].start)) == 0)
			return refuse(&by_head[i]);
	return NULL;
}
