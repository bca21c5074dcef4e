/*
 * A build folder has each module up to three times: in its object, in an archive, and in the linked
 * file. A total must count it once. Modules have no names, but archiving and linking copy clang's
 * counters unchanged, so modules with equal counters are taken for copies.
 *
 * Different modules may have equal counters too, and a module that is linked into two programs is
 * in both. So each set of counters counts as often as the form that has it most often:
 *
 *     objects A B B C    archive A B    linked A A B    total A A B B C
 */
#pragma once
#include "stats/stats.h"

enum pd_module_form {
	PD_IN_OBJECT,
	PD_IN_ARCHIVE,
	PD_IN_LINKED_FILE,
	PD_MODULE_FORMS,
};

/** The modules that a total has met. Zero-initialised is empty. */
struct pd_module_copies {
	/* private */
	PD_VEC(struct pd_form_counts) counts;
	struct pd_u64map by_counters;
};

/** Adds a file's stats to `total`, without clang's counters of the modules that are copies. */
PD_MUST_USE struct pd_error *pd_add_without_copies(struct pd_stat_sums *total,
						   struct pd_module_copies *copies,
						   const struct pd_stats *stats,
						   enum pd_module_form form);
void pd_module_copies_deinit(struct pd_module_copies *copies);
