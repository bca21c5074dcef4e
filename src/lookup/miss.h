/* Why a look-up found nothing, and what would find something. */
#pragma once

enum pd_miss {
	PD_MISS_BETWEEN_PROBES,
	PD_MISS_NO_CALL,
	PD_MISS_EMPTY_RANGE,
	PD_MISS_NO_FUNCTION,
	PD_MISS_OUTSIDE_CODE,
	PD_MISS_OTHER_MAPPING,
	PD_MISS_OTHER_MODULE,
	PD_MISS_OTHER_BUILD,
	PD_MISS_UNKNOWN_NAME,
	PD_MISS_NO_SYMBOL,
	PD_MISS_NO_PROBES,
	PD_MISS_NO_INDEX,
	PD_MISS_NO_DWARF,
	PD_MISS_UNKNOWN_SOURCE,
	PD_MISS_NO_CODE,
	PD_MISS_LINE_WITHOUT_PROBE,
	PD_MISS_BAD_QUERY,
	PD_MISS_COUNT,
};

/** The name in reports, such as "between-probes". Scripts rely on it. */
const char *pd_miss_name(enum pd_miss miss);
/** The cause and the remedy, to follow "no probe at QUERY: ". */
const char *pd_miss_advice(enum pd_miss miss);
