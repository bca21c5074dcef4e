/*
 * The one parser of .pseudo_probe, whose bytes probedump-formats(5) describes. The section is a row
 * of top-level records. Each is a tree of nodes, stored depth first: the function, and the
 * functions inlined into it.
 *
 *   node:   [call site]  GUID  number of probes  number of children  probes...  children...
 *   probe:  index  flags  address, or delta from the probe before  [discriminator]
 *
 * A top-level record may open with a sentinel. That is stored like a probe, but holds the GUID of
 * the symbol that the record's addresses are counted from.
 *
 * Everything that reads the section is a visitor of pd_walk_record, which is inlined into each of
 * them so that a visitor pays only for the fields that it uses.
 */
#pragma once
#include "base/bounds.h"
#include "base/cursor.h"
#include "object/elf/section_names.h"

/** Where a deleted probe is. In a 32-bit file it is stored as 0xffffffff. */
#define PD_DELETED_ADDRESS ((uint64_t)INT64_MAX)

/** The index of the probe in a function's entry block. */
#define PD_ENTRY_INDEX 1

enum pd_probe_type {
	PD_BLOCK,
	PD_INDIRECT_CALL,
	PD_DIRECT_CALL,
	PD_PROBE_TYPES
};

/* A probe's flags byte. */
#define PD_FLAG_TYPE 0x0fu
#define PD_FLAG_RESERVED 0x10u
#define PD_FLAG_SENTINEL 0x20u /* together with PD_FLAG_DELTA: an old "dangling" probe */
#define PD_FLAG_DISCRIMINATOR 0x40u
#define PD_FLAG_DELTA 0x80u
#define PD_FLAG_ATTRIBUTES (PD_FLAG_RESERVED | PD_FLAG_SENTINEL | PD_FLAG_DISCRIMINATOR)

/** LLVM's spelling. */
static inline const char *pd_probe_type_name(enum pd_probe_type type)
{
	return type == PD_BLOCK ? "Block" : type == PD_DIRECT_CALL ? "DirectCall" : "IndirectCall";
}

/** The variants of the encoding that can be read. */
enum pd_dialect {
	PD_DIALECT_LLVM,
	/* BOLT 19 and 22 set PD_FLAG_DISCRIMINATOR and leave the value out. */
	PD_DIALECT_LOST_DISCRIMINATORS,
};

/** The head of a record: a function, or a function inlined into the one above it. */
struct pd_raw_node {
	uint64_t guid;
	uint32_t callsite; /* the index of the parent's call probe; 0 at the top */
	uint32_t probes;   /* with the sentinel, if any */
	uint32_t children;
	uint32_t depth; /* 0 at the top */
};

struct pd_raw_probe {
	uint64_t location; /* a delta in two's complement, an address, or a sentinel's GUID */
	uint32_t index, discriminator;
	uint8_t flags;
};

/** Called in section order. Nothing that was read after a failure is reported. */
struct pd_probe_visitor {
	void (*node)(void *context, const struct pd_raw_node *node);
	void (*sentinel)(void *context, uint64_t guid);
	void (*probe)(void *context, const struct pd_raw_probe *probe);
};

PD_INLINE bool pd_is_sentinel(uint8_t flags)
{
	return (flags & (PD_FLAG_SENTINEL | PD_FLAG_DELTA)) == PD_FLAG_SENTINEL;
}

/** The probe's address, given that of the probe before it. */
PD_INLINE uint64_t pd_advance(uint64_t previous, const struct pd_raw_probe *probe)
{
	return (probe->flags & PD_FLAG_DELTA ? previous : 0) + probe->location;
}

/** Cuts an address to the file's width, and turns a 32-bit file's "deleted" into the common one. */
PD_INLINE uint64_t pd_fit_address(const struct pd_section *section, uint64_t address)
{
	if (pd_likely(!section->is_32))
		return address;
	return (uint32_t)address == UINT32_MAX ? PD_DELETED_ADDRESS : (uint32_t)address;
}

