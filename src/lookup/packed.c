/*
 * A record can be read only from its start, so the probes of one address cost a walk over a whole
 * function: some thousands of probes in optimized C++. A long list of addresses shares each walk,
 * but a profiler that asks for one address at a time would repeat it.
 *
 * So a large record that is asked about again is packed, and kept. Packing must cost little more
 * than a walk, because nobody knows whether another question will come. The probes are therefore
 * not sorted. The code is cut into slices of 32 bytes, the low bits of a slice's number choose a
 * bucket, and one counting pass groups the probes by bucket. An answer is then a scan of one
 * bucket, and a copy of some probes and their callers.
 *
 * The rare record that has a number too large for its field is not kept.
 */
#include "lookup/packed.h"

#include "base/prefetch.h"
#include "probes/records/select.h"
#include "probes/records/spans.h"

/* To walk a smaller record takes about as long as to fetch a packed one from memory. */
#define MIN_PACKED_PROBES 256
/* More ranges than a call stack has are a list, which is best decoded in one pass. */
#define MAX_RANGES 256
#define MAX_RECORDS 512

#define SLICE_BITS 5
#define PROBES_PER_BUCKET 16 /* at most, on average */

#define OFFSET_BITS 28
#define INDEX_BITS 15
#define ATTRIBUTES_SHIFT 4
#define NO_PARENT UINT16_MAX

/* How much memory is prefetched: nodes before a probe's own, and bytes of a record. */
#define NEAR_NODES 16u
#define RECORD_HEAD 1024u

struct packed_probe {
	uint64_t offset : OFFSET_BITS; /* from the record's origin */
	uint64_t node : 16;
	uint64_t index : INDEX_BITS;
	uint64_t type : 2;
	uint64_t attributes : 3;
};

/* A parent comes before its children. */
struct packed_node {
	uint32_t guid_low, guid_high; /* two halves need no padding */
	uint16_t parent, callsite;
};

/* A packed record is one block of memory: this, and then the `struct arrays` in their order. */
struct header {
	uint64_t origin;		 /* some way below the first probe, modulo 2^64 */
	struct pd_range extent;		 /* from the lowest probe to the highest */
	uint32_t probes, nodes, buckets; /* how many there is room for; buckets is a power of 2 */
	uint32_t record;
	uint8_t placement;
	bool has_discriminators;
};

struct arrays {
	struct packed_probe *probes; /* by bucket and, within one, in section order */
	uint32_t *starts;	     /* of each bucket in the probes, and the end of the last */
	struct packed_node *nodes;
	uint32_t *discriminators; /* one for each probe, or absent if all are 0 */
};

static struct arrays arrays_of(const struct header *header)
{
	struct arrays arrays = { .probes = (struct packed_probe *)(header + 1) };
	arrays.starts = (uint32_t *)(arrays.probes + header->probes);
	arrays.nodes = (struct packed_node *)(arrays.starts + header->buckets + 1);
	arrays.discriminators = (uint32_t *)(arrays.nodes + header->nodes);
	return arrays;
}

static size_t size_of(const struct header *header)
{
	const size_t discriminators = header->has_discriminators ? header->probes : 0;
	return sizeof(*header) + header->probes * sizeof(struct packed_probe) +
	       header->nodes * sizeof(struct packed_node) +
	       (header->buckets + 1 + discriminators) * sizeof(uint32_t);
}

PD_INLINE uint32_t bucket_of(uint64_t offset, uint32_t buckets)
{
	return (uint32_t)(offset >> SLICE_BITS) & (buckets - 1);
}

struct staged_probe {
	struct packed_probe packed;
	uint32_t discriminator;
};

/* A visitor that packs a record's nodes, and stages and counts its placed probes. */
struct packer {
	const struct pd_section *section;
	struct header header;
	struct arrays arrays;
	struct staged_probe *staged;
	uint32_t probes, nodes; /* so far */
	uint64_t address;
	uint64_t overflow;   /* not 0 once something does not fit */
	uint16_t *ancestors; /* at depth + 1, the number of the last node of that depth */
};

PD_INLINE void pack_node(void *context, const struct pd_raw_node *raw)
{
	struct packer *packer = context;
	if (pd_unlikely(packer->nodes == packer->header.nodes || raw->callsite > UINT16_MAX)) {
		packer->overflow = 1;
		return;
	}
	packer->ancestors[raw->depth + 1] = (uint16_t)packer->nodes;
	packer->arrays.nodes[packer->nodes++] =
		(struct packed_node){ (uint32_t)raw->guid, (uint32_t)(raw->guid >> 32),
				      packer->ancestors[raw->depth], (uint16_t)raw->callsite };
}

