/* Which function a counted branch calls. */
#pragma once
#include "pgo/samples/samples.h"

/** All zero if the branch is no call, or its callee is not known. */
struct pd_branch_callee {
	const struct pd_symbol *symbol; /* the function of this binary that it names, or NULL */
	struct pd_bytes name;		/* that of its symbol, here or in another binary */
	bool is_entered;		/* `symbol` is known to have run, and was not interposed */
};

/**
 * Whether a call can be said to enter this symbol. A fragment, a part of a coroutine and a stub are
 * never callees.
 */
bool pd_can_be_callee(const struct pd_symbol *symbol);

/**
 * Finds the callee of a branch. A function of the C or C++ runtime is not named: the compiler picks
 * its name only after it has read the profile, as puts for printf, and would take the call for a
 * stale one.
 */
struct pd_branch_callee pd_callee_of_branch(const struct pd_samples *samples,
					    const struct pd_count *branch);
