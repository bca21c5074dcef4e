/*
 * The orders in which LLVM writes and walks a profile, so that equal profiles give equal bytes and
 * equal decisions. Names in brackets are of the code in LLVM that sets the order. Functions that
 * return bool return false when memory runs out.
 */
#pragma once
#include "pgo/profile/profile.h"

/** Indices of frames or of names. */
struct pd_frame_list {
	uint32_t *items;
	size_t count, capacity;
};

/**
 * Compares two names by their text or, where only GUIDs are known, by those (FunctionId::compare).
 */
int pd_profile_compare_names(const struct pd_profile *profile, uint32_t a, uint32_t b);

/** Fills an empty list with all names, ascending. */
PD_MUST_USE bool pd_profile_sorted_names(const struct pd_profile *profile,
					 struct pd_frame_list *ret);

/** Zero-initialised is empty. */
struct pd_profile_order {
	struct pd_frame_list by_path;  /* the records: a context, then those that extend it */
	struct pd_frame_list by_total; /* the same, the highest first */
	struct pd_frame_list names;    /* all of them, ascending */
};

/**
 * Puts the lists in the order of a file: sites by location, children and vtables by name, and
 * targets by falling count. No index changes.
 */
PD_MUST_USE bool pd_profile_sort(struct pd_profile *profile, struct pd_profile_order *ret);
void pd_profile_order_deinit(struct pd_profile_order *order);

/** What LLVM's context tries sort a frame's children by (FunctionSamples::getCallSiteHash). */
uint64_t pd_profile_call_hash(const struct pd_profile *profile, uint32_t frame);

/** Appends the frame's children, or the roots if it is PD_NONE, by their call hash. */
PD_MUST_USE bool pd_profile_children(const struct pd_profile *profile, uint32_t frame,
				     struct pd_frame_list *list);

/** Fills an empty list with every frame that can be reached, each after its children. */
PD_MUST_USE bool pd_profile_callees_first(const struct pd_profile *profile,
					  struct pd_frame_list *ret);
