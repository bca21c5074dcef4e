/*
 * An edit to a function renumbers its probes. To show where the edit was, the calls in the profile
 * are aligned with those in the build by the longest common subsequence of their callees, as
 * clang's stale-profile matching does:
 *
 *   profile   2:open   3:read   4:log   5:close
 *   build     2:open   4:read           5:close
 *
 * Here read has moved, log is gone, and the edit lies after the line of open. The alignment is the
 * usual dynamic programme, with a table of the profile's calls by the build's.
 */
#include "pgo/staleness/losses.h"

#include "base/bounds.h"
#include "base/numbering.h"
#include "lookup/filter.h"
#include "object/names/guid.h"

/* A call site of a stale function, summed over its records. */
struct call {
	uint64_t key;	 /* a pair of the lost function and the probe index */
	uint32_t callee; /* the most called one */
	uint64_t callee_count;
	pd_u128 samples;
};

struct pd_loss_locator {
	const struct pd_staleness *staleness;
	struct pd_losses *losses;
	const struct pd_filter *filter;
	struct pd_filter wanted;
	bool *is_located;	/* for each lost function */
	struct pd_u64map stale; /* from a GUID to its lost function */
	PD_VEC(struct call) calls;
	struct pd_u64map by_call;
	struct pd_probe_sites sites;		    /* of the file that is being added */
	PD_VEC(const struct pd_probe_site *) built; /* the build's calls in one function */
	PD_VEC(uint32_t) scores;		    /* the table of one alignment */
};

void pd_losses_deinit(struct pd_losses *losses)
{
	struct pd_loss_locator *locator = losses->locator;
	if (locator) {
		pd_filter_deinit(&locator->wanted);
		pd_u64map_deinit(&locator->stale);
		pd_vec_free(&locator->calls);
		pd_u64map_deinit(&locator->by_call);
		pd_probe_sites_deinit(&locator->sites);
		pd_vec_free(&locator->built);
		pd_vec_free(&locator->scores);
		free(locator->is_located);
		free(locator);
	}
	pd_vec_free(&losses->positions);
	pd_vec_free(&losses->calls);
	pd_vec_free(&losses->files);
	pd_arena_deinit(&losses->copies);
}

/* Makes the position outlive its binary. False when memory runs out. */
static bool detach_position(struct pd_losses *losses, struct pd_frame *position)
{
	position->function = NULL;
	position->file = pd_arena_copy(&losses->copies, position->file);
	position->folder =
		(const char *)pd_arena_copy(&losses->copies,
					    pd_bytes_of(position->folder ? position->folder : ""))
			.data;
	return position->file.data && position->folder;
}

/* NULL when memory runs out. */
static const struct pd_probe_site *copy_site(struct pd_losses *losses,
					     const struct pd_probe_site *site)
{
	struct pd_probe_site *copy = pd_arena_alloc(&losses->copies, sizeof(*copy));
	if (!copy)
		return NULL;
	*copy = *site;
	copy->callee_symbol = NULL;
	return detach_position(losses, &copy->position) ? copy : NULL;
}

static void add_callee(struct call *call, uint32_t name, uint64_t count)
{
	if (call->callee == PD_NONE || count > call->callee_count) {
		call->callee = name;
		call->callee_count = count;
	}
}

static bool add_call(struct pd_loss_locator *locator, uint32_t function,
		     const struct pd_profile_site *site)
{
	const struct pd_profile *profile = locator->staleness->profile;
	const uint64_t key = pd_pair(function, site->location.offset);
	const uint32_t number = pd_vec_find_or_add(&locator->calls, &locator->by_call, key,
						   (struct call){ .key = key, .callee = PD_NONE });
	if (number == PD_NONE)
		return false;
	struct call *call = &locator->calls.items[number];
	call->samples += site->count;
	pd_profile_each(target, &profile->targets, site->first_target)
		add_callee(call, target->name, target->count);
	pd_profile_each(child, &profile->frames, site->first_child) {
		add_callee(call, child->name, child->total);
		call->samples += child->link == PD_PROFILE_INLINED ? child->total : 0;
	}
	return true;
}

static bool gather_calls(struct pd_loss_locator *locator)
{
	const struct pd_profile *profile = locator->staleness->profile;
	pd_vec_each(site, &profile->sites) {
		const uint32_t function = pd_u64map_get(
			&locator->stale, pd_profile_name_of(profile, site->frame)->guid);
		if (function != PD_NONE &&
		    (site->first_target != PD_NONE || site->first_child != PD_NONE) &&
		    !add_call(locator, function, site))
			return false;
	}
	return pd_vec_sort_by_key(&locator->calls);
}

