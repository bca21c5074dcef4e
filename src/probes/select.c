/* Decodes just the probes that are in some address ranges, or that pass a filter. */
#include "base/parallel.h"
#include "probes/spans.h"

/* Below this, starting threads costs more than it saves. */
#define RECORDS_PER_TASK 256
#define RECORDS_PER_EVICTION 1024

/* Drops, from the record that was decoded last, the probes and nodes that are not wanted. */
struct sieve {
	const struct pd_probes *probes;
	struct pd_selection selection; /* no ranges: any probe, placed or not */
	PD_VEC(uint32_t) marks;	       /* for each node of the record */
};

static void sieve_deinit(struct sieve *sieve)
{
	pd_vec_free(&sieve->marks);
}

enum {
	PASSES_FILTER = 1,
	IS_NEEDED = 2
};

static void mark_passing(struct sieve *sieve, const struct pd_node *nodes, size_t first,
			 size_t count)
{
	const struct pd_filter *filter = sieve->selection.filter;
	uint32_t *marks = sieve->marks.items;
	const uint64_t key = sieve->probes->records.items[nodes[first].record].key;
	marks[0] = pd_filter_has(filter, nodes[first].guid) || pd_filter_has(filter, key);
	for (size_t i = 1; i < count; i++) {
		const struct pd_node *node = &nodes[first + i];
		marks[i] = marks[node->parent - first] || pd_filter_has(filter, node->guid);
	}
}

/* The ranges that the record's placed probes could be in. */
static struct pd_selection narrow(struct pd_selection selection, const struct pd_probe *probes,
				  size_t count)
{
	uint64_t low = UINT64_MAX;
	uint64_t high = 0;
	for (size_t i = 0; selection.count > 1 && i < count; i++) {
		low = PD_MIN(low, probes[i].address);
		high = PD_MAX(high, probes[i].address);
	}
	if (low > high)
		return selection;
	const size_t size = sizeof(*selection.ranges);
	const size_t started = pd_count_up_to(selection.ranges, selection.count, size, low);
	const size_t first = started ? started - 1 : 0;
	selection.count = pd_count_up_to(selection.ranges, selection.count, size, high) - first;
	selection.ranges += first;
	return selection;
}

static bool is_selected(const struct pd_selection *selection, const struct pd_probe *probe)
{
	if (!selection->ranges)
		return true;
	const size_t started = pd_count_up_to(selection->ranges, selection->count,
					      sizeof(*selection->ranges), probe->address);
	return started && probe->address <= selection->ranges[started - 1].last &&
	       pd_probe_is_placed(probe);
}

static void drop_unneeded_nodes(struct pd_probe_set *set, uint32_t *marks, size_t first_node,
				size_t first_probe)
{
	struct pd_node *nodes = set->nodes.items;
	for (size_t i = set->nodes.count - 1; i > first_node; i--)
		marks[nodes[i].parent - first_node] |= marks[i - first_node] & IS_NEEDED;
	/* From here on, a mark is the node's new number. */
	size_t kept = first_node;
	for (size_t i = first_node; i < set->nodes.count; i++) {
		if (!(marks[i - first_node] & IS_NEEDED))
			continue;
		marks[i - first_node] = (uint32_t)kept;
		nodes[kept] = nodes[i];
		if (i > first_node)
			nodes[kept].parent = marks[nodes[kept].parent - first_node];
		kept++;
	}
	set->nodes.count = kept;
	for (size_t i = first_probe; i < set->probes.count; i++)
		set->probes.items[i].node = marks[set->probes.items[i].node - first_node];
}

static struct pd_error *sift_record(struct sieve *sieve, struct pd_probe_set *set, size_t record)
{
	const size_t first_probe = set->probes.count;
	const size_t first_node = set->nodes.count;
	PD_TRY(pd_probe_set_decode(set, sieve->probes, record));
	if (!pd_vec_reserve(&sieve->marks, set->nodes.count - first_node))
		return pd_no_memory();
	mark_passing(sieve, set->nodes.items, first_node, set->nodes.count - first_node);

	struct pd_probe *probes = set->probes.items;
	const size_t end = set->probes.count;
	const struct pd_selection near =
		narrow(sieve->selection, probes + first_probe, end - first_probe);
	size_t kept = first_probe;
	for (size_t i = first_probe; i < end; i++) {
		uint32_t *mark = &sieve->marks.items[probes[i].node - first_node];
		if (*mark && is_selected(&near, &probes[i])) {
			*mark |= IS_NEEDED;
			probes[kept++] = probes[i];
		}
	}
	set->probes.count = kept;
	if (kept < end)
		drop_unneeded_nodes(set, sieve->marks.items, first_node, first_probe);
	return NULL;
}

struct pd_error *pd_probe_set_filter(struct pd_probe_set *set, const struct pd_probes *probes,
				     size_t record, const struct pd_filter *filter)
{
	PD_SCOPED(sieve) sieve = { .probes = probes, .selection.filter = filter };
	pd_probe_set_clear(set);
	return sift_record(&sieve, set, record);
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
	PD_SCOPED(sieve) sieve = { .probes = job->probes, .selection = job->selection };
	/* A copy, so that threads do not write to neighbouring memory. */
	struct pd_probe_set set = job->parts[part];
	struct pd_error *error = NULL;
	const size_t end = job->records->count * (part + 1) / job->part_count;
	const size_t first = job->records->count * part / job->part_count;
	for (size_t i = first; i < end && !error; i++) {
		error = sift_record(&sieve, &set, job->records->items[i].key);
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

struct pd_error *pd_ranges_merge(struct pd_ranges *ranges)
{
	if (!pd_vec_sort_by_key(ranges))
		return pd_no_memory();
	size_t kept = 0;
	pd_vec_each(range, ranges) {
		if (kept && range->first <= ranges->items[kept - 1].last)
			ranges->items[kept - 1].last =
				PD_MAX(ranges->items[kept - 1].last, range->last);
		else
			ranges->items[kept++] = *range;
	}
	ranges->count = kept;
	return NULL;
}
