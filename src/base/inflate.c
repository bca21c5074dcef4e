#include "base/inflate.h"

#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/bounds.h"

const char pd_inflate_no_memory[] = "out of memory for the decompressed data";

static const char *fill(enum pd_compression method, struct pd_bytes packed, uint8_t *plain,
			size_t size)
{
	if (method == PD_ZSTD) {
		const size_t result = ZSTD_decompress(plain, size, packed.data, packed.size);
		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			return pd_inflate_no_memory;
		if (result == size)
			return NULL;
	} else {
		uLongf filled = size;
		const int status = uncompress(plain, &filled, packed.data, packed.size);
		if (status == Z_MEM_ERROR)
			return pd_inflate_no_memory;
		if (status == Z_OK && filled == size)
			return NULL;
	}
	return "the compressed data is damaged, or is not of the stated size";
}

const char *pd_inflate(enum pd_compression method, struct pd_bytes packed, uint64_t size,
		       uint8_t **ret)
{
	if (size > PD_MAX_INFLATED_BYTES ||
	    (size > PD_FREE_INFLATED_BYTES && size / PD_MAX_INFLATION > packed.size))
		return "the decompressed size is past the limit (256 times the compressed size, and 16 GiB); if it is genuine, decompress the file first";
	PD_FREE uint8_t *plain = malloc(PD_MAX(size, 1));
	const char *why = plain ? fill(method, packed, plain, size) : pd_inflate_no_memory;
	if (!why)
		*ret = PD_TAKE(plain);
	return why;
}
