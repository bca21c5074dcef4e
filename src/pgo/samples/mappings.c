#include "pgo/samples/mappings.h"

#include "base/numbering.h"
#include "base/sort.h"

void pd_mappings_deinit(struct pd_mappings *mappings)
{
	pd_vec_each(epochs, &mappings->processes)
		free(epochs->items);
	pd_vec_free(&mappings->processes);
	pd_u64map_deinit(&mappings->by_pid);
	pd_arena_deinit(&mappings->pool.nodes);
}

static struct pd_epochs *epochs_of(const struct pd_mappings *mappings, uint32_t pid)
{
	const uint32_t number = pd_u64map_get(&mappings->by_pid, pid);
	return number == PD_NONE ? NULL : &mappings->processes.items[number];
}

/* The latest epoch of a process, or NULL if the process is unknown. */
static struct pd_epoch *latest(const struct pd_mappings *mappings, uint32_t pid)
{
	const struct pd_epochs *epochs = epochs_of(mappings, pid);
	return epochs && epochs->count ? pd_vec_last(epochs) : NULL;
}

struct pd_address_space pd_latest_space(const struct pd_mappings *mappings, uint32_t pid)
{
	const struct pd_epoch *epoch = latest(mappings, pid);
	return epoch ? epoch->space : (struct pd_address_space){ 0 };
}

/*
 * Appends an epoch to a process, and returns it; NULL without memory. It replaces the last one if
 * no time lies between them. Most processes have one or two, so the list grows from one.
 */
static struct pd_epoch *begin_epoch(struct pd_mappings *mappings, uint32_t pid,
				    struct pd_epoch epoch)
{
	const uint32_t number = pd_vec_find_or_add(&mappings->processes, &mappings->by_pid, pid,
						   (struct pd_epochs){ 0 });
	if (number == PD_NONE)
		return NULL;
	mappings->pool.seed = mappings->pool.seed ? mappings->pool.seed : mappings->by_pid.seed;
	struct pd_epochs *epochs = &mappings->processes.items[number];
	if (epochs->count && epoch.time <= pd_vec_last(epochs)->time)
		epoch.time = epochs->items[--epochs->count].time;
	if (epochs->count == epochs->capacity) {
		const uint32_t capacity = PD_MAX(2 * epochs->capacity, 1);
		struct pd_epoch *items = reallocarray(epochs->items, capacity, sizeof(*items));
		if (!items)
			return NULL;
		epochs->items = items;
		epochs->capacity = capacity;
	}
	epochs->items[epochs->count++] = epoch;
	return pd_vec_last(epochs);
}

bool pd_mappings_begin(struct pd_mappings *mappings, const struct pd_mapping_change *change)
{
	mappings->until = 0;
	/*
	 * In text, the child of a fork may be a thread, and then it shares what its process maps
	 * later.
	 */
	struct pd_epoch epoch = { change->time, .is_complete = change->kind == PD_MAPPING_EXEC };
	struct pd_epoch *parent = epoch.is_complete ? NULL : latest(mappings, change->parent);
	if (parent)
		epoch.space = pd_space_share(&mappings->pool, &parent->space);
	return begin_epoch(mappings, change->pid, epoch);
}

/*
 * Whether the range changes what is at an address that is mapped already. If it only repeats that,
 * it takes over the earlier time.
 */
static bool replaces(struct pd_address_space space, struct pd_mapped_range *range)
{
	uint64_t since = range->since;
	pd_each_overlap(old, space, range->start, range->end) {
		if (old->file != range->file || old->bias != range->bias)
			return true;
		since = PD_MIN(since, old->since);
	}
	range->since = since;
	return false;
}

bool pd_mappings_map(struct pd_mappings *mappings, struct pd_mapped_range range)
{
	mappings->until = 0;
	if (range.pid == PD_NO_PID) {
		range.since = 0;
		return pd_space_map(&mappings->pool, &mappings->kernel, range);
	}
	struct pd_epoch *epoch = latest(mappings, range.pid);
	if (!epoch) {
		epoch = begin_epoch(mappings, range.pid, (struct pd_epoch){ 0 });
	} else if (range.since > epoch->time && replaces(epoch->space, &range)) {
		const struct pd_epoch next = { range.since,
					       pd_space_share(&mappings->pool, &epoch->space),
					       epoch->is_complete };
		epoch = begin_epoch(mappings, range.pid, next);
	}
	if (!epoch || !pd_space_map(&mappings->pool, &epoch->space, range))
		return false;
	range.since = 0;
	return !(mappings->is_text || mappings->lacks_pids) ||
	       pd_space_map(&mappings->pool, &mappings->anywhere, range);
}

void pd_mappings_enter_slowly(struct pd_mappings *mappings, uint32_t pid)
{
	const struct pd_epochs *epochs = pid == PD_NO_PID ? NULL : epochs_of(mappings, pid);
	const size_t begun = epochs ? pd_vec_count_up_to(epochs, mappings->time) : 0;
	mappings->pid = pid;
	mappings->epoch = begun ? epochs->items[begun - 1] : (struct pd_epoch){ 0 };
	mappings->epoch.is_complete |= !mappings->is_text && pid != PD_NO_PID;
	mappings->from = mappings->epoch.time;
	mappings->until = epochs && begun < epochs->count ? epochs->items[begun].time : UINT64_MAX;
}

struct pd_mapping_answer pd_mapping_at(struct pd_mappings *mappings, uint64_t address)
{
	const struct pd_address_space spaces[] = { mappings->epoch.space, mappings->kernel,
						   mappings->anywhere, mappings->linked };
	const size_t known = 2, count = mappings->epoch.is_complete ? known : PD_COUNT(spaces);
	struct pd_mapping_answer answer = { .end = UINT64_MAX };
	for (size_t i = 0; i < count && !answer.range; i++) {
		const struct pd_mapped_range *range =
			pd_space_narrow(spaces[i], address, &answer.start, &answer.end);
		if (range && range->since > mappings->time) {
			mappings->until = PD_MIN(mappings->until, range->since);
		} else if (range) {
			mappings->from = PD_MAX(mappings->from, range->since);
			answer.range = range;
			answer.is_assumed = i >= known;
		}
	}
	return answer;
}
