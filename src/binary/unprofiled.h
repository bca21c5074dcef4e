/* The functions that the compiler found no profile for, as far as the binary alone can tell. */
#pragma once
#include "binary/binary.h"

/**
 * Counts the functions that have code, less those that .llvm_stats counts as profiled; 0 if that
 * cannot be known. No stat holds the samples of a renamed function, so this is its only trace.
 */
PD_MUST_USE struct pd_error *pd_count_unprofiled(struct pd_binary *binary, uint64_t *ret);
