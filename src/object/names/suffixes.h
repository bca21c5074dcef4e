/*
 * Which source function is this symbol? This file is the only one that knows the suffixes.
 *
 * Compilers and post-link optimisers name what they derive from a function f by appending to "f":
 *
 *   f.__uniq.N    a static function, made unique by a hash of its source file's path
 *   f.llvm.N      a static function that ThinLTO promoted to a global one
 *   f.cfi         the body of a function whose own name went to a jump table (-fsanitize=cfi)
 *   f.part.N      a clone, as are f.specialized.N and f.memprof.N
 *   f.resume      a part of a coroutine, as are f.destroy and f.cleanup
 *   f.cold[.N]    a fragment, as are f.warm, f.eh and f.__part.N: blocks that were moved out of f
 *
 * Suffixes pile up, and each use needs a different number of them removed. For the symbol
 * f.__uniq.1.memprof.2.llvm.3.cold:
 *
 *   pd_fragment_parent    f.__uniq.1.memprof.2.llvm.3   the symbol that the fragment belongs to
 *   pd_unpromoted_name    f.__uniq.1.memprof.2          its name in a memory profile
 *   pd_source_name        f.__uniq.1                    its name in probes and sample profiles
 *   pd_put_stable_name    f.memprof.2.cold              what a person reads
 *   pd_without_suffixes   f
 */
#pragma once
#include "base/sink.h"

/** For a fragment, the name of the symbol that it was split from. For any other name, empty. */
struct pd_bytes pd_fragment_parent(struct pd_bytes name);

/**
 * The name that a sample profile uses for a function. It is the symbol's name without the suffixes
 * of ThinLTO, CFI, clones and coroutines. A fragment keeps its name, so that a jump to it is not
 * taken for a call.
 */
struct pd_bytes pd_profiled_name(struct pd_bytes name);

/** Like pd_profiled_name, but a fragment gives the name of the function that it was split from. */
struct pd_bytes pd_source_name(struct pd_bytes name);

/** The name up to ThinLTO's ".llvm.N". Clones stay distinct, as a memory profile needs. */
struct pd_bytes pd_unpromoted_name(struct pd_bytes name);

/** Appends the name without ".__uniq.N" and ".llvm.N", whose numbers differ between builds. */
void pd_put_stable_name(struct pd_bytes name, struct pd_sink *memory);

/** The name up to its first suffix of any kind, known or not. */
struct pd_bytes pd_without_suffixes(struct pd_bytes name);

static inline bool pd_has_suffix(struct pd_bytes name)
{
	return pd_without_suffixes(name).size < name.size;
}

/** Removes the last dot and what follows it, known suffix or not. False if there is no dot. */
bool pd_drop_suffix(struct pd_bytes *name);

/**
 * Whether the name is that of a part which resumes or destroys a coroutine. Entering such a part is
 * no call of the source function.
 */
bool pd_is_coroutine_part(struct pd_bytes name);

/** The name up to ".__uniq.N", which stays the same when the source file moves. */
struct pd_bytes pd_unique_stem(struct pd_bytes name);

/** The ".__uniq.N" of a name, without any later suffix. Empty if there is none. */
struct pd_bytes pd_unique_suffix(struct pd_bytes name);
