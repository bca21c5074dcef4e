/* One pass over .pseudo_probe that validates it and measures each top-level record. */
#pragma once
#include "base/vec.h"
#include "probes/format/probe.h"

/** What a top-level record's first address is counted from. */
enum pd_anchor {
	PD_ANCHOR_IMPLIED,  /* its function's start, or the previous record's last address */
	PD_ANCHOR_SENTINEL, /* the start of the symbol that its sentinel names */
	PD_ANCHOR_ABSOLUTE, /* nothing */
};

/** A top-level record. Its addresses are given as if it were counted from 0. */
struct pd_record {
	uint64_t offset; /* in its section */
	uint64_t guid;
	uint64_t key; /* the GUID of its symbol: the sentinel's, else its own */
	int64_t low, high;
	uint64_t last;
	uint32_t size;
	uint32_t probes; /* with those of inlined functions; without the sentinel */
	uint32_t nodes;	 /* itself and the inlined records */
	uint32_t direct_calls, indirect_calls;
	uint16_t depth;
	uint8_t anchor;
	bool has_absolute; /* low and high then mean little, unless the anchor is absolute */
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

/** The same for any `chunk_size` above 0, with which a small section reaches the threaded path. */
PD_MUST_USE struct pd_error *pd_scan_records_in_chunks(const struct pd_section *section,
						       enum pd_dialect dialect, uint32_t jobs,
						       size_t chunk_size,
						       struct pd_records *records);
