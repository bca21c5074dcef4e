/* Finds the parts of a name in Rust's v0 mangling that change with the hashes of its crates. */
#pragma once
#include "base/bytes.h"

/** How many pieces of the grammar may be waiting at once. Each level of a type adds up to three. */
#define PD_V0_MAX_PENDING 1024

/** A crate's hash, or the offset of an earlier byte that the name refers back to. */
struct pd_v0_part {
	size_t start, size; /* the base-62 number with its final "_" */
	uint64_t value;
	bool is_hash;
};

struct pd_v0_reader {
	struct pd_bytes text; /* what follows "_R"; all offsets count from its start */

	/* private */
	size_t at, count;
	uint8_t pending[PD_V0_MAX_PENDING];
};

/** A name that does not start with "_R" gives a reader without parts. */
void pd_v0_reader_init(struct pd_v0_reader *reader, struct pd_bytes name);

/** False at the end of the name, and where it leaves the grammar or is nested too deeply. */
bool pd_v0_next_part(struct pd_v0_reader *reader, struct pd_v0_part *ret);
