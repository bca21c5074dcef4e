#include "pgo/generate/checksums.h"

#include "base/numbering.h"
#include "object/elf/module.h"
#include "object/elf/segments.h"
#include "pgo/samples/coverage.h"

/* The descriptors and the top-level records of one name. */
struct namesakes {
	uint32_t first_descriptor;
	uint32_t next_descriptor; /* that of the next record; PD_NONE once they run out */
	bool has_more_records;	  /* than descriptors */
	const struct pd_record *first_record;
	uint32_t hottest; /* the node of the record that ran most, or PD_NONE */
};

/* What is known of one node of the set. */
struct node {
	uint32_t name;	     /* its namesakes; PD_NONE if it has no descriptor */
	uint32_t descriptor; /* the one in its record's place in the link, or PD_NONE */
	uint64_t count;	     /* the sum of its probes', if its name has several checksums */
};

struct chooser {
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	const struct pd_probe_set *set;
	struct node *nodes;
	PD_VEC(struct namesakes) namesakes;
	struct pd_u64map by_guid;   /* into `namesakes` */
	struct pd_u64map by_record; /* the top-level nodes */
	bool has_rivals;
};

static void chooser_deinit(struct chooser *chooser)
{
	free(chooser->nodes);
	pd_vec_free(&chooser->namesakes);
	pd_u64map_deinit(&chooser->by_guid);
	pd_u64map_deinit(&chooser->by_record);
}

static bool add_nodes(struct chooser *chooser)
{
	for (uint32_t i = 0; i < chooser->set->nodes.count; i++) {
		const struct pd_node *node = &chooser->set->nodes.items[i];
		const struct pd_descriptor *first = pd_descriptor_of(chooser->names, node->guid);
		chooser->nodes[i] = (struct node){ PD_NONE, PD_NONE, 0 };
		if (!first)
			continue;
		chooser->has_rivals |= first->has_several_checksums;
		const uint32_t index = (uint32_t)(first - chooser->names->list.items);
		chooser->nodes[i].name =
			pd_vec_find_or_add(&chooser->namesakes, &chooser->by_guid, node->guid,
					   (struct namesakes){ index, index, .hottest = PD_NONE });
		if (chooser->nodes[i].name == PD_NONE)
			return false;
		if (node->depth)
			continue;
		uint32_t *top = pd_u64map_at(&chooser->by_record, node->record);
		if (!top)
			return false;
		*top = i;
	}
	return true;
}

static struct pd_error *count_nodes(struct chooser *chooser, const struct pd_samples *samples)
{
	PD_SCOPED(pd_coverage) coverage = { 0 };
	PD_TRY(pd_coverage_of(samples, &coverage));
	pd_vec_each(probe, &chooser->set->probes)
		pd_saturating_add(&chooser->nodes[probe->node].count,
				  pd_coverage_at(&coverage, probe->address));
	return NULL;
}

/* Pairs the records of each name with its descriptors, in order. */
static void pair_records(struct chooser *chooser)
{
	for (size_t i = 0; i < chooser->probes->records.count; i++) {
		const struct pd_record *record = &chooser->probes->records.items[i];
		const uint32_t name = pd_u64map_get(&chooser->by_guid, record->guid);
		/* A fragment or a clone has a record of its own, but no descriptor. */
		if (name == PD_NONE || record->key != record->guid)
			continue;
		struct namesakes *own = &chooser->namesakes.items[name];
		const uint32_t descriptor = own->next_descriptor;
		own->first_record = own->first_record ? own->first_record : record;
		own->has_more_records |= descriptor == PD_NONE;
		if (descriptor != PD_NONE)
			own->next_descriptor = chooser->names->list.items[descriptor].same_guid;
		const uint32_t node = pd_u64map_get(&chooser->by_record, i);
		if (node == PD_NONE)
			continue;
		chooser->nodes[node].descriptor = descriptor;
		if (own->hottest == PD_NONE ||
		    chooser->nodes[node].count > chooser->nodes[own->hottest].count)
			own->hottest = node;
	}
}

