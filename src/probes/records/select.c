/* Decodes just the probes that are in some address ranges, or that pass a filter. */
#include "base/parallel.h"
#include "probes/records/spans.h"

/* Below this, starting threads costs more than it saves. */
#define RECORDS_PER_TASK 256
#define RECORDS_PER_EVICTION 1024
#define NEAR_RANGES 4

/* Addresses that are all selected, or none. */
struct stretch {
	uint64_t first, width;
	bool is_selected;
	size_t next_range; /* the first that ends in it or after it */
};

struct step {
	uint64_t guid;
	uint32_t callsite, number;
	bool passes;
};

/* A visitor that keeps the wanted probes of a record, and of its nodes only those above them. */
struct sieve {
	const struct pd_selection *selection; /* no ranges: any probe, placed or not */
	const struct pd_section *section;
	struct pd_probe_set *set;
	uint32_t record, depth;
	uint64_t address, key;
	uint8_t placement;
	bool has_failed;
	struct stretch stretch; /* of the last address */
	struct step *path;	/* from the top to the current node */
	uint32_t kept;		/* how many of those are in the set */
};

/* Probes of one record are close together, so the range is usually near the last. */
static struct stretch stretch_at(const struct pd_selection *selection, size_t near,
				 uint64_t address)
{
	const struct pd_range *ranges = selection->ranges;
	const size_t count = selection->count;
	if (!ranges)
		return (struct stretch){ 0, UINT64_MAX, true, 0 };
	size_t first = near - PD_MIN(near, NEAR_RANGES), end = PD_MIN(near + NEAR_RANGES, count);
	if ((first && ranges[first].first > address) ||
	    (end < count && ranges[end].first <= address)) {
		first = 0;
		end = count;
	}
	const size_t started =
		first + pd_count_up_to(ranges + first, end - first, sizeof(*ranges), address);
	if (started && address <= ranges[started - 1].last)
		return (struct stretch){ ranges[started - 1].first,
					 ranges[started - 1].last - ranges[started - 1].first, true,
					 started - 1 };
	const uint64_t gap = started ? ranges[started - 1].last + 1 : 0;
	return (struct stretch){ gap,
				 (started < count ? ranges[started].first - 1 : UINT64_MAX) - gap,
				 false, started };
}

PD_INLINE void sift_node(void *context, const struct pd_raw_node *raw)
{
	struct sieve *sieve = context;
	const struct pd_filter *filter = sieve->selection->filter;
	struct step *step = &sieve->path[raw->depth];
	step->guid = raw->guid;
	step->callsite = raw->callsite;
	step->passes = !filter ||
		       (raw->depth ? step[-1].passes : pd_filter_has(filter, sieve->key)) ||
		       pd_filter_has(filter, raw->guid);
	sieve->depth = raw->depth;
	sieve->kept = PD_MIN(sieve->kept, raw->depth);
}

PD_INLINE bool keep_path(struct sieve *sieve)
{
	struct pd_probe_set *set = sieve->set;
	if (set->nodes.count + sieve->depth + 1 >= PD_NONE ||
	    !pd_vec_reserve(&set->nodes, sieve->depth + 1))
		return false;
	for (uint32_t depth = sieve->kept; depth <= sieve->depth; depth++) {
		struct step *step = &sieve->path[depth];
		step->number = (uint32_t)set->nodes.count++;
		set->nodes.items[step->number] =
			(struct pd_node){ step->guid, depth ? step[-1].number : PD_NONE,
					  step->callsite, sieve->record, depth };
	}
	sieve->kept = sieve->depth + 1;
	return true;
}

PD_INLINE void sift_probe(void *context, const struct pd_raw_probe *raw)
{
	struct sieve *sieve = context;
	sieve->address = pd_advance(sieve->address, raw);
	const uint64_t address = pd_fit_address(sieve->section, sieve->address);
	if (pd_unlikely(address - sieve->stretch.first > sieve->stretch.width))
		sieve->stretch = stretch_at(sieve->selection, sieve->stretch.next_range, address);
	if (!sieve->stretch.is_selected || !sieve->path[sieve->depth].passes)
		return;
	struct pd_probe probe = pd_probe_of(raw, address, sieve->placement);
	if (sieve->selection->ranges && !pd_probe_is_placed(&probe))
		return;
	sieve->has_failed |= sieve->kept <= sieve->depth && !keep_path(sieve);
	probe.node = sieve->path[sieve->depth].number;
	sieve->has_failed |= !pd_vec_push(&sieve->set->probes, probe);
}

