/* The lines of /proc that hold names which a profiled process chooses. */
#include "collect/synthesize/synthesize.h"

#include <sprof/base/procfs.h>

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void check(bool holds)
{
	if (!holds)
		abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_FREE char *text = string_copy_n((const char *)data, size);
	AUTO_VEC byte_vec encoded = { 0 };
	struct mmap_record map, decoded;
	struct task_status status;
	struct record record;

	if (procfs_parse_status(text, &status))
		check(strstr(text, status.comm));
	if (!synthesize_parse_mapping(text, &map))
		return 0;
	record_encode_mmap(&encoded, &(struct perf_event_attr){ 0 }, &(struct record_origin){ 0 },
			   &map);
	record = record_view(encoded.data, encoded.len);
	check(record_decode_mmap(&record, &decoded));
	check(decoded.start == map.start && strcmp(decoded.path, map.path) == 0);
	return 0;
}
