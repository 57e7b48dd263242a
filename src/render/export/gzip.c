#include "gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#define CHUNK_SIZE (64 * KIB)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

void gzip_write(struct output *out, const struct output *plain)
{
	z_stream stream = { .next_in = (const u8 *)plain->data };
	size_t left = plain->len;
	int status;

	/* With these arguments, only an allocation can fail. */
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		memory_exhausted(sizeof(stream));
	do {
		if (!stream.avail_in) {
			stream.avail_in = (uInt)MIN(left, CHUNK_SIZE);
			left -= stream.avail_in;
		}
		stream.next_out = (u8 *)output_reserve(out, CHUNK_SIZE);
		stream.avail_out = CHUNK_SIZE;
		status = deflate(&stream, left ? Z_NO_FLUSH : Z_FINISH);
		out->len += CHUNK_SIZE - stream.avail_out;
	} while (status == Z_OK);
	deflateEnd(&stream);
}
