/* Profiles in text: gzip, encodings, detection, and the parser of each format. */
#include "load_bytes.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	load_bytes(data, size);
	return 0;
}
