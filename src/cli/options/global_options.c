#include "global_options.h"

#define FIELD(name) offsetof(struct global_arguments, name)

static struct error *count(void *field, const char *value UNUSED)
{
	++*(u32 *)field;
	return NULL;
}

static struct error *clear(void *field, const char *value UNUSED)
{
	*(bool *)field = false;
	return NULL;
}

static const struct option_spec options[] = {
	{ 'v', "version", OPTION_CALL_FLAG, NULL,
	  "show the version, or if given twice the features too, and exit", FIELD(versions),
	  count },
	{ 0, "no-pager", OPTION_FLAG, NULL, "do not page long output", FIELD(no_pager) },
	{ 'p', "paginate", OPTION_CALL_FLAG, NULL,
	  "page long output on a terminal, which is the default", FIELD(no_pager), clear },
	{ 0, "list-cmds", OPTION_FLAG, NULL,
	  "print the names of the commands on one line, and exit", FIELD(lists_commands) },
	{ 0, "list-opts", OPTION_FLAG, NULL, "likewise the names of these options",
	  FIELD(lists_options) },
	{ 0 },
};

#define NO_FILES "sprof is one program, with no scripts or pages beside it", "leave it out"
#define NO_LOG                        \
	"sprof has no debugging log", \
		"`sprof doctor` checks the machine, and record and stat have -v"

static const struct option_refusal refusals[] = {
	{ 0, "exec-path", NO_FILES },
	{ 0, "html-path", NO_FILES },
	{ 0, "debug", NO_LOG },
	{ 0, "debug-file", NO_LOG },
	{ 0, "buildid-dir", "sprof keeps no cache of binaries, as a recording holds its symbols",
	  "leave it out, or give a reading command a folder of binaries with --symfs" },
	{ 0, "debugfs-dir", "sprof looks for tracefs only below /sys/kernel",
	  "mount it there: mount -t tracefs nodev /sys/kernel/tracing" },
	{ 0 },
};

const struct option_group global_groups[] = { { NULL, options }, { 0 } };
const struct option_refusal *const global_refusals[] = { refusals, NULL };
