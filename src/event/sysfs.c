#include "sysfs.h"

#include <sprof/base/file.h>

#include <errno.h>
#include <fnmatch.h>

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

int sysfs_list(const char *folder, const char *glob, name_vec *names)
{
	AUTO(closedir) DIR *dir = opendir(folder);

	if (!dir)
		return errno;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (entry->d_name[0] != '.' && fnmatch(glob, entry->d_name, 0) == 0)
			vec_push(names, string_copy(entry->d_name));
	vec_sort(names, compare_names);
	return 0;
}

void name_vec_deinit(name_vec *names)
{
	vec_for_each(name, names)
		free(*name);
	vec_deinit(names);
}
