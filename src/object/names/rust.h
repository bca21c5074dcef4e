/*
 * Rust's two manglings. Both put hashes in a name, which change with a crate's version, its flags
 * and the compiler. Here is table::totals::<i64> in each.
 *
 * A legacy name ends in one hash, of the crate and the generic arguments:
 *
 *     _ZN5table6totals17h228910f11c069265E
 *
 * A v0 name has a hash for each crate, after "Cs", and spells out the arguments, here as "x":
 *
 *     _RINvCsbElxzKtPpx_5table6totalsxE
 */
#pragma once
#include "base/sink.h"

/** The size of a legacy name without any suffix such as ".llvm.N"; 0 for any other name. */
size_t pd_legacy_rust_size(struct pd_bytes name);

bool pd_is_rust_name(struct pd_bytes name);

/**
 * Appends what is left of a Rust name without its hashes. It is for comparing, and is no valid
 * name. All instances of a generic function have the same in the legacy mangling, but not in v0.
 */
void pd_put_rust_stem(struct pd_bytes name, struct pd_sink *memory);

/**
 * Whether rustc fails to find the function's own record in a profile. It has LLVM cut each name at
 * its first dot, and the legacy name of a trait's method has ".." for "::". The records of inlined
 * copies are found.
 */
bool pd_is_cut_by_rustc(struct pd_bytes name);