/*
 * The descriptor of a name's hottest record, or PD_NONE if that cannot be told. Under
 * -ffunction-sections the linker keeps only the first descriptor of a name, even that of an
 * overridden weak function. That shows if the two records, without inlinees, differ in size.
 */
static uint32_t choose(const struct chooser *chooser, const struct namesakes *own)
{
	if (own->hottest != PD_NONE && !own->has_more_records && own->next_descriptor == PD_NONE)
		return chooser->nodes[own->hottest].descriptor;
	if (chooser->names->list.items[own->first_descriptor].has_several_checksums)
		return PD_NONE;
	if (own->hottest == PD_NONE)
		return own->first_descriptor;
	const struct pd_record *first = own->first_record;
	const struct pd_record *hottest =
		&chooser->probes->records.items[chooser->set->nodes.items[own->hottest].record];
	return first->probes == hottest->probes || first->nodes > 1 || hottest->nodes > 1
		       ? own->first_descriptor
		       : PD_NONE;
}

/* Where a name has several checksums, nothing says which of them an inlined copy has. */
static bool has_checksum_of(const struct chooser *chooser, const struct node *node, uint32_t chosen)
{
	const struct pd_descriptor *all = chooser->names->list.items;
	if (chosen == PD_NONE)
		return false;
	return !all[chooser->namesakes.items[node->name].first_descriptor].has_several_checksums ||
	       (node->descriptor != PD_NONE &&
		all[node->descriptor].desc.checksum == all[chosen].desc.checksum);
}

struct pd_error *pd_choose_descriptors(struct pd_binary *binary, const struct pd_samples *samples,
				       const struct pd_probe_set *set, bool *is_omitted,
				       struct pd_u64map *ret)
{
	PD_SCOPED(chooser) chooser = {
		.set = set,
		.nodes = pd_alloc_array(set->nodes.count, sizeof(struct node)),
	};
	PD_TRY(pd_binary_probes(binary, &chooser.probes));
	PD_TRY(pd_binary_descriptors(binary, &chooser.names));
	if (!chooser.nodes || !add_nodes(&chooser))
		return pd_no_memory();
	if (chooser.has_rivals)
		PD_TRY(count_nodes(&chooser, samples));
	pair_records(&chooser);

	size_t left_out = 0;
	struct pd_bytes example = { 0 };
	for (size_t i = 0; i < set->nodes.count; i++) {
		const struct node *node = &chooser.nodes[i];
		if (is_omitted[i])
			continue;
		uint32_t *chosen = pd_u64map_at(ret, set->nodes.items[i].guid);
		if (!chosen)
			return pd_no_memory();
		*chosen = choose(&chooser, &chooser.namesakes.items[node->name]);
		is_omitted[i] = !has_checksum_of(&chooser, node, *chosen);
		if (is_omitted[i] && !left_out++)
			example = pd_name_of(chooser.names, set->nodes.items[i].guid);
	}
	const struct pd_elf *elf = pd_binary_elf(binary);
	/* The kernel's aliases name static functions, so it does not compile with unique names. */
	const bool is_kernel = pd_elf_is_kernel(elf) || pd_elf_is_module(elf);
	if (left_out)
		pd_warn(pd_binary_options(binary)->reporter,
			"%s: the profile leaves out %zu record%s, such as %.*s, that the compiler could not tell from a different function of the same name; compile an inline function with the same macros and flags everywhere, link a strong function before the weak one, and %s",
			elf->path, left_out, pd_plural(left_out), PD_BYTES_ARG(example),
			is_kernel ? "rename a static one in the source if its samples matter"
				  : "compile with -funique-internal-linkage-names");
	return NULL;
}

void pd_assign_checksums(const struct pd_descriptors *names, const struct pd_u64map *chosen,
			 struct pd_profile *profile)
{
	pd_vec_each(frame, &profile->frames) {
		const uint32_t index =
			pd_u64map_get(chosen, profile->names.items[frame->name].guid);
		frame->checksum = index == PD_NONE ? 0 : names->list.items[index].desc.checksum;
		frame->has_checksum = true;
	}
}