PD_INLINE struct pd_raw_node pd_read_node(struct pd_cursor *cur, uint32_t depth)
{
	struct pd_raw_node node = { .depth = depth };
	/* A fast path for the usual node, which is inlined and has three numbers of one byte. */
	const uint8_t *pos = cur->pos;
	if (pd_likely(depth && pd_cursor_left(cur) >= 11 && (pos[0] | pos[9] | pos[10]) < 0x80)) {
		cur->pos += 11;
		return (struct pd_raw_node){ pd_load_u64(pos + 1, cur->section->big_endian), pos[0],
					     pos[9], pos[10], depth };
	}
	if (depth)
		node.callsite = pd_cursor_uleb32(cur);
	node.guid = pd_cursor_u64(cur);
	node.probes = pd_cursor_uleb32(cur);
	node.children = pd_cursor_uleb32(cur);
	return node;
}

PD_INLINE struct pd_raw_probe pd_read_probe(struct pd_cursor *cur, enum pd_dialect dialect)
{
	/* A fast path for the usual probe: a one-byte index, no attribute and a short delta. */
	const uint8_t *pos = cur->pos;
	if (pd_likely(pd_cursor_left(cur) >= 4 && pos[0] < 0x80 &&
		      (uint8_t)(pos[1] - PD_FLAG_DELTA) < PD_PROBE_TYPES &&
		      (pos[2] & pos[3]) < 0x80)) {
		const uint32_t is_long = pos[2] >> 7, unused_bits = 64 - 7 - 7 * is_long;
		const uint64_t bits = (pos[2] & 0x7fu) | (uint32_t)pos[3] << 7;
		const int64_t delta = (int64_t)(bits << unused_bits) >> unused_bits;
		cur->pos += 3 + is_long;
		return (struct pd_raw_probe){ (uint64_t)delta, pos[0], 0, pos[1] };
	}
	struct pd_raw_probe probe = { .index = pd_cursor_uleb32(cur) };
	const uint8_t *flags_pos = cur->pos;
	probe.flags = pd_cursor_u8(cur);
	if (pd_unlikely((probe.flags & PD_FLAG_TYPE) >= PD_PROBE_TYPES))
		pd_cursor_fail_at(cur, flags_pos, "unknown probe type");
	if (pd_likely(probe.flags & PD_FLAG_DELTA))
		probe.location = (uint64_t)pd_cursor_sleb(cur);
	else if (probe.flags & PD_FLAG_SENTINEL)
		probe.location = pd_cursor_u64(cur);
	else
		probe.location = pd_cursor_address(cur);
	if (pd_unlikely(probe.flags & PD_FLAG_DISCRIMINATOR) && dialect == PD_DIALECT_LLVM)
		probe.discriminator = pd_cursor_uleb32(cur);
	return probe;
}

/** Reads one top-level record with all that is inlined into it. False if `cur` has failed. */
PD_INLINE bool pd_walk_record(struct pd_cursor *cur, enum pd_dialect dialect,
			      const struct pd_probe_visitor visitor, void *context)
{
	/*
	 * The stack of ancestors that still have unread children. One leaves it as its last child
	 * starts, so the top is always the next node's parent.
	 */
	struct {
		uint32_t depth, unread;
	} parents[PD_MAX_INLINE_DEPTH + 1];
	size_t open = 0;
	for (uint32_t depth = 0;;) {
		const struct pd_raw_node node = pd_read_node(cur, depth);
		if (pd_unlikely(cur->why))
			return false;
		visitor.node(context, &node);

		for (uint32_t i = 0; i < node.probes; i++) {
			const uint8_t *start = cur->pos;
			const struct pd_raw_probe probe = pd_read_probe(cur, dialect);
			if (pd_unlikely(pd_is_sentinel(probe.flags)) && (depth || i))
				pd_cursor_fail_at(
					cur, start,
					"a sentinel that does not open a top-level record");
			if (pd_unlikely(cur->why))
				return false;
			if (pd_unlikely(pd_is_sentinel(probe.flags)))
				visitor.sentinel(context, probe.location);
			else
				visitor.probe(context, &probe);
		}

		parents[open].depth = depth;
		parents[open].unread = node.children;
		open += node.children != 0;
		if (pd_unlikely(!open))
			return true;
		depth = parents[open - 1].depth + 1;
		const uint32_t unread = --parents[open - 1].unread;
		open -= !unread;
		if (pd_unlikely(depth > PD_MAX_INLINE_DEPTH))
			return pd_cursor_fail(cur, "inlining is deeper than the limit of 1024");
	}
}

/** For visitors whose caller already knows where the record starts. */
PD_INLINE void pd_ignore_sentinel(void *context, uint64_t guid)
{
	(void)context;
	(void)guid;
}
