/* Whether a binary has stats that a check can judge. */
#pragma once
#include "binary/binary.h"

/**
 * Whether there is a .llvm_stats with more than labels. Any file can be labelled, so a label says
 * nothing of how it was built. A damaged section counts, so that its reader reports the damage.
 */
bool pd_binary_has_counters(struct pd_binary *binary);

/** For a check. Gives PD_ERROR_ABSENT if the file has no probes, and its stats are only labels. */
PD_MUST_USE struct pd_error *pd_require_more_than_labels(struct pd_binary *binary);
