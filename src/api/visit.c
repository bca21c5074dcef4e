#include "api/visit.h"

#include "base/prefetch.h"

/* The names of a set this small, as of a single address, are fetched from memory side by side. */
#define FEW_NODES 256

_Static_assert(PD_BLOCK == 0 + PROBEDUMP_BLOCK && PD_INDIRECT_CALL == 0 + PROBEDUMP_INDIRECT_CALL &&
		       PD_DIRECT_CALL == 0 + PROBEDUMP_DIRECT_CALL,
	       "the public types equal the internal ones");
_Static_assert(PD_EXACT == 0 + PROBEDUMP_EXACT && PD_GUESS == 0 + PROBEDUMP_GUESS &&
		       PD_UNRESOLVED == 0 + PROBEDUMP_UNRESOLVED &&
		       PD_DELETED == 0 + PROBEDUMP_DELETED,
	       "the public placements equal the internal ones");
_Static_assert(PD_MATCH_EXACT == 0 + PROBEDUMP_MATCH_EXACT &&
		       PD_MATCH_SAME_BLOCK == 0 + PROBEDUMP_MATCH_SAME_BLOCK &&
		       PD_MATCH_OTHER_BLOCK == 0 + PROBEDUMP_MATCH_OTHER_BLOCK,
	       "the public matches equal the internal ones");

/* One frame of an inline stack, with what it points to. */
struct pd_lent_frame {
	struct probedump_frame frame;
	struct probedump_function function;
	struct pd_visit *visit;
	const struct pd_node *node;
};

void pd_visit_deinit(struct pd_visit *visit)
{
	pd_probe_tables_deinit(&visit->tables);
	pd_vec_free(&visit->frames);
	pd_vec_free(&visit->positions);
}

/*
 * Fills in the frames of visit->probe. The first `kept` are those of the probe before it in the
 * same set, and most of its callers are the same. False when memory runs out.
 */
static bool make_frames(struct pd_visit *visit, uint32_t kept)
{
	const struct pd_node *nodes = visit->set->nodes.items, *own = &nodes[visit->probe->node];
	const size_t known = visit->frames.count;
	if (own->depth >= visit->frames.capacity)
		kept = 0; /* the frames are about to move */
	if (own->depth >= known && !pd_vec_reserve(&visit->frames, own->depth + 1 - known))
		return false;
	visit->frames.count = PD_MAX(known, own->depth + 1);
	uint32_t index = visit->probe->index;
	for (const struct pd_node *node = own;; node = &nodes[node->parent]) {
		struct pd_lent_frame *lent = &visit->frames.items[node->depth];
		if (node->depth < kept && lent->node == node) {
			lent->frame.index = index;
			return true;
		}
		if (node->depth >= known || lent->function.guid != node->guid) {
			const struct pd_descriptor *found =
				pd_descriptor_of(&visit->tables.names, node->guid);
			lent->function = pd_api_function(
				found ? &found->desc : &(struct pd_desc){ .guid = node->guid });
		}
		lent->visit = visit;
		lent->node = node;
		lent->frame = (struct probedump_frame){ &lent->function,
							node->depth ? &lent[-1].frame : NULL, index,
							lent };
		index = node->callsite;
		if (!node->depth)
			return true;
	}
}

/* A name takes two reads from memory: of the hash table, and then of the descriptor. */
PD_INLINE void prefetch_names(const struct pd_descriptors *names, const struct pd_probe_set *set)
{
	pd_vec_each(node, &set->nodes)
		pd_u64map_prefetch(&names->by_guid, node->guid);
	pd_vec_each(node, &set->nodes) {
		const struct pd_descriptor *found = pd_descriptor_of(names, node->guid);
		if (found)
			pd_prefetch(&found->desc, sizeof(found->desc));
	}
}

struct pd_error *pd_visit_probes(struct pd_visit *visit, const struct pd_probe_set *set,
				 struct pd_slice rows, size_t query, enum pd_match match)
{
	visit->set = set;
	uint32_t kept = 0;
	if (!visit->frames.count && set->nodes.count <= FEW_NODES)
		prefetch_names(&visit->tables.names, set);
	for (size_t i = rows.first; i < rows.end && !visit->is_stopped; i++) {
		const struct pd_probe *probe = visit->probe = &set->probes.items[i];
		const struct pd_node *node = &set->nodes.items[probe->node];
		visit->positions.count = 0;
		if (!make_frames(visit, kept))
			return pd_no_memory();
		kept = node->depth + 1;
		const enum pd_reason reason =
			probe->placement == PD_EXACT
				? PD_NO_REASON
				: visit->tables.probes.places[node->record].reason;
		const struct probedump_probe shown = {
			.address = probe->address,
			.frame = &visit->frames.items[node->depth].frame,
			.doubt = reason ? pd_reason_name(reason) : NULL,
			.query = query,
			.type = probe->type,
			.placement = probe->placement,
			.discriminator = probe->discriminator,
			.match = match,
		};
		visit->is_stopped = visit->visitor(visit->context, &shown);
	}
	return NULL;
}

/* Fills in the positions of all frames of visit->probe. The caller holds the file's lock. */
static struct pd_error *locate(struct pd_visit *visit)
{
	struct pd_source *source = &visit->file->source;
	const size_t count = visit->set->nodes.items[visit->probe->node].depth + 1;
	PD_TRY(pd_binary_dwarf(visit->file->binary, &source->dwarf));
	if (!pd_vec_reserve(&visit->positions, count))
		return pd_no_memory();
	memset(visit->positions.items, 0, count * sizeof(*visit->positions.items));
	source->probes = &visit->tables.probes;
	if (pd_probe_is_placed(visit->probe))
		pd_source_locate(source, visit->set, visit->probe, visit->positions.items);
	PD_TRY(pd_dwarf_failure(source->dwarf));
	visit->positions.count = count;
	return NULL;
}

static struct pd_error *find_source(const struct pd_lent_frame *lent, struct probedump_source *ret)
{
	struct pd_visit *visit = lent->visit;
	if (ret->size < offsetof(struct probedump_source, column) + sizeof(ret->column))
		return pd_api_misuse("the size of the source position is not set");
	if (!visit->positions.count)
		PD_TRY(PD_LOCKED(visit->file, locate(visit)));
	const struct pd_frame *position = &visit->positions.items[lent - visit->frames.items];
	*ret = (struct probedump_source){ ret->size,
					  position->file.size ? (const char *)position->file.data
							      : NULL,
					  position->file.size, position->line, position->column };
	return NULL;
}

probedump_error *probedump_frame_source(const struct probedump_frame *frame,
					struct probedump_source *source)
{
	const struct pd_lent_frame *lent = frame->internal;
	return pd_api_result(lent->visit->file, find_source(lent, source));
}
