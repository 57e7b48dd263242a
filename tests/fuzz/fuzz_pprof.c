/* pprof profiles: detection, the tables, and the samples. */
#include "load_bytes.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	load_bytes(data, size);
	return 0;
}
