/*
 * Each block of the profile gets the probes between its start and its end in the binary. They are
 * written in BOLT's compact form, where inline-tree nodes that have the same probe indices share an
 * entry. Probes 1 and 2 of node 0, with probe 1 of nodes 3 and 4, become:
 *
 *   probes: [ { ids: [ 3, 4 ] }, { blk: [ 1, 2 ] } ]
 *
 * Each function also gets its inline tree, and the profile gets the table of GUIDs and checksums
 * that the trees refer to.
 */
#include "pgo/bolt/fill.h"

#include <inttypes.h>

#include "base/numbering.h"
#include "pgo/bolt/trees.h"

/* One node's block probes in a block. */
struct group {
	const struct pd_keyed *probes; /* keyed by node and index */
	size_t count;
};

struct filler {
	const struct pd_bolt_link *link;
	struct pd_bolt_trees trees;
	struct pd_yaml_edits edits;
	struct pd_probe_set set;
	struct pd_sink value;
	PD_VEC(struct pd_keyed) blocks, calls; /* the probes of one block */
	PD_VEC(struct group) groups;
	bool out_of_memory;
};

static void filler_deinit(struct filler *filler)
{
	pd_bolt_trees_deinit(&filler->trees);
	pd_yaml_edits_deinit(&filler->edits);
	pd_probe_set_deinit(&filler->set);
	pd_sink_deinit(&filler->value);
	pd_vec_free(&filler->blocks);
	pd_vec_free(&filler->calls);
	pd_vec_free(&filler->groups);
}

/*
 * Sets the key to filler->value, and clears that. If it is empty, an existing key is set to
 * `empty`, and none is added.
 */
static void set_key(struct filler *filler, struct pd_yaml_collection mapping,
		    struct pd_yaml_pair pair, const char *key, const char *empty)
{
	if (!filler->value.size && pair.end)
		pd_put(&filler->value, empty);
	if (filler->value.size)
		pd_yaml_set(&filler->edits, mapping, pair, key, pd_sink_bytes(&filler->value));
	filler->value.size = 0;
}

static void begin_item(struct pd_sink *list)
{
	pd_put(list, list->size ? ", " : "[ ");
}

static void end_list(struct pd_sink *list)
{
	pd_put(list, list->size ? " ]" : "");
}

static int compare_indices(const struct group *a, const struct group *b)
{
	for (size_t i = 0; i < PD_MIN(a->count, b->count); i++) {
		if ((uint32_t)a->probes[i].key != (uint32_t)b->probes[i].key)
			return PD_COMPARE((uint32_t)a->probes[i].key, (uint32_t)b->probes[i].key);
	}
	return PD_COMPARE(a->count, b->count);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	const int by_indices = compare_indices(a, b);
	return by_indices ? by_indices : PD_COMPARE(a->probes->key, b->probes->key);
}

/*
 * Writes the entry of nodes that have the same probes. `blk` defaults to [ 1 ], and `ids` to [ 0 ].
 */
static void put_entry(struct pd_sink *sink, const struct group *groups, size_t count)
{
	const bool has_indices = groups->count > 1 || (uint32_t)groups->probes->key != 1;
	const bool has_nodes = count > 1 || groups->probes->key >> 32;
	begin_item(sink);
	pd_put(sink, "{ ");
	for (size_t i = 0; has_indices && i < groups->count; i++)
		pd_put_labelled(sink, i ? ", " : "blk: [ ", (uint32_t)groups->probes[i].key);
	pd_put(sink, !has_indices ? "" : has_nodes ? " ], " : " ]");
	for (size_t i = 0; has_nodes && i < count; i++)
		pd_put_labelled(sink, i ? ", " : "ids: [ ", groups[i].probes->key >> 32);
	pd_put(sink, has_nodes ? " ] }" : " }");
}

static void put_block_probes(struct filler *filler)
{
	filler->groups.count = 0;
	filler->out_of_memory |= !pd_vec_sort_by_key(&filler->blocks);
	pd_vec_each(probe, &filler->blocks) {
		if (filler->groups.count && probe[-1].key >> 32 == probe->key >> 32)
			pd_vec_last(&filler->groups)->count++;
		else
			filler->out_of_memory |=
				!pd_vec_push(&filler->groups, (struct group){ probe, 1 });
	}
	pd_vec_sort(&filler->groups, compare_groups);
	const struct group *groups = filler->groups.items;
	for (size_t first = 0, end = 1; first < filler->groups.count; first = end++) {
		while (end < filler->groups.count && !compare_indices(&groups[first], &groups[end]))
			end++;
		put_entry(&filler->value, &groups[first], end - first);
	}
	end_list(&filler->value);
}

