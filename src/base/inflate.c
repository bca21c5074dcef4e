#include "base/inflate.h"

#include <zlib.h>
#include <zstd.h>

#include "base/bounds.h"

static bool fill(enum pd_compression method, struct pd_bytes packed, uint8_t *plain, size_t size)
{
	if (method == PD_ZSTD)
		return ZSTD_decompress(plain, size, packed.data, packed.size) == size;
	uLongf filled = size;
	return uncompress(plain, &filled, packed.data, packed.size) == Z_OK && filled == size;
}

const char *pd_inflate(enum pd_compression method, struct pd_bytes packed, uint64_t size,
		       uint8_t **ret)
{
	if (size > PD_MAX_INFLATED_BYTES ||
	    (size > PD_FREE_INFLATED_BYTES && size / PD_MAX_INFLATION > packed.size))
		return "the decompressed size is past the limit (256 times the compressed size, and 16 GiB); if it is genuine, decompress the file first";
	PD_FREE uint8_t *plain = malloc(PD_MAX(size, 1));
	if (!plain)
		return "out of memory for the decompressed data";
	if (!fill(method, packed, plain, size))
		return "the compressed data is damaged, or is not of the stated size";
	*ret = PD_TAKE(plain);
	return NULL;
}
