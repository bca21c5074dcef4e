/* The functions of other binaries that the calls of this one were seen to reach. */
#pragma once
#include "pgo/samples/binaries.h"

/**
 * Like pd_binaries_locate, but `function` is NULL unless it could be named as a callee. For that,
 * it must be a whole function, in another binary that has probes or is not stripped. The system's
 * libraries are stripped, and their inner names mean nothing to a compiler.
 */
PD_MUST_USE struct pd_error *pd_locate_other_function(const struct pd_samples *samples,
						      struct pd_file_place place,
						      struct pd_located *ret);

/**
 * The name of the function that a branch to a place in another binary calls, or empty. The place
 * may also be a stub in any binary's PLT. `linkage` starts zeroed, and keeps what was loaded for
 * that.
 */
PD_MUST_USE struct pd_error *pd_name_other_callee(struct pd_samples *samples,
						  struct pd_file_place place,
						  struct pd_linkage *linkage, struct pd_bytes *ret);