static void mark_call(struct filler *filler, const struct pd_bolt_call *call,
		      const struct pd_probe *probe)
{
	if (probe)
		pd_put_decimal(&filler->value, probe->index);
	set_key(filler, call->place, call->keys[PD_BOLT_PROBE], "pp", "0");
	if (probe && probe->node)
		pd_put_decimal(&filler->value, probe->node);
	set_key(filler, call->place, call->keys[PD_BOLT_NODE], "ppn", "0");
	pd_put(&filler->value, probe && probe->type == PD_INDIRECT_CALL ? "true" : "");
	set_key(filler, call->place, call->keys[PD_BOLT_INDIRECT], "ind", "false");
}

/*
 * Gives each listed call its probe. A call that never ran is not listed, so it is added with count
 * 0.
 */
static void fill_calls(struct filler *filler, const struct pd_bolt_block *block)
{
	PD_SCOPED(pd_u64map) listed = { 0 };
	pd_bolt_each(call, &filler->link->profile->calls, block->calls) {
		const size_t end = pd_vec_count_up_to(&filler->calls, call->offset);
		const struct pd_keyed *found =
			end && filler->calls.items[end - 1].key == call->offset
				? &filler->calls.items[end - 1]
				: NULL;
		mark_call(filler, call, found ? &filler->set.probes.items[found->index] : NULL);
		filler->out_of_memory |= pd_u64map_number(&listed, call->offset) == PD_NONE;
	}
	const bool has_list = block->calls.first < block->calls.end;
	pd_vec_each(call, &filler->calls) {
		const struct pd_probe *probe = &filler->set.probes.items[call->index];
		if (pd_u64map_get(&listed, call->key) != PD_NONE)
			continue;
		if (!has_list)
			begin_item(&filler->value);
		pd_put_format(&filler->value, "{ off: 0x%" PRIX64 ", fid: 0, cnt: 0, pp: %" PRIu32,
			      call->key, probe->index);
		if (probe->node)
			pd_put_labelled(&filler->value, ", ppn: ", probe->node);
		pd_put(&filler->value, probe->type == PD_INDIRECT_CALL ? ", ind: true }" : " }");
		if (has_list) {
			pd_yaml_append(&filler->edits, block->call_list,
				       pd_sink_bytes(&filler->value));
			filler->value.size = 0;
		}
	}
	end_list(&filler->value);
	if (filler->value.size)
		set_key(filler, block->place, block->calls_key, "calls", "");
}

static bool fill_block(struct filler *filler, const struct pd_bolt_block *block,
		       struct pd_block_place place)
{
	const struct pd_probe_set *set = &filler->set;
	filler->blocks.count = filler->calls.count = 0;
	for (size_t i = pd_vec_count_below(&set->probes, place.start);
	     i < set->probes.count && set->probes.items[i].address < place.end; i++) {
		const struct pd_probe *probe = &set->probes.items[i];
		const struct pd_keyed call = { probe->address - place.start, (uint32_t)i };
		if (probe->type == PD_BLOCK)
			filler->out_of_memory |= !pd_vec_push(
				&filler->blocks,
				(struct pd_keyed){ pd_pair(probe->node, probe->index), 0 });
		else if (filler->calls.count && pd_vec_last(&filler->calls)->key == call.key)
			*pd_vec_last(&filler->calls) = call;
		else
			filler->out_of_memory |= !pd_vec_push(&filler->calls, call);
	}
	fill_calls(filler, block);
	put_block_probes(filler);
	set_key(filler, block->place, block->probes_key, "probes", "[ ]");
	return filler->blocks.count || filler->calls.count;
}

