/* Merged files. The input is the content of the frame, so that no checksum stands in the way. */
#include "load_bytes.h"

#include <sprof/perfdata/reader.h>

#include <zstd.h>

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const size_t room = ZSTD_compressBound(size);
	AUTO_VEC byte_vec file = { 0 };
	size_t packed;

	vec_append(&file, MERGED_MAGIC, strlen(MERGED_MAGIC));
	bytes_put_u64(&file, 1);
	packed = ZSTD_compress(vec_extend(&file, room), room, data, size, 1);
	load_bytes(file.data, file.len - room + packed);
	return 0;
}
