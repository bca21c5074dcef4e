/*
 * The library's descriptors, probes, look-ups and discriminators. Results are converted to the
 * public structs one at a time, and lent to the caller's visitor.
 */
#include "api/file.h"
#include "lookup/lookup.h"
#include "probes/format/discriminator.h"

/* Addresses are looked up this many at a time, which bounds the probes held in memory. */
#define ADDRESSES_PER_BATCH 16384
/*
 * Only one thread at a time can use the index. So after this many look-ups in a file, its probe
 * tables are loaded whole, and threads then share them without the lock.
 */
#define MAX_INDEXED_LOOKUPS 16384

_Static_assert(PD_BLOCK == 0 + PROBEDUMP_BLOCK && PD_INDIRECT_CALL == 0 + PROBEDUMP_INDIRECT_CALL &&
		       PD_DIRECT_CALL == 0 + PROBEDUMP_DIRECT_CALL,
	       "the public types equal the internal ones");
_Static_assert(PD_EXACT == 0 + PROBEDUMP_EXACT && PD_GUESS == 0 + PROBEDUMP_GUESS &&
		       PD_UNRESOLVED == 0 + PROBEDUMP_UNRESOLVED &&
		       PD_DELETED == 0 + PROBEDUMP_DELETED,
	       "the public placements equal the internal ones");

/* One frame of an inline stack, with the function that it points to. */
struct link {
	struct probedump_frame frame;
	struct probedump_function function;
};

/* The state of one call that visits probes. */
struct visit {
	probedump_file *file;
	probedump_probe_visitor *visitor;
	void *context;
	bool is_stopped;
	struct pd_probe_tables tables;
	PD_VEC(struct link) chain; /* the last probe's inline stack, outermost first */
};

static void visit_deinit(struct visit *visit)
{
	pd_probe_tables_deinit(&visit->tables);
	pd_vec_free(&visit->chain);
}

static struct probedump_function function_of(const struct pd_desc *desc)
{
	return (struct probedump_function){ desc->guid, desc->checksum,
					    (const char *)desc->name.data, desc->name.size };
}

static struct pd_error *pass_to_visitor(struct visit *visit, const struct pd_probe_set *set,
					const struct pd_probe *probe, size_t query)
{
	const struct pd_node *own = &set->nodes.items[probe->node];
	const size_t known = visit->chain.count;
	if (own->depth >= known && !pd_vec_reserve(&visit->chain, own->depth + 1 - known))
		return pd_no_memory();
	visit->chain.count = PD_MAX(known, own->depth + 1);
	uint32_t index = probe->index;
	for (const struct pd_node *node = own;; node = &set->nodes.items[node->parent]) {
		struct link *link = &visit->chain.items[node->depth];
		/* Consecutive probes share most callers, so look a name up only if it changed. */
		if (node->depth >= known || link->function.guid != node->guid) {
			const struct pd_descriptor *found =
				pd_descriptor_of(&visit->tables.names, node->guid);
			link->function = function_of(
				found ? &found->desc : &(struct pd_desc){ .guid = node->guid });
		}
		link->frame =
			(struct probedump_frame){ &link->function,
						  node->depth ? &link[-1].frame : NULL, index };
		index = node->callsite;
		if (!node->depth)
			break;
	}
	const enum pd_reason reason = visit->tables.probes.places[own->record].reason;
	const struct probedump_probe shown = {
		.address = probe->address,
		.frame = &visit->chain.items[own->depth].frame,
		.doubt = reason ? pd_reason_name(reason) : NULL,
		.query = query,
		.type = probe->type,
		.placement = probe->placement,
		.discriminator = probe->discriminator,
	};
	visit->is_stopped = visit->visitor(visit->context, &shown);
	return NULL;
}

/* The caller holds the file's lock. */
static struct pd_error *open_tables(struct visit *visit, size_t lookups)
{
	probedump_file *file = visit->file;
	PD_TRY(pd_probe_tables_open(file->binary, &visit->tables));
	file->lookups += PD_MIN(lookups, MAX_INDEXED_LOOKUPS + 1);
	return file->lookups > MAX_INDEXED_LOOKUPS ? pd_probe_tables_load_all(&visit->tables)
						   : NULL;
}

/* Evaluates `call`, under the file's lock if it may read the index. */
#define WITH_TABLES(visit, call) \
	(pd_probe_tables_has_all(&(visit)->tables) ? (call) : PD_LOCKED((visit)->file, call))

static struct pd_error *each_descriptor(probedump_file *file, probedump_function_visitor *visit,
					void *context)
{
	const struct pd_descriptors *names;
	PD_TRY(PD_LOCKED(file, pd_binary_descriptors(file->binary, &names)));
	pd_vec_each(descriptor, &names->list) {
		const struct probedump_function function = function_of(&descriptor->desc);
		if (visit(context, &function))
			break;
	}
	return NULL;
}

probedump_error *probedump_each_descriptor(probedump_file *file, probedump_function_visitor *visit,
					   void *context)
{
	return pd_api_result(file, each_descriptor(file, visit, context));
}