/* Pairing two calls scores 2 for the same callee, 1 if the build's is indirect, and otherwise 0. */
static uint32_t pair_score(const struct pd_loss_locator *locator, const struct call *call,
			   size_t built)
{
	const struct pd_probe_site *site = locator->built.items[built];
	const uint64_t callee = locator->staleness->profile->names.items[call->callee].guid;
	return pd_probe_site_calls(&locator->sites, site, callee) ? 2 : site->is_indirect;
}

/* Cell (i, j) gets the best score for the profile's calls from i on and the build's from j on. */
static bool score_alignments(struct pd_loss_locator *locator, const struct call *calls,
			     size_t count)
{
	const size_t width = locator->built.count + 1;
	if (!pd_vec_reserve(&locator->scores, (count + 1) * width))
		return false;
	uint32_t *cells = memset(locator->scores.items, 0, (count + 1) * width * sizeof(*cells));
	for (size_t i = count; i--;) {
		for (size_t j = width - 1; j--;) {
			uint32_t *cell = &cells[i * width + j];
			const uint32_t paired = pair_score(locator, &calls[i], j) + cell[width + 1];
			const uint32_t skipped = PD_MAX(cell[1], cell[width]);
			*cell = PD_MAX(paired, skipped);
		}
	}
	return true;
}

/* Follows the best alignment of one function's calls, and lists those that moved or are gone. */
static bool align_calls(struct pd_loss_locator *locator, const struct call *calls, size_t count)
{
	const size_t function = calls->key >> 32;
	struct pd_losses *losses = locator->losses;
	const struct pd_slice own = pd_probe_sites_of(
		&locator->sites, locator->staleness->lost_functions.items[function].build_guid);
	locator->built.count = 0;
	for (size_t i = own.first; i < own.end; i++) {
		const struct pd_probe_site *site = &locator->sites.list.items[i];
		if (site->is_call && !pd_vec_push(&locator->built, site))
			return false;
	}
	const size_t width = locator->built.count + 1;
	/* Without any probe, the function's code was discarded, which says nothing of its calls. */
	if (own.first == own.end || count > PD_MAX_CALL_PAIRS / width)
		return true;
	if (!score_alignments(locator, calls, count))
		return false;
	const struct pd_probe_site *kept = &locator->sites.list.items[own.first];
	for (size_t i = 0, j = 0; i < count; i++) {
		const uint32_t *row = &locator->scores.items[i * width];
		const struct pd_probe_site *now = NULL;
		for (; !now && j + 1 < width; j++) {
			const uint32_t score = pair_score(locator, &calls[i], j);
			if (score && row[j] == score + row[width + j + 1])
				now = locator->built.items[j];
			else if (row[j] == row[width + j])
				break;
		}
		if (now && now->index == (uint32_t)calls[i].key) {
			kept = kept && now->position.line ? now : kept;
			continue;
		}
		const struct pd_mismatched_call call = {
			.function = function,
			.index = (uint32_t)calls[i].key,
			.callee = locator->staleness->profile->names.items[calls[i].callee],
			.samples = calls[i].samples,
			.now = now ? copy_site(losses, now) : NULL,
			.kept_line = kept ? kept->position.line : 0,
		};
		kept = NULL;
		if ((now && !call.now) || !pd_vec_push(&losses->calls, call))
			return false;
	}
	return true;
}

static bool compare_calls(struct pd_loss_locator *locator, uint32_t function)
{
	const size_t first = pd_vec_count_below(&locator->calls, pd_pair(function, 0));
	const size_t end = pd_vec_count_up_to(&locator->calls, pd_pair(function, UINT32_MAX));
	return first == end || align_calls(locator, &locator->calls.items[first], end - first);
}

struct pd_error *pd_losses_start(struct pd_losses *losses, const struct pd_staleness *staleness,
				 const struct pd_filter *filter)
{
	struct pd_loss_locator *locator = losses->locator = malloc(sizeof(*locator));
	if (!locator)
		return pd_no_memory();
	*locator = (struct pd_loss_locator){
		.staleness = staleness,
		.losses = losses,
		.filter = filter,
		.is_located = pd_alloc_array(staleness->lost_functions.count, sizeof(bool)),
	};
	for (uint32_t i = 0; i < staleness->lost_functions.count; i++) {
		const struct pd_lost_function *function = &staleness->lost_functions.items[i];
		if (!pd_vec_push(&losses->positions, (struct pd_frame){ 0 }))
			return pd_no_memory();
		if (!function->build_guid || !pd_filter_has(filter, function->name.guid))
			continue;
		uint32_t *slot = pd_u64map_at(&locator->stale, function->name.guid);
		if (!slot ||
		    pd_u64map_number(&locator->wanted.guids, function->build_guid) == PD_NONE)
			return pd_no_memory();
		*slot = function->is_missing ? PD_NONE : i;
	}
	return locator->is_located && gather_calls(locator) ? NULL : pd_no_memory();
}

