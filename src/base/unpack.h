/* Decompresses a whole file of gzip, xz or zstd, whose size need not be known beforehand. */
#pragma once
#include "base/mapping.h"

/**
 * If the file is compressed, this replaces its mapping by one of its contents, which are kept in
 * memory. `path` is for messages.
 */
PD_MUST_USE struct pd_error *pd_mapping_unpack(const char *path, struct pd_mapping *mapping);
