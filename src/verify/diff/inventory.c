#include "verify/diff/inventory.h"

#include "base/numbering.h"
#include "object/elf/contents.h"

void pd_inventory_deinit(struct pd_inventory *inventory)
{
	pd_vec_free(&inventory->functions);
	pd_vec_free(&inventory->probe_sections);
	pd_vec_free(&inventory->records);
	pd_u64map_deinit(&inventory->by_guid);
	*inventory = (struct pd_inventory){ 0 };
}

struct pd_error *pd_inventory_open(struct pd_inventory *inventory, struct pd_binary *binary)
{
	PD_TRY(pd_binary_descriptors(binary, &inventory->names));
	inventory->dialect = pd_binary_options(binary)->dialect;
	struct pd_elf *elf = pd_binary_holder(binary, PD_PROBE_SECTION);
	if (!elf)
		return NULL;
	pd_elf_each(header, elf, PD_PROBE_SECTION) {
		struct pd_section section;
		PD_TRY(pd_elf_contents(elf, header, &section));
		if (!pd_vec_push(&inventory->probe_sections, section))
			return pd_no_memory();
	}
	return NULL;
}

static struct pd_function_summary *summary_of(struct pd_inventory *inventory, uint64_t guid)
{
	const uint32_t index = pd_vec_find_or_add(
		&inventory->functions, &inventory->by_guid, guid,
		(struct pd_function_summary){ .guid = guid, .first_record = PD_NONE });
	return index == PD_NONE ? NULL : &inventory->functions.items[index];
}

static struct pd_error *take_descriptors(struct pd_inventory *inventory)
{
	/* The pairs of a GUID and a checksum seen so far, so that a repeated one counts once. */
	PD_SCOPED(pd_u64map) seen = { 0 };
	const size_t count = inventory->names->list.count;
	if (!pd_u64map_reserve(&inventory->by_guid, count) ||
	    !pd_vec_reserve(&inventory->functions, count))
		return pd_no_memory();
	pd_vec_each(descriptor, &inventory->names->list) {
		const struct pd_desc *desc = &descriptor->desc;
		struct pd_function_summary *summary = summary_of(inventory, desc->guid);
		if (!summary)
			return pd_no_memory();
		const uint64_t hash = pd_hash_mix(pd_hash_mix(desc->guid) + desc->checksum);
		bool is_new = !summary->is_described;
		if (descriptor->has_several_checksums) {
			const size_t before = seen.count;
			if (!pd_u64map_at(&seen, hash))
				return pd_no_memory();
			is_new = seen.count > before;
		}
		summary->checksums += is_new ? hash : 0;
		if (!summary->is_described || desc->checksum < summary->checksum)
			summary->checksum = desc->checksum;
		summary->name = desc->name;
		summary->is_described = true;
	}
	return NULL;
}

/**
 * The sums of one top-level record. Its probe indices are the function's own, not its inlinees'.
 */
struct tally {
	uint64_t guid, probes, inlinees, shape;
	uint32_t depth, last_block, first_call;
	uint64_t *paths; /* for each depth, a hash of the chain of inlined calls down to it */
};

PD_INLINE void tally_node(void *context, const struct pd_raw_node *node)
{
	struct tally *tally = context;
	tally->depth = node->depth;
	if (!node->depth) {
		tally->guid = node->guid;
		tally->paths[0] = 0;
		return;
	}
	const uint64_t path = pd_hash_mix(
		pd_hash_mix(tally->paths[node->depth - 1] + node->callsite) ^ node->guid);
	tally->paths[node->depth] = path;
	tally->shape += path;
	tally->inlinees++;
	if (node->depth == 1 && node->callsite)
		tally->first_call = PD_MIN(tally->first_call, node->callsite);
}

PD_INLINE void tally_probe(void *context, const struct pd_raw_probe *probe)
{
	struct tally *tally = context;
	tally->probes++;
	if (tally->depth)
		return;
	if ((probe->flags & PD_FLAG_TYPE) == PD_BLOCK)
		tally->last_block = PD_MAX(tally->last_block, probe->index);
	else
		tally->first_call = PD_MIN(tally->first_call, probe->index);
}

static struct pd_error *take_probes(struct pd_inventory *inventory, uint32_t section)
{
	uint64_t paths[PD_MAX_INLINE_DEPTH + 1];
	struct pd_cursor cur = pd_cursor_at(&inventory->probe_sections.items[section], 0);
	while (pd_cursor_left(&cur)) {
		const size_t offset = pd_cursor_offset(&cur);
		struct tally tally = { .first_call = UINT32_MAX, .paths = paths };
		if (!pd_walk_record(&cur, inventory->dialect,
				    (struct pd_probe_visitor){ tally_node, pd_ignore_sentinel,
							       tally_probe },
				    &tally))
			break;
		struct pd_function_summary *summary = summary_of(inventory, tally.guid);
		if (!summary ||
		    !pd_vec_push(&inventory->records,
				 (struct pd_record_link){ offset, section, summary->first_record }))
			return pd_no_memory();
		summary->first_record = (uint32_t)inventory->records.count - 1;
		summary->probes += tally.probes;
		summary->inlinees += tally.inlinees;
		summary->shape += tally.shape;
		summary->has_calls_and_blocks |=
			tally.first_call != UINT32_MAX && tally.last_block > 1;
		summary->has_call_before_block |= tally.first_call < tally.last_block;
		inventory->probes += tally.probes;
	}
	return pd_cursor_error(&cur);
}

struct pd_error *pd_inventory_take(struct pd_inventory *inventory)
{
	PD_TRY(take_descriptors(inventory));
	for (uint32_t i = 0; i < inventory->probe_sections.count; i++) {
		const struct pd_section *section = &inventory->probe_sections.items[i];
		PD_TRY(take_probes(inventory, i));
		pd_section_evict(section, 0, section->size);
	}
	return NULL;
}

struct inlinee_visitor {
	void (*visit)(void *context, uint64_t guid);
	void *context;
};

static void visit_node(void *context, const struct pd_raw_node *node)
{
	const struct inlinee_visitor *visitor = context;
	if (node->depth)
		visitor->visit(visitor->context, node->guid);
}

static void ignore_probe(void *context, const struct pd_raw_probe *probe)
{
	(void)context;
	(void)probe;
}

void pd_inventory_each_inlinee(const struct pd_inventory *inventory,
			       const struct pd_function_summary *function,
			       void (*visit)(void *context, uint64_t guid), void *context)
{
	struct inlinee_visitor visitor = { visit, context };
	for (uint32_t i = function->first_record; i != PD_NONE;) {
		const struct pd_record_link *record = &inventory->records.items[i];
		struct pd_cursor cur = pd_cursor_at(
			&inventory->probe_sections.items[record->section], record->offset);
		pd_walk_record(
			&cur, inventory->dialect,
			(struct pd_probe_visitor){ visit_node, pd_ignore_sentinel, ignore_probe },
			&visitor);
		i = record->next;
	}
}
