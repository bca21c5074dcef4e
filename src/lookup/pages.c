/*
 * A record can be read only from its start, so the probes of one address cost a walk over a whole
 * function: some thousands of probes in optimized C++. A long list of addresses shares each walk,
 * but a profiler that asks for one address at a time would repeat it.
 *
 * So the code is cut into pages. Once a page has been asked about a few times, all its probes are
 * decoded, sorted by address, and packed with their nodes into fields of 16 bits. An answer is then
 * a short search, and a copy of some probes and their callers. The rare page that has a larger
 * number in it is not kept.
 */
#include "lookup/pages.h"

#define PAGE_BITS 14
#define PAGE_BYTES ((uint64_t)1 << PAGE_BITS)
/*
 * A search starts in one part of the page, so that it touches few lines of the processor's cache.
 */
#define PART_BITS 8
#define SCAN_STEP 8 /* the probes in one such line */
#define PARTS (PAGE_BYTES >> PART_BITS)

/* More ranges than a call stack has are a list, which is best decoded in one pass. */
#define MAX_RANGES 256
#define PAGES_PER_EVICTION 1024

#define NODES_PER_LINE 5
#define NO_PARENT UINT16_MAX

struct packed_probe {
	uint16_t offset; /* in the page */
	uint16_t node, index;
	uint8_t flags; /* the type and the attributes, as in the section */
	uint8_t placement;
};

/* A parent comes before its children. */
struct packed_node {
	uint32_t guid_low, guid_high; /* two halves need no padding */
	uint16_t parent;
	uint16_t callsite; /* at the top, a position in the page's `records` */
};

/* A page is one block of memory: this, and then the arrays of a `struct page` in their order. */
struct page_header {
	uint32_t probes, nodes, records, discriminators; /* how many */
	uint32_t part_starts[PARTS + 1];		 /* positions in the probes */
};

struct page {
	struct page_header *header;
	struct packed_probe *probes; /* by address */
	struct packed_node *nodes;
	uint32_t *records;
	uint32_t *discriminators; /* one for each probe, or NULL if all are 0 */
};

static struct page page_at(const struct page_header *header)
{
	struct page page = { .header = (struct page_header *)header };
	page.probes = (struct packed_probe *)(page.header + 1);
	page.nodes = (struct packed_node *)(page.probes + header->probes);
	page.records = (uint32_t *)(page.nodes + header->nodes);
	page.discriminators = header->discriminators ? page.records + header->records : NULL;
	return page;
}

void pd_pages_init(struct pd_pages *pages, size_t budget)
{
	pd_cache_init(&pages->cache, budget);
	atomic_init(&pages->decoded, 0);
}

void pd_pages_deinit(struct pd_pages *pages)
{
	pd_cache_deinit(&pages->cache);
}

/* An empty page with room for the set. NULL if a number is too large, or memory runs out. */
static struct page_header *allocate(const struct pd_probe_set *set, size_t *ret_size)
{
	uint32_t numbers = 0, discriminators = 0;
	size_t records = 0;
	pd_vec_each(probe, &set->probes) {
		numbers |= probe->index;
		discriminators |= probe->discriminator;
	}
	pd_vec_each(node, &set->nodes) {
		numbers |= node->callsite;
		records += !node->depth;
	}
	if (numbers > UINT16_MAX || set->nodes.count > NO_PARENT || set->probes.count > UINT32_MAX)
		return NULL;
	const struct page_header counts = { .probes = (uint32_t)set->probes.count,
					    .nodes = (uint32_t)set->nodes.count,
					    .records = (uint32_t)records,
					    .discriminators = discriminators
								      ? (uint32_t)set->probes.count
								      : 0 };
	*ret_size = sizeof(counts) + counts.probes * sizeof(struct packed_probe) +
		    counts.nodes * sizeof(struct packed_node) +
		    (records + counts.discriminators) * sizeof(uint32_t);
	struct page_header *header = malloc(*ret_size);
	if (header)
		*header = counts;
	return header;
}

