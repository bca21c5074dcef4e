/* Whether a binary has stats that a check can test. */
#pragma once
#include "binary/binary.h"

/**
 * Whether there is a .llvm_stats with more than labels. Any file can be labelled, so a label says
 * nothing of how it was built. A damaged section counts, so that its reader reports the damage.
 */
bool pd_binary_has_counters(struct pd_binary *binary);
