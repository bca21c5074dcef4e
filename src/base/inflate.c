#include "base/inflate.h"

#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/bounds.h"

struct pd_error *pd_inflate(const struct pd_section *section, enum pd_compression method,
			    struct pd_bytes packed, uint64_t size, uint8_t **ret)
{
	if (size > PD_MAX_INFLATED_BYTES ||
	    (size > PD_FREE_INFLATED_BYTES && size / PD_MAX_INFLATION > packed.size))
		return pd_section_error(
			section, 0,
			"the decompressed size is past the limit (256 times the compressed size, and 16 GiB); if it is genuine, decompress the file first");
	PD_FREE uint8_t *plain = malloc(PD_MAX(size, 1));
	if (!plain)
		return pd_no_memory();
	bool is_whole;
	if (method == PD_ZSTD) {
		const size_t result = ZSTD_decompress(plain, size, packed.data, packed.size);
		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			return pd_no_memory();
		is_whole = result == size;
	} else {
		uLongf filled = size;
		const int status = uncompress(plain, &filled, packed.data, packed.size);
		if (status == Z_MEM_ERROR)
			return pd_no_memory();
		is_whole = status == Z_OK && filled == size;
	}
	if (!is_whole)
		return pd_section_error(
			section, 0, "the compressed data is damaged, or is not of the stated size");
	*ret = PD_TAKE(plain);
	return NULL;
}
