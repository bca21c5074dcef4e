/*
 * How well a top-level record's address is known, and why. place/ decides this once. Listings,
 * look-ups, edits, profiles and --verify only read it.
 */
#pragma once

enum pd_placement {
	PD_EXACT,
	PD_GUESS,
	PD_UNRESOLVED,
	PD_DELETED /* only of a single probe, whose code was removed after the link */
};

/**
 * Why a record is not placed exactly. probedump-placement(7) explains each. The index stores these
 * numbers, so they cannot change.
 */
enum pd_reason {
	PD_NO_REASON,
	/* The reasons for an unresolved record. */
	PD_NO_SYMBOL,
	PD_OVERRIDDEN,
	PD_AMBIGUOUS,
	PD_TOO_LARGE,
	PD_DISCARDED,
	PD_NOT_CODE,
	/* The reasons for a guess. */
	PD_BY_ORDER,
	PD_BY_SIZE,
	PD_SPLIT,
	PD_RELAXED,
	PD_MIXED_ENCODING,
	PD_REASON_COUNT,
};

static inline enum pd_placement pd_reason_placement(enum pd_reason reason)
{
	return reason == PD_NO_REASON ? PD_EXACT : reason >= PD_BY_ORDER ? PD_GUESS : PD_UNRESOLVED;
}

/** The name in reports, such as "no-symbol". Scripts rely on it. */
const char *pd_reason_name(enum pd_reason reason);
/** The likely cause and the remedy, to follow "N records: ". */
const char *pd_reason_advice(enum pd_reason reason);
const char *pd_placement_name(enum pd_placement placement);
