/* A function's GUID: the first 8 bytes of the MD5 of its linkage name, read as little-endian. */
#pragma once
#include "base/bytes.h"

uint64_t pd_guid(struct pd_bytes name);

/** pd_guid of each name, several at a time in vector registers. */
void pd_guid_many(const struct pd_bytes *names, size_t count, uint64_t *ret);