/* Writes each node relative to the one before, as read_tree in profile.c explains. */
static void put_tree(struct filler *filler)
{
	struct pd_sink *sink = &filler->value;
	uint32_t last_parent = 0, last_function = 0;
	pd_vec_each(node, &filler->set.nodes) {
		const uint32_t function = pd_u64map_get(&filler->trees.by_guid, node->guid);
		const uint32_t parent = node->depth ? node->parent : 0;
		begin_item(sink);
		pd_put(sink, "{ ");
		const size_t start = sink->size;
		if (function != last_function)
			pd_put_labelled(sink, "g: ", function);
		if (parent != last_parent)
			pd_put_labelled(sink,
					sink->size > start ? ", p: " : "p: ", parent - last_parent);
		if (node->callsite)
			pd_put_labelled(sink,
					sink->size > start ? ", cs: " : "cs: ", node->callsite);
		pd_put(sink, " }");
		last_parent = parent;
		last_function = function;
	}
	end_list(sink);
}

static void put_hexadecimals(struct pd_sink *sink, const struct pd_bolt_numbers *numbers)
{
	pd_vec_each(number, numbers)
		pd_put_format(sink, "%s0x%" PRIX64, number == numbers->items ? "" : ", ", *number);
}

static void put_table(struct filler *filler)
{
	const struct pd_bolt_trees *trees = &filler->trees;
	const bool is_flow = filler->link->profile->place.is_flow;
	struct pd_sink *sink = &filler->value;
	pd_put(sink, is_flow ? "{ gs: [ " : "\ngs:              [ ");
	put_hexadecimals(sink, &trees->guids);
	pd_put(sink, is_flow ? " ], gh: [ " : " ]\ngh:              [ ");
	pd_vec_each(guid, &trees->guids)
		pd_put_labelled(
			sink, guid == trees->guids.items ? "" : ", ",
			pd_u64map_get(&trees->by_checksum,
				      pd_descriptor_of(filler->link->names, *guid)->desc.checksum));
	pd_put(sink, is_flow ? " ], hs: [ " : " ]\nhs:              [ ");
	put_hexadecimals(sink, &trees->checksums);
	pd_put(sink, is_flow ? " ] }" : " ]");
}

/*
 * The probes that a profile already has are replaced. This refuses if some of them cannot be found
 * in the binary, and so would be lost.
 */
static struct pd_error *refuse_loss(const struct filler *filler)
{
	const struct pd_bolt_link *link = filler->link;
	const struct pd_bolt_profile *profile = link->profile;
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct pd_bolt_yaml_function *function = &profile->functions.items[i];
		for (uint32_t at = function->blocks.first; at < function->blocks.end; at++) {
			const struct pd_bolt_block *block = &profile->blocks.items[at];
			if (block->probes.first < block->probes.end &&
			    (filler->trees.records[i] == PD_NONE ||
			     link->places[at].verdict != PD_BLOCK_PLACED))
				return pd_error_create(
					PD_ERROR_REFUSED,
					"%s: block %u of %.*s has probes that %s cannot give back, so they would be lost; keep this profile, or fill one that has no probes",
					profile->path, block->id, PD_BYTES_ARG(function->name),
					link->probes->elf->path);
		}
	}
	return NULL;
}

struct pd_error *pd_bolt_fill(const struct pd_bolt_link *link, struct pd_sink *sink,
			      struct pd_bolt_fill_summary *ret)
{
	const struct pd_bolt_profile *profile = link->profile;
	PD_SCOPED(filler) filler = { .link = link };
	PD_TRY(pd_bolt_trees_find(link, &filler.trees));
	*ret = (struct pd_bolt_fill_summary){ .uncertain = filler.trees.uncertain };
	PD_TRY(refuse_loss(&filler));
	if (!filler.trees.guids.count)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: none of its functions has probes that are certain; compile with -g -fpseudo-probe-for-profiling, and see --verify",
			profile->path);
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct pd_bolt_yaml_function *function = &profile->functions.items[i];
		pd_probe_set_clear(&filler.set);
		if (filler.trees.records[i] != PD_NONE)
			PD_TRY(pd_bolt_tree_decode(link->probes, filler.trees.records[i],
						   &filler.set));
		for (uint32_t at = function->blocks.first; at < function->blocks.end; at++)
			ret->blocks +=
				fill_block(&filler, &profile->blocks.items[at], link->places[at]);
		put_tree(&filler);
		set_key(&filler, function->place, function->tree_key, "inline_tree", "[ ]");
		ret->functions += filler.set.nodes.count > 0;
	}
	put_table(&filler);
	set_key(&filler, profile->place, profile->table_key, "pseudo_probe_desc", "");
	return filler.out_of_memory || filler.value.error ||
			       !pd_yaml_write(&filler.edits, profile->text, sink)
		       ? pd_no_memory()
		       : NULL;
}
