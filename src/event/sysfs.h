/* Reading the folders of sysfs and tracefs. */
#pragma once

#include <sprof/base/error.h>

typedef VEC(char *) name_vec;

static inline const char *sysfs_root(const char *replacement)
{
	return replacement ? replacement : "/sys";
}

/* Adds the entries of @folder that match @glob, sorted. Returns 0 or an errno. */
int sysfs_list(const char *folder, const char *glob, name_vec *names);
void name_vec_deinit(name_vec *names);
