/* Decompression with zlib or zstd. The input states the size, so that is checked first. */
#pragma once
#include "base/cursor.h"

enum pd_compression {
	PD_ZLIB,
	PD_ZSTD
};

/**
 * Decompresses `packed` into *ret, which the caller frees. Fails, naming `section`, if `size` is
 * past the limit or the data does not have exactly that size.
 */
PD_MUST_USE struct pd_error *pd_inflate(const struct pd_section *section,
					enum pd_compression method, struct pd_bytes packed,
					uint64_t size, uint8_t **ret);
