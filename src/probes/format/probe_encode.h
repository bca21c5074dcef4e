/*
 * The one encoder of .pseudo_probe, which is the inverse of pd_walk_record. Each top-level record
 * starts with an absolute address, so no symbol is needed to read it and no sentinel is written.
 */
#pragma once
#include "base/sink.h"
#include "base/store.h"
#include "probes/format/probe.h"

/** Set the first three members and leave the rest zero. */
struct pd_encoder {
	struct pd_sink *sink; /* in memory, because counts are filled in afterwards */
	bool big_endian, is_32;

	bool has_address;	    /* a probe has been written */
	bool is_chained;	    /* this record has an address, so the next can be a delta */
	bool is_stranded;	    /* a probe that must be a delta had no probe before it */
	uint64_t address;	    /* of the last probe */
	size_t count_offset;	    /* where the current node's number of probes is in the sink */
	uint64_t declared, written; /* that number as it was stored, and the probes written since */
};

/** Rewrites the number at `offset` from `declared` to `written`, moving what follows it. */
void pd_correct_count(struct pd_sink *sink, size_t offset, uint64_t declared, uint64_t written);

/** Corrects the current node's number of probes. Call it after a record's last probe. */
PD_INLINE void pd_encode_end(struct pd_encoder *encoder)
{
	if (pd_unlikely(encoder->written != encoder->declared))
		pd_correct_count(encoder->sink, encoder->count_offset, encoder->declared,
				 encoder->written);
	encoder->declared = encoder->written = 0;
}

/**
 * Starts a node. Nodes must come in section order. node->probes is only an estimate, and is
 * corrected to the number of probes that follow.
 */
PD_INLINE void pd_encode_node(struct pd_encoder *encoder, const struct pd_raw_node *node)
{
	pd_encode_end(encoder);
	struct pd_sink *sink = encoder->sink;
	uint8_t *start = pd_sink_room(sink, 8 + 3 * PD_LONGEST_LEB);
	if (pd_unlikely(!start))
		return;
	const size_t offset = sink->size;
	uint8_t *next = node->depth ? pd_store_uleb(start, node->callsite) : start;
	next = pd_store_u64(next, node->guid, encoder->big_endian);
	encoder->count_offset = offset + (size_t)(next - start);
	encoder->declared = node->probes;
	encoder->is_chained &= node->depth != 0;
	next = pd_store_uleb(pd_store_uleb(next, node->probes), node->children);
	sink->size = offset + (size_t)(next - start);
}

/**
 * Writes `probe` at `address`, whatever its location. In a 32-bit file the address must fit in 32
 * bits or be PD_DELETED_ADDRESS.
 */
PD_INLINE void pd_encode_probe(struct pd_encoder *encoder, const struct pd_raw_probe *probe,
			       uint64_t address)
{
	struct pd_sink *sink = encoder->sink;
	uint8_t *start = pd_sink_room(sink, 1 + 3 * PD_LONGEST_LEB);
	if (pd_unlikely(!start))
		return;
	const size_t offset = sink->size;
	if (encoder->is_32)
		address = (uint32_t)address;
	const int64_t delta = (int64_t)(address - encoder->address);
	bool is_delta = encoder->is_chained && delta == (int32_t)delta;
	if (pd_unlikely(probe->flags & PD_FLAG_SENTINEL)) {
		/* Without PD_FLAG_DELTA, this old "dangling" probe would turn into a sentinel. */
		is_delta = true;
		encoder->is_stranded |= !encoder->has_address;
	}

	uint8_t *next = pd_store_uleb(start, probe->index);
	*next++ = (uint8_t)((probe->flags & ~PD_FLAG_DELTA) | (is_delta ? PD_FLAG_DELTA : 0));
	if (pd_likely(is_delta)) {
		next = pd_store_sleb(next, delta);
	} else {
		next = encoder->is_32 ? pd_store_u32(next, (uint32_t)address, encoder->big_endian)
				      : pd_store_u64(next, address, encoder->big_endian);
		encoder->has_address = encoder->is_chained = true;
	}
	if (pd_unlikely(probe->flags & PD_FLAG_DISCRIMINATOR))
		next = pd_store_uleb(next, probe->discriminator);
	sink->size = offset + (size_t)(next - start);
	encoder->address = address;
	encoder->written++;
}
