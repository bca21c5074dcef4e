/*
 * Decodes only the probes that are in some address ranges, or that pass a filter.
 *
 * The spans give the records to read. Each is walked once, and a node enters the set only when a
 * probe in or below it is kept. If main has inlined f and g, and just one probe of g is wanted, the
 * set gets that probe and the nodes main and g. With many records, threads each fill a set of their
 * own, and these are joined and sorted by address.
 */
#include "probes/records/select.h"

#include "base/parallel.h"
#include "probes/records/spans.h"

/* With fewer records for a thread, starting it costs more than it saves. */
#define RECORDS_PER_TASK 256
#define RECORDS_PER_EVICTION 1024
#define NEAR_RANGES 4 /* on each side of the last range, that are searched first */

/*
 * One of the selection's ranges, or the gap between two. The next probe is usually in the same one
 * as the last, which saves a search.
 */
struct interval {
	uint64_t first, width; /* the last address is first + width */
	bool is_selected;
	size_t next_range; /* the number of this range, or of the one after the gap */
};

/* A node on the way from the top of the record to the current node. */
struct path_node {
	uint64_t guid;
	uint32_t callsite, number; /* `number` is its index in the set, once it is there */
	bool passes;		   /* whether it passes the filter */
};

/* A visitor that keeps a record's wanted probes, and only the nodes that lead to them. */
struct selector {
	const struct pd_selection *selection; /* without ranges, it takes unplaced probes too */
	const struct pd_section *section;
	struct pd_probe_set *set;
	uint32_t record, depth;
	uint64_t address, key;
	uint8_t placement;
	bool has_failed;	  /* memory ran out */
	struct interval interval; /* of the last address */
	struct path_node *path;	  /* from the top to the current node */
	uint32_t kept;		  /* how many of those are in the set */
};

/* The interval that holds `address`. Ranges around number `near` are tried before all the rest. */
static struct interval interval_at(const struct pd_selection *selection, size_t near,
				   uint64_t address)
{
	const struct pd_range *ranges = selection->ranges;
	const size_t count = selection->count;
	if (!ranges)
		return (struct interval){ 0, UINT64_MAX, true, 0 };
	size_t first = near - PD_MIN(near, NEAR_RANGES), end = PD_MIN(near + NEAR_RANGES, count);
	if ((first && ranges[first].first > address) ||
	    (end < count && ranges[end].first <= address)) {
		first = 0;
		end = count;
	}
	const size_t started =
		first + pd_count_up_to(ranges + first, end - first, sizeof(*ranges), address);
	const struct pd_range *below = started ? &ranges[started - 1] : NULL;
	if (below && address <= below->last)
		return (struct interval){ below->first, below->last - below->first, true,
					  started - 1 };
	const uint64_t gap = below ? below->last + 1 : 0;
	const uint64_t last = started < count ? ranges[started].first - 1 : UINT64_MAX;
	return (struct interval){ gap, last - gap, false, started };
}

PD_INLINE void select_node(void *context, const struct pd_raw_node *raw)
{
	struct selector *selector = context;
	const struct pd_filter *filter = selector->selection->filter;
	struct path_node *path_node = &selector->path[raw->depth];
	path_node->guid = raw->guid;
	path_node->callsite = raw->callsite;
	path_node->passes =
		!filter ||
		(raw->depth ? path_node[-1].passes : pd_filter_has(filter, selector->key)) ||
		pd_filter_has(filter, raw->guid);
	selector->depth = raw->depth;
	selector->kept = PD_MIN(selector->kept, raw->depth);
}

/* Adds to the set the nodes of the path that are not in it yet. False when memory runs out. */
PD_INLINE bool keep_path(struct selector *selector)
{
	struct pd_probe_set *set = selector->set;
	if (set->nodes.count + selector->depth + 1 >= PD_NONE ||
	    !pd_vec_reserve(&set->nodes, selector->depth + 1))
		return false;
	for (uint32_t depth = selector->kept; depth <= selector->depth; depth++) {
		struct path_node *path_node = &selector->path[depth];
		path_node->number = (uint32_t)set->nodes.count++;
		set->nodes.items[path_node->number] =
			(struct pd_node){ path_node->guid, depth ? path_node[-1].number : PD_NONE,
					  path_node->callsite, selector->record, depth };
	}
	selector->kept = selector->depth + 1;
	return true;
}

PD_INLINE void select_probe(void *context, const struct pd_raw_probe *raw)
{
	struct selector *selector = context;
	selector->address = pd_advance(selector->address, raw);
	const uint64_t address = pd_fit_address(selector->section, selector->address);
	if (pd_unlikely(address - selector->interval.first > selector->interval.width))
		selector->interval =
			interval_at(selector->selection, selector->interval.next_range, address);
	if (!selector->interval.is_selected || !selector->path[selector->depth].passes)
		return;
	struct pd_probe probe = pd_probe_of(raw, address, selector->placement);
	if (selector->selection->ranges && !pd_probe_is_placed(&probe))
		return;
	selector->has_failed |= selector->kept <= selector->depth && !keep_path(selector);
	probe.node = selector->path[selector->depth].number;
	selector->has_failed |= !pd_vec_push(&selector->set->probes, probe);
}

struct pd_error *pd_select_in_record(struct pd_probe_set *set, const struct pd_probes *probes,
				     size_t record, const struct pd_selection *selection)
{
	static const struct pd_probe_visitor visitor = { select_node, pd_ignore_sentinel,
							 select_probe };
	struct path_node path[PD_MAX_INLINE_DEPTH + 1];
	struct pd_cursor cur = pd_record_cursor(probes, record);
	struct selector selector = {
		.selection = selection,
		.section = cur.section,
		.set = set,
		.record = (uint32_t)record,
		.address = probes->places[record].base,
		.key = probes->records.items[record].key,
		.placement = (uint8_t)pd_record_placement(probes, record),
		.interval = interval_at(selection, 0, probes->places[record].base),
		.path = path,
	};
	if (!pd_walk_record(&cur, probes->dialect, visitor, &selector))
		return pd_record_changed(probes, record);
	return selector.has_failed ? pd_no_memory() : NULL;
}

struct pd_error *pd_probe_set_filter(struct pd_probe_set *set, const struct pd_probes *probes,
				     size_t record, const struct pd_filter *filter)
{
	pd_probe_set_clear(set);
	return pd_select_in_record(set, probes, record, &(struct pd_selection){ .filter = filter });
}

/* The records to decode, cut into parts that each have their own set. */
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
		error = pd_select_in_record(&set, job->probes, job->records->items[i].key,
					    &job->selection);
		if ((i + 1 - first) % RECORDS_PER_EVICTION == 0)
			pd_records_evict(job->probes,
					 job->records->items[i + 1 - RECORDS_PER_EVICTION].key,
					 job->records->items[i].key);
	}
	job->parts[part] = set;
	return error;
}

/* Moves the parts into one set. */
static struct pd_error *join_parts(struct pd_probe_set *set, const struct gathering *job)
{
	size_t probes = 0, nodes = 0;
	for (size_t i = 0; i < job->part_count; i++) {
		probes += job->parts[i].probes.count;
		nodes += job->parts[i].nodes.count;
	}
	if (nodes >= PD_NONE || !pd_vec_reserve(&set->probes, probes) ||
	    !pd_vec_reserve(&set->nodes, nodes))
		return pd_no_memory();
	for (size_t i = 0; i < job->part_count; i++) {
		if (!pd_probe_set_append(set, &job->parts[i]))
			return pd_no_memory();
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
