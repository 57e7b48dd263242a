#include "deadlock.h"

#include <sprof/base/file.h>
#include <sprof/base/parse.h>

#include <ctype.h>
#include <limits.h>
#include <sys/utsname.h>

#define DECIMAL 10

static const struct faulty_series {
	const char *name;
	unsigned long first_mended;
} faulty_series[] = { { "6.1", 36 }, { "6.2", ULONG_MAX }, { "6.3", 10 } };

static const struct faulty_series *find_series(const char *release)
{
	for (size_t i = 0; i < ARRAY_SIZE(faulty_series); i++)
		if (string_starts_with(release, faulty_series[i].name) &&
		    !isdigit((u8)release[strlen(faulty_series[i].name)]))
			return &faulty_series[i];
	return NULL;
}

/* The N of the last word in @text that begins with SERIES.N, or 0. An epoch may precede it. */
static unsigned long find_patch_level(const char *text, const char *series)
{
	unsigned long level = 0;

	for (const char *at = text; at && (at = strstr(at, series)); at++) {
		const char *after = at + strlen(series);

		if ((at == text || at[-1] == ' ' || at[-1] == ':') && after[0] == '.' &&
		    isdigit((u8)after[1]))
			level = strtoul(after + 1, NULL, DECIMAL);
	}
	return level;
}

/*
 * Unlike the kernel's configuration, the names in kallsyms are there for every user. A list
 * that lacks even the function that takes the lock is masked, and proves nothing.
 */
static bool may_have_hardened_usercopy(const char *symbols_path)
{
	AUTO_VEC byte_vec content = { 0 };
	AUTO(error_destroy) struct error *error = file_read(symbols_path, GIB, &content);
	const char *symbols = (const char *)content.data;

	return error || !strstr(symbols, " find_vmap_area\n") ||
	       strstr(symbols, " __check_object_size\n");
}

struct error *deadlock_check(const struct kernel_identity *kernel)
{
	const struct faulty_series *series = find_series(kernel->release);
	unsigned long level;

	if (!series)
		return NULL;
	/* Debian and Ubuntu call every release of a series 6.1.0, or the like. */
	level = find_patch_level(kernel->release, series->name);
	level = level ?: find_patch_level(kernel->signature, series->name);
	level = level ?: find_patch_level(kernel->version, series->name);
	if (level >= series->first_mended || !may_have_hardened_usercopy(kernel->symbols_path))
		return NULL;
	return error_remedy(
		error_new("Linux %s.%lu can deadlock when BPF reads a stack", series->name, level),
		"upgrade the kernel: 6.1.36, 6.3.10 and 6.4 have the fix (commit d319f344561d)\n"
		"--call-graph dwarf and fp are safe on this one");
}

/* uname() gives a false release to a process with the personality UNAME26, and /proc does not. */
struct error *deadlock_check_host(void)
{
	AUTO_FREE char *release = file_read_line("/proc/sys/kernel/osrelease");
	AUTO_FREE char *version = file_read_line("/proc/sys/kernel/version");
	AUTO_FREE char *signature = file_read_line("/proc/version_signature");
	struct utsname system = { 0 };

	uname(&system);
	return deadlock_check(&(struct kernel_identity){ release ?: system.release,
							 version ?: system.version, signature,
							 "/proc/kallsyms" });
}
