/*
 * One side of a diff: a summary of each function in a build's probe sections. It takes one pass,
 * and needs no addresses, so it stores no probes and reads no symbols.
 */
#pragma once
#include "binary/binary.h"

struct pd_function_summary {
	uint64_t guid;
	struct pd_bytes name; /* empty without a descriptor */
	/*
	 * Static functions of one name share a GUID, so a GUID can have several checksums. This is
	 * the lowest, and `checksums` is a hash of them all.
	 */
	uint64_t checksum;
	uint64_t checksums;
	uint64_t probes; /* in its top-level records, inlined ones too */
	uint64_t inlinees;
	uint64_t shape;	       /* a hash of which function is inlined where */
	uint32_t first_record; /* or PD_NONE */
	bool is_described;     /* it has a descriptor */
	/*
	 * These show how the compiler numbers probes. The first says that the function has a call
	 * and several blocks, the second that a call has a lower index than a block.
	 */
	bool has_calls_and_blocks;
	bool has_call_before_block;
};

/** Where a top-level record is, as an item in its function's linked list. */
struct pd_record_link {
	size_t offset;
	uint32_t section;
	uint32_t next; /* of the same function, or PD_NONE */
};

/** Zero-initialised is empty. It borrows from the binary. */
struct pd_inventory {
	PD_VEC(struct pd_function_summary) functions;
	uint64_t probes;

	/* private */
	const struct pd_descriptors *names;
	PD_VEC(struct pd_section) probe_sections;
	PD_VEC(struct pd_record_link) records;
	struct pd_u64map by_guid;
	enum pd_dialect dialect;
};

/** Finds the sections of a binary. It returns PD_ERROR_ABSENT if there are no descriptors. */
PD_MUST_USE struct pd_error *pd_inventory_open(struct pd_inventory *inventory,
					       struct pd_binary *binary);
/** Reads those sections. It does not touch the binary, so a worker thread may call it. */
PD_MUST_USE struct pd_error *pd_inventory_take(struct pd_inventory *inventory);
void pd_inventory_deinit(struct pd_inventory *inventory);

static inline const struct pd_function_summary *
pd_inventory_find(const struct pd_inventory *inventory, uint64_t guid)
{
	const uint32_t index = pd_u64map_get(&inventory->by_guid, guid);
	return index == PD_NONE ? NULL : &inventory->functions.items[index];
}

/** Calls `visit` for each inlined copy in the function, at any depth. */
void pd_inventory_each_inlinee(const struct pd_inventory *inventory,
			       const struct pd_function_summary *function,
			       void (*visit)(void *context, uint64_t guid), void *context);