PD_INLINE void stage_probe(void *context, const struct pd_raw_probe *raw)
{
	struct packer *packer = context;
	struct header *header = &packer->header;
	packer->address = pd_advance(packer->address, raw);
	const uint64_t address = pd_fit_address(packer->section, packer->address);
	if (pd_unlikely(address == PD_DELETED_ADDRESS))
		return;
	if (pd_unlikely(packer->probes == header->probes)) {
		packer->overflow = 1;
		return;
	}
	if (pd_unlikely(!packer->probes))
		header->origin = address - ((uint64_t)1 << (OFFSET_BITS - 1));
	const uint64_t offset = address - header->origin;
	header->extent.first = PD_MIN(header->extent.first, address);
	header->extent.last = PD_MAX(header->extent.last, address);
	packer->overflow |= offset >> OFFSET_BITS | raw->index >> INDEX_BITS;
	packer->arrays.starts[bucket_of(offset, header->buckets)]++;
	packer->staged[packer->probes++] =
		(struct staged_probe){ { offset & ((1u << OFFSET_BITS) - 1),
					 (uint16_t)(packer->nodes - 1),
					 raw->index & ((1u << INDEX_BITS) - 1), raw->flags & 3u,
					 raw->flags >> ATTRIBUTES_SHIFT & 7u },
				       raw->discriminator };
}

/* Moves the staged probes to their buckets. `starts` has the size of each bucket until now. */
static void fill_buckets(struct header *header, const struct staged_probe *staged, uint32_t count)
{
	const struct arrays arrays = arrays_of(header);
	const uint32_t buckets = header->buckets;
	for (uint32_t i = 0; i < buckets; i++)
		arrays.starts[i + 1] += arrays.starts[i];
	uint32_t discriminators = 0;
	/* Each bucket is filled from its end, which leaves its start in `starts`. */
	while (count--) {
		const struct staged_probe *probe = &staged[count];
		const uint32_t at = --arrays.starts[bucket_of(probe->packed.offset, buckets)];
		arrays.probes[at] = probe->packed;
		discriminators |= arrays.discriminators[at] = probe->discriminator;
	}
	header->has_discriminators = discriminators;
}

/*
 * NULL if a number is too large or memory runs out, and also if the file has changed. The caller
 * then walks the record, which reports any error.
 */
static struct header *pack(const struct pd_probes *probes, uint32_t record)
{
	static const struct pd_probe_visitor visitor = { pack_node, pd_ignore_sentinel,
							 stage_probe };
	const struct pd_record *counts = &probes->records.items[record];
	if (counts->nodes > NO_PARENT)
		return NULL;
	struct header header = { .extent = { UINT64_MAX, 0 },
				 .probes = counts->probes,
				 .nodes = counts->nodes,
				 .buckets = 1,
				 .record = record,
				 .placement = (uint8_t)pd_record_placement(probes, record),
				 .has_discriminators = true };
	while (header.buckets < header.probes / PROBES_PER_BUCKET)
		header.buckets *= 2;
	PD_FREE struct header *packed = malloc(size_of(&header));
	PD_FREE struct staged_probe *staged = reallocarray(NULL, header.probes, sizeof(*staged));
	if (!packed || !staged)
		return NULL;
	*packed = header;

	uint16_t ancestors[PD_MAX_INLINE_DEPTH + 2] = { NO_PARENT };
	struct pd_cursor cur = pd_record_cursor(probes, record);
	struct packer packer = { .section = cur.section,
				 .header = header,
				 .arrays = arrays_of(packed),
				 .staged = staged,
				 .address = probes->places[record].base,
				 .ancestors = ancestors };
	memset(packer.arrays.starts, 0, (header.buckets + 1) * sizeof(*packer.arrays.starts));
	if (!pd_walk_record(&cur, probes->dialect, visitor, &packer) || packer.overflow)
		return NULL;
	*packed = packer.header;
	fill_buckets(packed, staged, packer.probes);
	struct header *trimmed = realloc(packed, size_of(packed));
	if (trimmed)
		packed = NULL;
	return trimmed;
}

/* The inline stack of the last probe that was copied, outermost first. The next shares much. */
struct copied_stack {
	uint32_t count;
	struct {
		uint16_t in_record;
		uint32_t in_set;
	} nodes[PD_MAX_INLINE_DEPTH + 1];
};

/* Makes `stack` that of the node, and adds to the set the nodes that are new in it. */
static bool copy_stack(const struct header *header, uint16_t node, struct copied_stack *stack,
		       struct pd_probe_set *set)
{
	const struct packed_node *nodes = arrays_of(header).nodes;
	uint16_t missing[PD_MAX_INLINE_DEPTH + 1];
	size_t count = 0;
	/* The callers are mostly just before the node, so their memory is prefetched. */
	const size_t near = stack->count ? 0 : PD_MIN(node, NEAR_NODES);
	pd_prefetch(&nodes[node - near], near * sizeof(*nodes));
	for (; node != NO_PARENT; node = nodes[node].parent) {
		while (stack->count && stack->nodes[stack->count - 1].in_record > node)
			stack->count--;
		if (stack->count && stack->nodes[stack->count - 1].in_record == node)
			break;
		missing[count++] = node;
	}
	if (set->nodes.count + count >= PD_NONE || !pd_vec_reserve(&set->nodes, count))
		return false;
	while (count--) {
		const struct packed_node *packed = &nodes[missing[count]];
		const uint32_t depth = stack->count++;
		stack->nodes[depth].in_record = missing[count];
		stack->nodes[depth].in_set = (uint32_t)set->nodes.count;
		set->nodes.items[set->nodes.count++] = (struct pd_node){
			.guid = (uint64_t)packed->guid_high << 32 | packed->guid_low,
			.parent = depth ? stack->nodes[depth - 1].in_set : PD_NONE,
			.callsite = packed->callsite,
			.record = header->record,
			.depth = depth,
		};
	}
	return true;
}

