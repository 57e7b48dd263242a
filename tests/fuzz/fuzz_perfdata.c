/* perf.data files and streams: header, features, compression, records, ordering and tasks. */
#include <sprof/perfdata/reader.h>

#include "load_bytes.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (perfdata_identify(data, size) != PERFDATA_NONE)
		load_bytes(data, size);
	return 0;
}
