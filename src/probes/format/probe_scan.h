/* One pass over .pseudo_probe that validates it and measures each top-level record. */
#pragma once
#include "base/vec.h"
#include "probes/format/probe.h"

/** What a top-level record's first address is counted from. */
enum pd_anchor {
	PD_ANCHOR_IMPLIED,  /* its function's start, or the previous record's last address */
	PD_ANCHOR_SENTINEL, /* the start of the symbol that its sentinel names */
	PD_ANCHOR_ABSOLUTE, /* it is an absolute address */
};

/** What the scan learns of a top-level record. Its addresses are as if its base were 0. */
struct pd_record {
	uint64_t offset; /* in its section */
	uint64_t guid;
	uint64_t key;	   /* the GUID of its symbol: the sentinel's, else its own */
	int64_t low, high; /* the lowest and the highest address of a probe */
	uint64_t last;	   /* the address of the last probe, from which a chained record goes on */
	uint32_t size;	   /* in bytes */
	uint32_t probes;   /* with those of inlined functions; without the sentinel */
	uint32_t nodes;	   /* itself and the inlined records */
	uint32_t direct_calls, indirect_calls;
	uint16_t depth; /* of the deepest inlining */
	uint8_t anchor; /* enum pd_anchor */
	/*
	 * Some probe has an absolute address. Unless that is the first, low and high mix offsets
	 * with addresses and are of no use.
	 */
	bool has_absolute;
};

/** Whether it has a call probe or an inlined record. Only code compiled with -g has either. */
static inline bool pd_record_has_calls(const struct pd_record *record)
{
	return record->direct_calls || record->indirect_calls || record->nodes > 1;
}

struct pd_records {
	struct pd_record *items;
	size_t count, capacity;
};

/** Measures the record at the cursor. Returns how far it read, on failure too. */
size_t pd_scan_record(struct pd_cursor *shared, enum pd_dialect dialect, struct pd_record *ret);

/** Appends the section's records. The result, an error too, is the same for any `jobs`. */
PD_MUST_USE struct pd_error *pd_scan_records(const struct pd_section *section,
					     enum pd_dialect dialect, uint32_t jobs,
					     struct pd_records *records);

/** The same with a given `chunk_size` above 0, so that tests can use threads on a small section. */
PD_MUST_USE struct pd_error *pd_scan_records_in_chunks(const struct pd_section *section,
						       enum pd_dialect dialect, uint32_t jobs,
						       size_t chunk_size,
						       struct pd_records *records);