static struct pd_error *each_probe(struct visit *visit)
{
	PD_TRY(PD_LOCKED(visit->file, open_tables(visit, SIZE_MAX)));
	PD_SCOPED(pd_probe_set) set = { 0 };
	for (size_t record = 0; record < visit->tables.probes.records.count && !visit->is_stopped;
	     record++) {
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, &visit->tables.probes, record));
		for (size_t i = 0; i < set.probes.count && !visit->is_stopped; i++)
			PD_TRY(pass_to_visitor(visit, &set, &set.probes.items[i], 0));
	}
	return NULL;
}

probedump_error *probedump_each_probe(probedump_file *file, probedump_probe_visitor *visit,
				      void *context)
{
	PD_SCOPED(visit) own = { .file = file, .visitor = visit, .context = context };
	return pd_api_result(file, each_probe(&own));
}

static struct pd_error *answer(struct visit *visit, struct pd_queries *queries)
{
	PD_SCOPED(pd_lookup) lookup = { .tables = &visit->tables,
					.queries = queries,
					.jobs = pd_binary_options(visit->file->binary)->jobs };
	do {
		PD_TRY(WITH_TABLES(visit, pd_lookup_next(&lookup)));
		pd_vec_each(result, &lookup.results) {
			for (size_t i = result->rows.first;
			     i < result->rows.end && !visit->is_stopped; i++)
				PD_TRY(pass_to_visitor(visit, &lookup.set,
						       &lookup.set.probes.items[i],
						       result->query->item));
		}
	} while (lookup.results.count && !visit->is_stopped);
	return NULL;
}

static struct pd_error *open_linked(struct visit *visit, size_t lookups)
{
	const struct pd_elf *elf = pd_binary_elf(visit->file->binary);
	if (elf->is_object)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: an object file has no addresses yet; look up in the linked program",
			elf->path);
	return PD_LOCKED(visit->file, open_tables(visit, lookups));
}

static struct pd_error *look_up(struct visit *visit, const uint64_t *addresses, size_t count,
				uint32_t flags)
{
	if (flags & ~(uint32_t)PROBEDUMP_NEAREST)
		return pd_api_misuse("a flag of probedump_lookup is unknown");
	if (count >= PD_NONE)
		return pd_api_misuse("one call takes fewer than 2^32 addresses");
	PD_TRY(open_linked(visit, count));
	PD_FREE struct pd_keyed *sorted = pd_alloc_array(count, sizeof(*sorted));
	PD_FREE_VEC struct pd_queries queries = { 0 };
	for (size_t i = 0; sorted && i < count; i++)
		sorted[i] = (struct pd_keyed){ addresses[i], (uint32_t)i };
	if (!sorted || !pd_sort_by_key(sorted, count, sizeof(*sorted)) ||
	    !pd_vec_reserve(&queries, PD_MIN(count, ADDRESSES_PER_BATCH)))
		return pd_no_memory();
	for (size_t i = 0; i < count && !visit->is_stopped; i++) {
		struct pd_query *query = &queries.items[queries.count++];
		const struct pd_range range = { sorted[i].key, sorted[i].key };
		PD_TRY(WITH_TABLES(visit, pd_query_of_code(&visit->tables, range,
							   flags & PROBEDUMP_NEAREST, query)));
		query->item = sorted[i].index;
		if (queries.count < ADDRESSES_PER_BATCH && i + 1 < count)
			continue;
		PD_TRY(answer(visit, &queries));
		queries.count = 0;
		if (count > ADDRESSES_PER_BATCH && visit->tables.probes.records.count)
			pd_records_evict(&visit->tables.probes, 0, SIZE_MAX);
	}
	return NULL;
}

probedump_error *probedump_lookup(probedump_file *file, const uint64_t *addresses, size_t count,
				  uint32_t flags, probedump_probe_visitor *visit, void *context)
{
	PD_SCOPED(visit) own = { .file = file, .visitor = visit, .context = context };
	return pd_api_result(file, look_up(&own, addresses, count, flags));
}

static struct pd_error *look_up_range(struct visit *visit, uint64_t start, uint64_t end)
{
	if (start > end)
		return pd_api_misuse("a range ends before it starts");
	PD_TRY(open_linked(visit, 1));
	struct pd_query query = { .range = { start, end - 1 } };
	return answer(visit, &(struct pd_queries){ &query, start < end, 1 });
}

probedump_error *probedump_lookup_range(probedump_file *file, uint64_t start, uint64_t end,
					probedump_probe_visitor *visit, void *context)
{
	PD_SCOPED(visit) own = { .file = file, .visitor = visit, .context = context };
	return pd_api_result(file, look_up_range(&own, start, end));
}

probedump_error *probedump_decode_discriminator(uint32_t value,
						struct probedump_discriminator *fields)
{
	if (fields->size < offsetof(struct probedump_discriminator, base) + sizeof(fields->base))
		return pd_api_result(
			NULL, pd_api_misuse("the size of the discriminator's fields is not set"));
	struct pd_discriminator own;
	const char *why = pd_discriminator_decode(value, &own);
	if (why)
		return pd_api_result(NULL, pd_error_create(PD_ERROR_ABSENT,
							   "%#x is no probe's discriminator: %s",
							   value, why));
	*fields = (struct probedump_discriminator){ fields->size, own.index,	  own.type,
						    own.factor,	  own.attributes, own.has_base,
						    own.base };
	return NULL;
}
