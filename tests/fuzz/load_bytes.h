/* Loads a fuzzer's input as a user's file, and checks what readers of a profile rely on. */
#pragma once

#include <sprof/base/escape.h>
#include <sprof/base/file.h>
#include <sprof/load/load.h>

#include <sys/mman.h>

static inline struct error *check_sample(UNUSED void *context, const struct profile *profile,
					 const struct profile_sample *sample)
{
	u32 depth;
	const location_id *locations = profile_stack_locations(profile, sample->key.stack, &depth);

	if (!depth || sample->key.event >= profile->events.len ||
	    sample->key.thread >= profile->threads.len ||
	    (sample->trace && !escape_is_safe(sample->trace, strlen(sample->trace))))
		abort();
	for (u32 i = 0; i < depth; i++)
		if (profile_location_function(profile, locations[i]) >= profile->functions.len)
			abort();
	return NULL;
}

static inline void load_bytes(const u8 *data, size_t size)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	AUTO_CLOSE int fd = memfd_create("input", 0);
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	/* With this root, the paths in an input lead to no file of this machine. */
	struct load_options options = {
		.symfs = "/proc/self/ns",
		.keep_timeline = true,
		.keep_waits = true,
		.keep_command_lines = true,
		.notes = &notes,
		.observe = size % 2 ? NULL : check_sample,
	};

	unsetenv("DEBUGINFOD_URLS");
	if (file_write_all(fd, data, size))
		abort();
	error_destroy(load_profile(&profile, (const char *[]){ path }, 1, &options));
}
