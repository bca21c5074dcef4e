/*
 * Joins the profiles of several binaries into one.
 *
 * A function may be in several of them. Copies of one function, as of a template or of a static
 * library, are summed. But two functions can also share just their name, as the main of two
 * programs do. Their checksums tell them apart or, without probes, their first lines. A profile has
 * room for one record of a name, so it gets the hotter, and the compiler passes that over where it
 * does not fit. Copies that were inlined in a flat profile keep their own checksums.
 */
#pragma once
#include "pgo/generate/crossings.h"

/**
 * Adds all the parts to paths->profile, and warns of the functions that it leaves out. With
 * `by_name_alone`, as for folded stacks, it leaves out none. It may empty a part.
 */
PD_MUST_USE struct pd_error *pd_merge_parts(struct pd_profile_parts *parts, bool by_name_alone,
					    struct pd_paths *paths);
