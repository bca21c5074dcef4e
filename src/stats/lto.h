/* Modules of .llvm_stats that look counted twice, by the compiler and again by the LTO link. */
#pragma once
#include "stats/stats.h"

/** Warns if the stats look counted twice. */
void pd_warn_double_count(const struct pd_stats *stats, const char *path,
			  const struct pd_reporter *reporter);