static void pack(struct page_header *header, const struct pd_probe_set *set)
{
	const struct page arrays = page_at(header), *page = &arrays;
	size_t part = 0;
	for (uint32_t i = 0; i < set->probes.count; i++) {
		const struct pd_probe *probe = &set->probes.items[i];
		const uint16_t offset = probe->address % PAGE_BYTES;
		while (part <= (size_t)offset >> PART_BITS)
			page->header->part_starts[part++] = i;
		page->probes[i] =
			(struct packed_probe){ offset, (uint16_t)probe->node,
					       (uint16_t)probe->index,
					       probe->type | probe->attributes, probe->placement };
		if (page->discriminators)
			page->discriminators[i] = probe->discriminator;
	}
	while (part <= PARTS)
		page->header->part_starts[part++] = (uint32_t)set->probes.count;
	uint16_t records = 0;
	for (size_t i = 0; i < set->nodes.count; i++) {
		const struct pd_node *node = &set->nodes.items[i];
		page->nodes[i] =
			(struct packed_node){ (uint32_t)node->guid, (uint32_t)(node->guid >> 32),
					      node->depth ? (uint16_t)node->parent : NO_PARENT,
					      node->depth ? (uint16_t)node->callsite : records };
		if (!node->depth)
			page->records[records++] = node->record;
	}
}

static struct pd_error *decode_page(struct pd_pages *pages, const struct pd_probes *probes,
				    const struct pd_filter *filter, uint64_t number)
{
	const struct pd_range range = { number << PAGE_BITS,
					number << PAGE_BITS | (PAGE_BYTES - 1) };
	PD_SCOPED(pd_probe_set) set = { 0 };
	if (!pd_vec_reserve(&set.probes, PAGE_BYTES / 2) ||
	    !pd_vec_reserve(&set.nodes, PAGE_BYTES / 2))
		return pd_no_memory();
	PD_TRY(pd_probe_set_select(&set, probes, (struct pd_selection){ &range, 1, filter, 1 }));
	size_t size = 0;
	struct page_header *page = allocate(&set, &size);
	if (page)
		pack(page, &set);
	pd_cache_put(&pages->cache, number, page, size);
	/*
	 * The bytes of a page that is cached are seldom read again, so the section's memory is
	 * given back from time to time.
	 */
	if (++pages->decoded % PAGES_PER_EVICTION == 0 && probes->records.count)
		pd_records_evict(probes, 0, SIZE_MAX);
	return NULL;
}

/* The position of the first probe at or above `offset`. */
static size_t first_from(const struct page *page, uint16_t offset)
{
	size_t first = page->header->part_starts[offset >> PART_BITS];
	const size_t end = page->header->part_starts[(offset >> PART_BITS) + 1];
	/*
	 * A binary search would wait for memory at each step. A scan lets the processor read ahead.
	 */
	while (first + SCAN_STEP < end && page->probes[first + SCAN_STEP].offset < offset)
		first += SCAN_STEP;
	while (first < end && page->probes[first].offset < offset)
		first++;
	return first;
}

/*
 * The inline stack of the last probe that was copied, outermost first. The next shares most of it.
 */
struct copied_stack {
	uint32_t count;
	struct {
		uint16_t in_page;
		uint32_t in_set;
	} nodes[PD_MAX_INLINE_DEPTH + 1];
};