static struct pd_error *sift_record(struct pd_probe_set *set, const struct pd_probes *probes,
				    size_t record, const struct pd_selection *selection)
{
	static const struct pd_probe_visitor visitor = { sift_node, pd_ignore_sentinel,
							 sift_probe };
	struct step path[PD_MAX_INLINE_DEPTH + 1];
	struct pd_cursor cur = pd_record_cursor(probes, record);
	struct sieve sieve = {
		.selection = selection,
		.section = cur.section,
		.set = set,
		.record = (uint32_t)record,
		.address = probes->places[record].base,
		.key = probes->records.items[record].key,
		.placement = (uint8_t)pd_record_placement(probes, record),
		.stretch = stretch_at(selection, 0, probes->places[record].base),
		.path = path,
	};
	if (!pd_walk_record(&cur, probes->dialect, visitor, &sieve))
		return pd_record_changed(probes, record);
	return sieve.has_failed ? pd_no_memory() : NULL;
}

struct pd_error *pd_probe_set_filter(struct pd_probe_set *set, const struct pd_probes *probes,
				     size_t record, const struct pd_filter *filter)
{
	pd_probe_set_clear(set);
	return sift_record(set, probes, record, &(struct pd_selection){ .filter = filter });
}

struct gathering {
	const struct pd_probes *probes;
	struct pd_selection selection;
	const struct pd_record_list *records;
	size_t part_count;
	struct pd_probe_set *parts;
};

static struct pd_error *gather_part(void *context, uint32_t worker, size_t part)
{
	(void)worker;
	const struct gathering *job = context;
	/* A copy, so that threads do not write to neighbouring memory. */
	struct pd_probe_set set = job->parts[part];
	struct pd_error *error = NULL;
	const size_t end = job->records->count * (part + 1) / job->part_count;
	const size_t first = job->records->count * part / job->part_count;
	for (size_t i = first; i < end && !error; i++) {
		error = sift_record(&set, job->probes, job->records->items[i].key, &job->selection);
		if ((i + 1 - first) % RECORDS_PER_EVICTION == 0)
			pd_records_evict(job->probes,
					 job->records->items[i + 1 - RECORDS_PER_EVICTION].key,
					 job->records->items[i].key);
	}
	job->parts[part] = set;
	return error;
}

static struct pd_error *join_parts(struct pd_probe_set *set, const struct gathering *job)
{
	size_t probes = 0;
	size_t nodes = 0;
	for (size_t i = 0; i < job->part_count; i++) {
		probes += job->parts[i].probes.count;
		nodes += job->parts[i].nodes.count;
	}
	if (nodes >= PD_NONE || !pd_vec_reserve(&set->probes, probes) ||
	    !pd_vec_reserve(&set->nodes, nodes))
		return pd_no_memory();
	for (size_t i = 0; i < job->part_count; i++) {
		const uint32_t shift = (uint32_t)set->nodes.count;
		pd_vec_each(node, &job->parts[i].nodes) {
			node->parent += node->depth ? shift : 0;
			set->nodes.items[set->nodes.count++] = *node;
		}
		pd_vec_each(probe, &job->parts[i].probes) {
			probe->node += shift;
			set->probes.items[set->probes.count++] = *probe;
		}
		pd_probe_set_deinit(&job->parts[i]);
	}
	return NULL;
}

static struct pd_error *gather_in_parallel(struct pd_probe_set *set, struct gathering *job)
{
	job->part_count =
		PD_MIN(job->records->count / RECORDS_PER_TASK, 8 * (size_t)job->selection.jobs);
	PD_FREE struct pd_probe_set *parts = pd_alloc_array(job->part_count, sizeof(*parts));
	if (!parts)
		return pd_no_memory();
	job->parts = parts;
	struct pd_error *error =
		pd_parallel_for(job->selection.jobs, job->part_count, gather_part, job);
	if (!error)
		error = join_parts(set, job);
	for (size_t i = 0; i < job->part_count; i++)
		pd_probe_set_deinit(&parts[i]);
	job->parts = NULL;
	return error;
}

struct pd_error *pd_probe_set_select(struct pd_probe_set *set, const struct pd_probes *probes,
				     struct pd_selection selection)
{
	pd_probe_set_clear(set);
	PD_FREE_VEC struct pd_record_list records = { 0 };
	PD_TRY(pd_spans_find(probes, selection.ranges, selection.count, &records));
	struct gathering job = { probes, selection, &records, 1, set };
	if (selection.jobs > 1 && records.count >= 2 * (size_t)RECORDS_PER_TASK)
		PD_TRY(gather_in_parallel(set, &job));
	else
		PD_TRY(gather_part(&job, 0, 0));
	return pd_vec_sort_by_key(&set->probes) ? NULL : pd_no_memory();
}