/* Several files may have a function of one name, such as main, of which only one is stale. */
static bool is_other_function(const struct pd_descriptors *names,
			      const struct pd_lost_function *function)
{
	const struct pd_descriptor *descriptor = pd_descriptor_of(names, function->build_guid);
	return !function->is_missing && descriptor && !descriptor->has_several_checksums &&
	       descriptor->desc.checksum != function->build_checksum;
}

struct pd_error *pd_losses_add(struct pd_losses *losses, struct pd_binary *binary)
{
	struct pd_loss_locator *locator = losses->locator;
	pd_probe_sites_deinit(&locator->sites);
	locator->sites = (struct pd_probe_sites){ 0 };
	PD_TRY(pd_probe_sites_find(binary, &locator->wanted, &locator->sites));
	for (uint32_t i = 0; locator->sites.list.count && i < losses->positions.count; i++) {
		const struct pd_lost_function *function =
			&locator->staleness->lost_functions.items[i];
		const struct pd_slice own =
			pd_probe_sites_of(&locator->sites, function->build_guid);
		if (locator->is_located[i] || own.first == own.end ||
		    is_other_function(pd_binary_names(binary), function))
			continue;
		locator->is_located[i] = true;
		const struct pd_probe_site *start = &locator->sites.list.items[own.first];
		if (!start->index)
			losses->positions.items[i] = start->position;
		if (!detach_position(losses, &losses->positions.items[i]) ||
		    (locator->sites.has_call_probes && !compare_calls(locator, i)))
			return pd_no_memory();
	}
	return NULL;
}

static int worst_first(const void *left, const void *right)
{
	const struct pd_source_loss *a = left, *b = right;
	return a->lost != b->lost ? PD_COMPARE(b->lost, a->lost)
				  : pd_bytes_compare(a->position.file, b->position.file);
}

/*
 * Too many functions share a checksum for it alone to identify a source file. So a function that
 * has no better evidence of its new name is located only in a file that is known to have changed.
 */
static bool forget_uncertain_positions(struct pd_losses *losses)
{
	const struct pd_lost_function *functions = losses->locator->staleness->lost_functions.items;
	PD_SCOPED(pd_u64map) changed = { 0 };
	for (size_t i = 0; i < losses->positions.count; i++) {
		if (!functions[i].is_missing &&
		    pd_u64map_number(&changed, pd_guid(losses->positions.items[i].file)) == PD_NONE)
			return false;
	}
	for (size_t i = 0; i < losses->positions.count; i++) {
		const struct pd_rename *rename = &functions[i].rename;
		struct pd_frame *position = &losses->positions.items[i];
		if (rename->evidence == PD_SAME_CHECKSUM && !rename->is_corroborated &&
		    pd_u64map_get(&changed, pd_guid(position->file)) == PD_NONE)
			*position = (struct pd_frame){ 0 };
	}
	return true;
}

struct pd_error *pd_losses_finish(struct pd_losses *losses)
{
	if (!forget_uncertain_positions(losses))
		return pd_no_memory();
	const struct pd_loss_locator *locator = losses->locator;
	PD_SCOPED(pd_u64map) by_file = { 0 };
	for (size_t i = 0; i < losses->positions.count; i++) {
		const struct pd_lost_function *function =
			&locator->staleness->lost_functions.items[i];
		const struct pd_frame position = losses->positions.items[i];
		if (!pd_filter_has(locator->filter, function->name.guid))
			continue;
		const uint32_t number =
			pd_vec_find_or_add(&losses->files, &by_file, pd_guid(position.file),
					   (struct pd_source_loss){ .position = position });
		if (number == PD_NONE)
			return pd_no_memory();
		losses->files.items[number].lost += function->lost;
		losses->files.items[number].functions++;
	}
	pd_vec_sort(&losses->files, worst_first);
	return pd_vec_sort_by_key(&losses->calls) ? NULL : pd_no_memory();
}