/* Makes `stack` that of the node, and adds to the set the nodes that are new in it. */
static bool copy_stack(const struct page *page, uint16_t node, struct copied_stack *stack,
		       struct pd_probe_set *set)
{
	uint16_t missing[PD_MAX_INLINE_DEPTH + 1];
	size_t count = 0;
	/* The callers are mostly just before the node, so their memory is asked for at once. */
	for (size_t line = 1; !stack->count && line <= 3 && line * NODES_PER_LINE <= node; line++)
		__builtin_prefetch(&page->nodes[node - line * NODES_PER_LINE]);
	for (; node != NO_PARENT; node = page->nodes[node].parent) {
		while (stack->count && stack->nodes[stack->count - 1].in_page > node)
			stack->count--;
		if (stack->count && stack->nodes[stack->count - 1].in_page == node)
			break;
		missing[count++] = node;
	}
	if (node == NO_PARENT)
		stack->count = 0;
	if (set->nodes.count + count >= PD_NONE || !pd_vec_reserve(&set->nodes, count))
		return false;
	while (count--) {
		const struct packed_node *packed = &page->nodes[missing[count]];
		const uint32_t depth = stack->count++;
		const uint32_t parent = depth ? stack->nodes[depth - 1].in_set : PD_NONE;
		stack->nodes[depth].in_page = missing[count];
		stack->nodes[depth].in_set = (uint32_t)set->nodes.count;
		set->nodes.items[set->nodes.count++] = (struct pd_node){
			.guid = (uint64_t)packed->guid_high << 32 | packed->guid_low,
			.parent = parent,
			.callsite = depth ? packed->callsite : 0,
			.record = depth ? set->nodes.items[parent].record
					: page->records[packed->callsite],
			.depth = depth,
		};
	}
	return true;
}

/* Appends the probes of a range within the page. False when memory runs out. */
static bool copy_probes(const struct page_header *header, struct pd_range range,
			struct pd_probe_set *set)
{
	const struct page arrays = page_at(header), *page = &arrays;
	struct copied_stack stack;
	stack.count = 0;
	for (size_t i = first_from(page, range.first % PAGE_BYTES);
	     i < page->header->probes && page->probes[i].offset <= range.last % PAGE_BYTES; i++) {
		const struct packed_probe packed = page->probes[i];
		if (!copy_stack(page, packed.node, &stack, set))
			return false;
		const struct pd_probe probe = {
			.address = range.first - range.first % PAGE_BYTES + packed.offset,
			.node = stack.nodes[stack.count - 1].in_set,
			.index = packed.index,
			.discriminator = page->discriminators ? page->discriminators[i] : 0,
			.type = packed.flags & PD_FLAG_TYPE,
			.attributes = packed.flags & PD_FLAG_ATTRIBUTES,
			.placement = packed.placement,
		};
		if (!pd_vec_push(&set->probes, probe))
			return false;
	}
	return true;
}

struct pd_error *pd_pages_select(struct pd_pages *pages, struct pd_probe_set *set,
				 const struct pd_probes *probes, struct pd_selection selection)
{
	if (selection.count > MAX_RANGES)
		return pd_probe_set_select(set, probes, selection);
	pd_probe_set_clear(set);
	struct pd_range missed[MAX_RANGES];
	size_t misses = 0;
	for (size_t i = 0; i < selection.count; i++) {
		const struct pd_range range = selection.ranges[i];
		const uint64_t number = range.first >> PAGE_BITS;
		bool is_wanted = false;
		const struct page_header *page =
			number == range.last >> PAGE_BITS
				? pd_cache_acquire(&pages->cache, number, &is_wanted)
				: NULL;
		if (is_wanted) {
			PD_TRY(decode_page(pages, probes, selection.filter, number));
			page = pd_cache_acquire(&pages->cache, number, &is_wanted);
		}
		if (!page) {
			missed[misses++] = range;
			continue;
		}
		const bool succeeded = copy_probes(page, range, set);
		pd_cache_release(&pages->cache, number);
		if (!succeeded)
			return pd_no_memory();
	}
	if (!misses)
		return NULL;
	selection.ranges = missed;
	selection.count = misses;
	if (!set->probes.count)
		return pd_probe_set_select(set, probes, selection);
	PD_SCOPED(pd_probe_set) rest = { 0 };
	PD_TRY(pd_probe_set_select(&rest, probes, selection));
	return pd_probe_set_append(set, &rest) && pd_vec_sort_by_key(&set->probes) ? NULL
										   : pd_no_memory();
}
