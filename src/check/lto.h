/* Modules of .llvm_stats that look counted twice, by the compiler and again by the LTO link. */
#pragma once
#include "model/stats.h"

enum pd_double_count {
	PD_COUNTED_ONCE,
	PD_TWICE_BY_THINLTO,  /* at least half of the modules with samples stand beside a twin */
	PD_TWICE_BY_FULL_LTO, /* one module has as many samples as two or more others together */
};

enum pd_double_count pd_find_double_count(const struct pd_stats *stats);
/** Warns if there is one. */
void pd_warn_double_count(const struct pd_stats *stats, const char *path,
			  const struct pd_reporter *reporter);
