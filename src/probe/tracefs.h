/* The files of tracefs that define probes. */
#pragma once

#include <sprof/event/probe.h>

/* Opens the root of tracefs, which need not be mounted. The caller closes *@root. */
MUST_CHECK struct error *tracefs_open(int *root);
/* The text of a file, for the caller to free; NULL if it cannot be read. */
char *tracefs_read(int root, const char *path);

/* Defines @probe as the tracepoint @group:@name, and sets its id. */
MUST_CHECK struct error *tracefs_define(int root, const char *group, const char *name,
					struct probe *probe);
/* Removes the probes of each group that @is_doomed accepts. False if one is still in use. */
bool tracefs_remove(int root, bool (*is_doomed)(const char *group, const void *context),
		    const void *context);
