/* The library's descriptors, probes, look-ups and discriminators. */
#include <inttypes.h>

#include "api/visit.h"
#include "probes/format/discriminator.h"

/* Addresses are looked up this many at a time, which bounds the probes held in memory. */
#define ADDRESSES_PER_BATCH 16384

/* Opens the probe tables for a visit. The caller holds the file's lock. */
static struct pd_error *open_tables(struct pd_visit *visit, size_t lookups)
{
	probedump_file *file = visit->file;
	PD_TRY(pd_probe_tables_open(file->binary, &visit->tables));
	file->lookups += PD_MIN(lookups, PD_MAX_INDEXED_LOOKUPS + 1);
	return file->lookups > PD_MAX_INDEXED_LOOKUPS ? pd_probe_tables_load_all(&visit->tables)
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
		const struct probedump_function function = pd_api_function(&descriptor->desc);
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

static struct pd_error *each_probe(struct pd_visit *visit)
{
	PD_TRY(PD_LOCKED(visit->file, open_tables(visit, SIZE_MAX)));
	PD_SCOPED(pd_probe_set) set = { 0 };
	for (size_t record = 0; record < visit->tables.probes.records.count && !visit->is_stopped;
	     record++) {
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, &visit->tables.probes, record));
		PD_TRY(pd_visit_probes(visit, &set, (struct pd_slice){ 0, set.probes.count }, 0,
				       PD_MATCH_EXACT));
	}
	return NULL;
}

probedump_error *probedump_each_probe(probedump_file *file, probedump_probe_visitor *visit,
				      void *context)
{
	PD_SCOPED(pd_visit) own = { .file = file, .visitor = visit, .context = context };
	return pd_api_result(file, each_probe(&own));
}

/* Whether any of the addresses is of code that could have probes. */
static bool has_code_in(const struct pd_elf *elf, struct pd_range range)
{
	pd_vec_each(section, &elf->sections) {
		if (pd_elf_is_code(section) && !pd_is_plt_section(section) && section->size &&
		    section->address <= range.last &&
		    range.first <= section->address + (section->size - 1))
			return true;
	}
	return false;
}

/* A range can have probes in one function, and have lost those of the next. */
static bool is_range(const struct pd_query *query)
{
	return query->kind == PD_QUERY_ALL && query->range.first < query->range.last;
}

/*
 * In a stripped file, most records have lost their symbols and so their addresses. A result for
 * code without a symbol would then mislead, so it is refused. The caller holds the lock if the
 * index is in use.
 */
static struct pd_error *refuse_if_stripped(struct pd_visit *visit, const struct pd_query *query)
{
	const struct pd_probe_totals *totals = &visit->tables.probes.totals;
	const struct pd_elf *elf = pd_binary_elf(visit->file->binary);
	const uint64_t address = pd_query_subject(query);
	const struct pd_symbols *symbols;
	PD_TRY(pd_probe_tables_symbols_around(&visit->tables, address, &symbols));
	if (!symbols->is_stripped)
		return NULL;
	const struct pd_range range = { address, query->range.last };
	const struct pd_symbol *symbol = pd_symbol_at(symbols, address);
	const bool is_named = symbol && range.last - symbol->address < pd_symbol_extent(symbol);
	const bool has_nameless_code = !is_named && has_code_in(elf, range);
	if (!has_nameless_code && totals->unresolved_probes != totals->probes)
		return NULL;
	return pd_error_create(
		PD_ERROR_ABSENT,
		"%s: the file is stripped, so the probes at 0x%" PRIx64
		" cannot be found; open the unstripped file, or name it as the debug_file option",
		elf->path, address);
}

/*
 * Looks up one batch of addresses. A query that cannot be answered leaves its error in *deferred,
 * and the others go on.
 */
static struct pd_error *answer(struct pd_visit *visit, struct pd_queries *queries,
			       struct pd_error **deferred)
{
	PD_SCOPED(pd_lookup) lookup = { .tables = &visit->tables,
					.cache = &visit->file->cache,
					.queries = queries,
					.jobs = pd_binary_options(visit->file->binary)->jobs,
					.needs_symbols = true };
	do {
		PD_TRY(WITH_TABLES(visit, pd_lookup_next(&lookup)));
		pd_vec_each(result, &lookup.results)
			PD_TRY(pd_visit_probes(visit, &lookup.set, result->rows,
					       result->query->item, result->match));
	} while (lookup.results.count && !visit->is_stopped);
	if (visit->is_stopped || !visit->tables.probes.totals.by_reason[PD_NO_SYMBOL])
		return NULL;
	pd_vec_each(query, queries) {
		if ((!query->is_answered || is_range(query)) && !*deferred)
			*deferred = WITH_TABLES(visit, refuse_if_stripped(visit, query));
	}
	return NULL;
}

static struct pd_error *open_linked(struct pd_visit *visit, size_t lookups)
{
	const struct pd_elf *elf = pd_binary_elf(visit->file->binary);
	if (elf->is_object)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: an object file has no addresses yet; look up in the linked program",
			elf->path);
	return PD_LOCKED(visit->file, open_tables(visit, lookups));
}

static struct pd_error *look_up(struct pd_visit *visit, const uint64_t *addresses, size_t count,
				uint32_t flags)
{
	if (flags & ~(uint32_t)(PROBEDUMP_NEAREST | PROBEDUMP_RETURN_ADDRESSES))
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
	PD_AUTO(pd_error) *deferred = NULL;
	for (size_t i = 0; i < count && !visit->is_stopped; i++) {
		struct pd_query *query = &queries.items[queries.count++];
		*query = pd_query_of_address(sorted[i].key, flags & PROBEDUMP_RETURN_ADDRESSES,
					     flags & PROBEDUMP_NEAREST ? PD_FALLBACK_NEAREST
								       : PD_FALLBACK_NONE);
		query->item = sorted[i].index;
		if (queries.count < ADDRESSES_PER_BATCH && i + 1 < count)
			continue;
		PD_TRY(answer(visit, &queries, &deferred));
		queries.count = 0;
		if (count > ADDRESSES_PER_BATCH && visit->tables.probes.records.count)
			pd_records_evict(&visit->tables.probes, 0, SIZE_MAX);
	}
	return visit->is_stopped ? NULL : PD_TAKE(deferred);
}

probedump_error *probedump_lookup(probedump_file *file, const uint64_t *addresses, size_t count,
				  uint32_t flags, probedump_probe_visitor *visit, void *context)
{
	PD_SCOPED(pd_visit) own = { .file = file, .visitor = visit, .context = context };
	return pd_api_result(file, look_up(&own, addresses, count, flags));
}

static struct pd_error *look_up_range(struct pd_visit *visit, uint64_t start, uint64_t end)
{
	if (start > end)
		return pd_api_misuse("a range ends before it starts");
	PD_TRY(open_linked(visit, 1));
	struct pd_query query = { .range = { start, end - 1 } };
	PD_AUTO(pd_error) *deferred = NULL;
	PD_TRY(answer(visit, &(struct pd_queries){ &query, start < end, 1 }, &deferred));
	return PD_TAKE(deferred);
}

probedump_error *probedump_lookup_range(probedump_file *file, uint64_t start, uint64_t end,
					probedump_probe_visitor *visit, void *context)
{
	PD_SCOPED(pd_visit) own = { .file = file, .visitor = visit, .context = context };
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
