/* Decompression to a size that the input states, and so cannot be trusted. */
#pragma once
#include "base/bytes.h"

enum pd_compression {
	PD_ZLIB,
	PD_ZSTD
};

/** What pd_inflate returns when the data is not to blame. */
extern const char pd_inflate_no_memory[];

/**
 * Fills *ret, to be freed, with exactly `size` bytes and returns NULL, or returns static text
 * that says why not: the size is past the limit, or the data does not match it.
 */
PD_MUST_USE const char *pd_inflate(enum pd_compression method, struct pd_bytes packed,
				   uint64_t size, uint8_t **ret);
