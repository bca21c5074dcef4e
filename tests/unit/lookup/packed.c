#include "lookup/packed.h"

#include "probes/format/probe_encode.h"
#include "probes/records/spans.h"
#include "unit/unit.h"

#define TEXT 0x400000
#define TEXT_SIZE 4096

/* What is unusual about a record. From FAR_PROBE on, it cannot be packed. */
enum oddity {
	NO_ODDITY,
	FEW_PROBES,
	DISCRIMINATORS,
	DELETED_PROBES,
	FAR_PROBE,
	LARGE_INDEX,
	LARGE_CALLSITE,
	ODDITIES
};

/* Writes a subtree with 3 probes a node, at random addresses. All records overlap. */
static void put_tree(struct pd_encoder *encoder, enum oddity oddity, uint32_t depth, uint64_t *seed)
{
	const uint32_t children = depth < (oddity == FEW_PROBES ? 1 : 4) ? 3 : 0;
	const uint32_t callsite = next_random(seed) % 1000 + (oddity == LARGE_CALLSITE) * 0x10000;
	pd_encode_node(encoder,
		       &(struct pd_raw_node){ next_random(seed), callsite, 3, children, depth });
	for (enum pd_probe_type type = 0; type < PD_PROBE_TYPES; type++) {
		const struct pd_raw_probe probe = {
			.index = next_random(seed) % 0x8000 + (oddity == LARGE_INDEX) * 0x8000,
			.discriminator = (uint32_t)next_random(seed),
			.flags = (uint8_t)(type |
					   (oddity == DISCRIMINATORS ? PD_FLAG_DISCRIMINATOR : 0)),
		};
		uint64_t address = TEXT + next_random(seed) % TEXT_SIZE / 8 * 8;
		if (oddity == DELETED_PROBES && type == PD_BLOCK)
			address = PD_DELETED_ADDRESS;
		if (oddity == FAR_PROBE && depth == 1)
			address += 1 << 28;
		pd_encode_probe(encoder, &probe, address);
	}
	for (uint32_t i = 0; i < children; i++)
		put_tree(encoder, oddity, depth + 1, seed);
}

static bool is_same_probe(const struct pd_probe_set *left, const struct pd_probe_set *right,
			  size_t row)
{
	const struct pd_probe *a = &left->probes.items[row], *b = &right->probes.items[row];
	for (uint32_t i = a->node, j = b->node; i != PD_NONE || j != PD_NONE;) {
		const struct pd_node *m = &left->nodes.items[i], *n = &right->nodes.items[j];
		if (m->guid != n->guid || m->callsite != n->callsite || m->depth != n->depth ||
		    m->record != n->record)
			return false;
		i = m->parent;
		j = n->parent;
	}
	return a->address == b->address && a->index == b->index && a->type == b->type &&
	       a->discriminator == b->discriminator && a->attributes == b->attributes &&
	       a->placement == b->placement;
}

/* Asks for an address, a range, and now and then all the addresses above those. */
static void compare_with_a_walk(struct pd_cache *cache, const struct pd_probes *probes,
				uint64_t *seed)
{
	const uint64_t address = TEXT - 64 + next_random(seed) % TEXT_SIZE / 8 * 8;
	const struct pd_range ranges[] = { { address, address },
					   { address + 9, address + 9 + next_random(seed) % 2000 },
					   { address + 2100, UINT64_MAX } };
	const struct pd_selection selection = { ranges, 1 + next_random(seed) % 3, NULL, 1 };
	PD_SCOPED(pd_probe_set) walked = { 0 };
	PD_SCOPED(pd_probe_set) copied = { 0 };
	assert_ok(pd_probe_set_select(&walked, probes, selection));
	assert_ok(pd_packed_select(cache, &copied, probes, selection));
	ck_assert_uint_eq(copied.probes.count, walked.probes.count);
	size_t same = 0;
	while (same < walked.probes.count && is_same_probe(&walked, &copied, same))
		same++;
	ck_assert_uint_eq(same, walked.probes.count);
}

PD_TEST(packed_records_give_the_answers_of_a_walk)
{
	uint64_t seed = 1;
	PD_SCOPED(pd_sink) sink = { 0 };
	struct pd_encoder encoder = { .sink = &sink };
	for (enum oddity oddity = 0; oddity < ODDITIES; oddity++)
		put_tree(&encoder, oddity, 0, &seed);
	const struct pd_section bytes = section_of((struct pd_bytes){ sink.data, sink.size });
	struct pd_elf elf = { 0 };
	PD_AUTO(pd_probes) *probes = pd_alloc_array(1, sizeof(*probes));
	probes->elf = &elf;
	probes->places = pd_alloc_array(ODDITIES, sizeof(*probes->places));
	ck_assert(pd_vec_push(&probes->sections,
			      (struct pd_probe_section){ bytes, NULL, 0, ODDITIES }));
	assert_ok(pd_scan_records(&bytes, PD_DIALECT_LLVM, 1, &probes->records));
	assert_ok(pd_spans_build(probes, 1));

	PD_SCOPED(pd_cache) cache;
	pd_cache_init(&cache, 1 << 20);
	for (int i = 0; i < 200; i++)
		compare_with_a_walk(&cache, probes, &seed);
	for (enum oddity oddity = 0; oddity < ODDITIES; oddity++) {
		const bool is_kept = pd_cache_acquire(&cache, oddity, &(bool){ false });
		ck_assert_int_eq(is_kept, oddity != FEW_PROBES && oddity < FAR_PROBE);
		if (is_kept)
			pd_cache_release(&cache, oddity);
	}
}
END_TEST