/* Appends the probes of one bucket that are in the range. False when memory runs out. */
static bool copy_bucket(const struct header *header, uint32_t bucket, struct pd_range range,
			struct copied_stack *stack, struct pd_probe_set *set)
{
	const struct arrays arrays = arrays_of(header);
	const uint32_t start = arrays.starts[bucket], end = arrays.starts[bucket + 1];
	pd_prefetch(&arrays.probes[start], (end - start) * sizeof(*arrays.probes));
	for (uint32_t i = start; i < end; i++) {
		const struct packed_probe packed = arrays.probes[i];
		const uint64_t address = header->origin + packed.offset;
		if (address - range.first > range.last - range.first)
			continue;
		if (!copy_stack(header, packed.node, stack, set))
			return false;
		const struct pd_probe probe = {
			.address = address,
			.node = stack->nodes[stack->count - 1].in_set,
			.index = packed.index,
			.discriminator = header->has_discriminators ? arrays.discriminators[i] : 0,
			.type = packed.type,
			.attributes = (uint8_t)(packed.attributes << ATTRIBUTES_SHIFT),
			.placement = header->placement,
		};
		if (!pd_vec_push(&set->probes, probe))
			return false;
	}
	return true;
}

/* Appends the selected probes. Those of one address stay in section order. */
static bool copy_selected(const struct header *header, const struct pd_selection *selection,
			  struct pd_probe_set *set)
{
	struct copied_stack stack;
	stack.count = 0;
	for (size_t i = 0; i < selection->count; i++) {
		const struct pd_range range = {
			PD_MAX(selection->ranges[i].first, header->extent.first),
			PD_MIN(selection->ranges[i].last, header->extent.last),
		};
		if (range.first > range.last)
			continue;
		const uint64_t first = range.first - header->origin;
		const uint64_t last = range.last - header->origin;
		/* A wide range comes round to its first bucket again, which must be read once. */
		const uint64_t further =
			PD_MIN((last >> SLICE_BITS) - (first >> SLICE_BITS), header->buckets - 1);
		for (uint64_t slice = 0; slice <= further; slice++) {
			const uint32_t bucket =
				bucket_of(first + (slice << SLICE_BITS), header->buckets);
			if (!copy_bucket(header, bucket, range, &stack, set))
				return false;
		}
	}
	return true;
}

/* Answers from the section. The record's first bytes are prefetched. */
static struct pd_error *walk(struct pd_probe_set *set, const struct pd_probes *probes,
			     uint32_t record, const struct pd_selection *selection)
{
	pd_prefetch(pd_record_cursor(probes, record).pos,
		    PD_MIN(probes->records.items[record].size, RECORD_HEAD));
	return pd_select_in_record(set, probes, record, selection);
}

static struct pd_error *select_in(struct pd_cache *cache, struct pd_probe_set *set,
				  const struct pd_probes *probes, uint32_t record,
				  const struct pd_selection *selection)
{
	__builtin_prefetch(&probes->places[record]);
	if (probes->records.items[record].probes < MIN_PACKED_PROBES)
		return walk(set, probes, record, selection);
	bool is_wanted = false;
	const struct header *kept = pd_cache_acquire(cache, record, &is_wanted);
	if (kept) {
		const bool succeeded = copy_selected(kept, selection, set);
		pd_cache_release(cache, record);
		return succeeded ? NULL : pd_no_memory();
	}
	struct header *packed = is_wanted ? pack(probes, record) : NULL;
	if (!packed) {
		if (is_wanted)
			pd_cache_put(cache, record, NULL, 0);
		return walk(set, probes, record, selection);
	}
	const bool succeeded = copy_selected(packed, selection, set);
	pd_cache_put(cache, record, packed, size_of(packed));
	return succeeded ? NULL : pd_no_memory();
}

struct pd_error *pd_packed_select(struct pd_cache *cache, struct pd_probe_set *set,
				  const struct pd_probes *probes, struct pd_selection selection)
{
	if (selection.count > MAX_RANGES || selection.filter)
		return pd_probe_set_select(set, probes, selection);
	PD_FREE_VEC struct pd_record_list records = { 0 };
	PD_TRY(pd_spans_find(probes, selection.ranges, selection.count, &records));
	if (records.count >= MAX_RECORDS)
		return pd_probe_set_select(set, probes, selection);
	pd_probe_set_clear(set);
	pd_vec_each(record, &records)
		PD_TRY(select_in(cache, set, probes, (uint32_t)record->key, &selection));
	return pd_vec_sort_by_key(&set->probes) ? NULL : pd_no_memory();
}
