/*
 * What placement concluded about a record. `place/` decides it once; listings, look-ups, edits,
 * profiles and --verify only read it.
 */
#pragma once

enum pd_placement {
	PD_EXACT,
	PD_GUESS,
	PD_UNRESOLVED,
	PD_DELETED
};

/** Why a record is not placed exactly. The rules are in probedump-formats(5). */
enum pd_reason {
	PD_NO_REASON,
	/* unresolved */
	PD_NO_SYMBOL,
	PD_OVERRIDDEN,
	PD_AMBIGUOUS,
	PD_TOO_LARGE,
	PD_DISCARDED,
	PD_NOT_CODE,
	/* guessed */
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

/** A stable name: "no-symbol". */
const char *pd_reason_name(enum pd_reason reason);
/** The likely cause and the remedy, to follow "N records: ". */
const char *pd_reason_advice(enum pd_reason reason);
const char *pd_placement_name(enum pd_placement placement);
