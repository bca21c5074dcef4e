/*
 * Predicts how much of a profile clang will discard, without compiling. The build's descriptors are
 * first joined to the profile's names. One pass over the frames, parents first, then compares
 * checksums. The samples of a lost frame include those of its inlinees, so they are counted at the
 * outermost lost frame only:
 *
 *   main:100       matches
 *    2: parse:60   stale     60 are lost here
 *     1: next:20   missing   20 count as missing, but are not lost again
 *
 * The stale ratios imitate clang's stats, which count a function once in each module that defines
 * it. The missing and lost ratios count each record once.
 */
#include "pgo/staleness/staleness.h"

#include <assert.h>

#include "base/numbering.h"
#include "binary/guid_names.h"

/** What the build and the profile say of one function. */
struct pd_name_match {
	struct pd_bytes name; /* in the build, if the profile has only its GUID */
	uint64_t checksum;    /* of its first descriptor */
	/* How many descriptors it has: one for each module that defines it. */
	uint32_t copies;
	uint32_t lost_function; /* its index in lost_functions plus 1, or 0 */
	bool is_profiled, is_top_level, is_inlined;
	bool is_stale, is_stale_inlined;
};

/** What a frame passes on to the frames inlined into it. */
struct frame_state {
	uint64_t own; /* its total, less those of its inlinees */
	/* In how many modules this frame and all those around it have matching checksums. */
	uint32_t matching_modules;
	bool is_counted, is_lost;
	bool is_in_missing, is_in_lost; /* it, or a frame around it, is missing or lost */
};

const char *pd_profile_form_name(enum pd_profile_form form)
{
	return form == PD_FORM_FLAT ? "flat" : form == PD_FORM_NESTED ? "nested" : "context";
}

struct pd_error *pd_staleness_init(struct pd_staleness *ret, const struct pd_profile *profile)
{
	*ret = (struct pd_staleness){
		.profile = profile,
		.renames.profile = profile,
		.matches = pd_alloc_array(profile->names.count, sizeof(*ret->matches)),
	};
	if (!ret->matches)
		return pd_no_memory();
	pd_vec_each(frame, &profile->frames) {
		ret->matches[frame->name].is_profiled |= frame->is_listed;
		ret->has_checksums |= frame->has_checksum;
		/* Only profiles that were made from contexts have attributes. */
		if (frame->attributes)
			ret->form = PD_FORM_NESTED;
	}
	if (profile->has_contexts)
		ret->form = PD_FORM_CONTEXT;
	return NULL;
}

void pd_staleness_set_text(struct pd_staleness *staleness)
{
	const struct pd_profile *profile = staleness->profile;
	staleness->is_text = true;
	for (size_t i = 0; i < profile->names.count; i++)
		staleness->hashed_names +=
			staleness->matches[i].is_profiled && !profile->names.items[i].text.size;
}

void pd_staleness_deinit(struct pd_staleness *staleness)
{
	pd_vec_free(&staleness->lost_functions);
	free(staleness->matches);
	pd_u64map_deinit(&staleness->checksum_ids);
	pd_u64map_deinit(&staleness->copies_by_checksum);
	pd_renames_deinit(&staleness->renames);
	pd_arena_deinit(&staleness->text);
	*staleness = (struct pd_staleness){ 0 };
}

static struct pd_error *add_function(struct pd_staleness *staleness, struct pd_desc function,
				     bool copy)
{
	PD_TRY(pd_renames_add(&staleness->renames, function, copy));
	const uint32_t name = pd_profile_find_name(staleness->profile, function.guid);
	if (name == PD_NONE || !staleness->matches[name].is_profiled)
		return NULL;

	struct pd_name_match *match = &staleness->matches[name];
	const bool is_hashed = !staleness->profile->names.items[name].text.size;
	if (!match->name.data && is_hashed) {
		match->name = pd_arena_copy(&staleness->text, function.name);
		if (!match->name.data)
			return pd_no_memory();
	}
	/* Clang's reader of text takes the GUID's digits for a name, which no function has. */
	if (is_hashed && staleness->is_text)
		return NULL;
	if (!match->copies++)
		match->checksum = function.checksum;
	const uint32_t id = pd_u64map_number(&staleness->checksum_ids, function.checksum);
	uint32_t *copies = pd_u64map_at(&staleness->copies_by_checksum, pd_pair(name, id));
	if (id == PD_NONE || !copies)
		return pd_no_memory();
	*copies = *copies == PD_NONE ? 1 : *copies + 1;
	return NULL;
}

/* A line-based profile has no checksums, so it is checked against names from any source. */
static struct pd_error *add_names(struct pd_staleness *staleness, struct pd_binary *binary,
				  bool copy)
{
	PD_SCOPED(pd_guid_names) guid_names = { 0 };
	PD_TRY(pd_guid_names_load(binary, &guid_names));
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(binary, &symbols));
	if (symbols->is_stripped && !guid_names.has_inlinees)
		return pd_error_create(
			PD_ERROR_ABSENT,
			"%s: is stripped, so it does not name its functions; check the file from before stripping, or give --debug-file",
			pd_binary_elf(binary)->path);
	staleness->checks_inlinees |= guid_names.has_inlinees;
	pd_vec_each(entry, &guid_names.list) {
		PD_TRY(add_function(staleness,
				    (struct pd_desc){ .guid = entry->guid, .name = entry->name },
				    copy));
	}
	return NULL;
}

struct pd_error *pd_staleness_add(struct pd_staleness *staleness, struct pd_binary *binary,
				  bool copy)
{
	if (!staleness->has_checksums)
		return add_names(staleness, binary, copy);
	const struct pd_descriptors *names;
	PD_TRY(pd_binary_descriptors(binary, &names));
	staleness->checks_inlinees = true;
	pd_vec_each(descriptor, &names->list) {
		PD_TRY(add_function(staleness, descriptor->desc, copy));
	}
	return NULL;
}

/** How many of the function's descriptors have the frame's checksum. */
static uint32_t matching_copies(const struct pd_staleness *staleness,
				const struct pd_profile_frame *frame)
{
	const uint32_t id = pd_u64map_get(&staleness->checksum_ids, frame->checksum);
	const uint32_t copies =
		pd_u64map_get(&staleness->copies_by_checksum, pd_pair(frame->name, id));
	return copies == PD_NONE ? 0 : copies;
}

/* Adds to a ratio's numerator and denominator. */
static void count(struct pd_staleness *staleness, enum pd_loss_id id, pd_u128 part, pd_u128 whole)
{
	staleness->ratios[id].numerator += part;
	staleness->ratios[id].denominator += whole;
}

static struct frame_state count_top_level(struct pd_staleness *staleness,
					  const struct pd_profile_frame *frame, uint32_t matching)
{
	uint32_t copies = staleness->matches[frame->name].copies;
	if (staleness->form == PD_FORM_CONTEXT) {
		copies = PD_MIN(copies, 1);
		matching = PD_MIN(matching, 1);
	} else {
		count(staleness, PD_LOSS_STALE_FUNCTIONS, copies - matching, copies);
	}
	const pd_u128 total = frame->total;
	count(staleness, PD_LOSS_STALE_SAMPLES, total * (copies - matching), total * copies);
	count(staleness, PD_LOSS_MISSING_SAMPLES, 0, total);
	count(staleness, PD_LOSS_SAMPLES, 0, total);
	return (struct frame_state){ .matching_modules = matching };
}

static struct frame_state count_inlined(struct pd_staleness *staleness,
					const struct pd_profile_frame *frame, uint32_t matching,
					const struct frame_state *parent)
{
	if (!matching && staleness->matches[frame->name].copies)
		count(staleness, PD_LOSS_STALE_SAMPLES,
		      (pd_u128)frame->total * parent->matching_modules, 0);
	return (struct frame_state){
		.matching_modules = matching ? parent->matching_modules : 0,
		.is_in_missing = parent->is_in_missing,
		.is_in_lost = parent->is_in_lost,
	};
}

static struct pd_lost_function *lost_function_of(struct pd_staleness *staleness,
						 const struct pd_profile_frame *frame)
{
	struct pd_name_match *match = &staleness->matches[frame->name];
	if (!match->lost_function) {
		const struct pd_lost_function function = {
			.name = staleness->profile->names.items[frame->name],
			.profile_checksum = frame->checksum,
			.build_checksum = match->checksum,
			.is_missing = !match->copies,
		};
		if (!pd_vec_push(&staleness->lost_functions, function))
			return NULL;
		if (match->name.size)
			pd_vec_last(&staleness->lost_functions)->name.text = match->name;
		match->lost_function = (uint32_t)staleness->lost_functions.count;
	}
	return &staleness->lost_functions.items[match->lost_function - 1];
}

static struct pd_error *count_frame(struct pd_staleness *staleness, uint32_t index,
				    struct frame_state *states)
{
	const struct pd_profile_frame *frame = &staleness->profile->frames.items[index];
	struct pd_name_match *match = &staleness->matches[frame->name];
	struct frame_state *state = &states[index];
	const uint32_t matching = matching_copies(staleness, frame);
	const bool is_inlined = frame->link == PD_PROFILE_INLINED;
	if (is_inlined) {
		assert(frame->parent < index);
		struct frame_state *parent = &states[frame->parent];
		if (!parent->is_counted || !staleness->checks_inlinees)
			return NULL;
		parent->own -= PD_MIN(parent->own, frame->total);
		*state = count_inlined(staleness, frame, matching, parent);
	} else {
		*state = count_top_level(staleness, frame, matching);
	}
	state->is_counted = true;
	state->own = frame->total;
	match->is_inlined |= is_inlined;
	match->is_top_level |= !is_inlined;
	if (matching)
		return NULL;

	struct pd_lost_function *function = lost_function_of(staleness, frame);
	if (!function)
		return pd_no_memory();
	match->is_stale |= !function->is_missing;
	match->is_stale_inlined |= is_inlined && !function->is_missing;
	if (!state->is_in_lost) {
		function->lost += frame->total;
		count(staleness, PD_LOSS_SAMPLES, frame->total, 0);
	}
	if (function->is_missing && !state->is_in_missing)
		count(staleness, PD_LOSS_MISSING_SAMPLES, frame->total, 0);
	state->is_in_missing |= function->is_missing;
	state->is_lost = state->is_in_lost = true;
	return NULL;
}

static struct pd_error *count_frames(struct pd_staleness *staleness)
{
	const struct pd_profile *profile = staleness->profile;
	PD_FREE struct frame_state *states = pd_alloc_array(profile->frames.count, sizeof(*states));
	if (!states)
		return pd_no_memory();
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		if (profile->frames.items[i].is_listed)
			PD_TRY(count_frame(staleness, i, states));
	}
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		if (states[i].is_lost)
			lost_function_of(staleness, &profile->frames.items[i])->own +=
				states[i].own;
	}
	return NULL;
}

/* An inlinee of a flat profile is part of its caller; in the other forms it is a context. */
static void count_function(struct pd_staleness *staleness, const struct pd_name_match *match)
{
	const bool exists = match->copies;
	const bool is_context = match->is_inlined && staleness->form != PD_FORM_FLAT;
	if (match->lost_function)
		staleness->lost_functions.items[match->lost_function - 1].is_only_inlined =
			!match->is_top_level;
	if (match->is_inlined)
		count(staleness, PD_LOSS_STALE_INLINEES, match->is_stale_inlined, exists);
	if (!match->is_top_level && !is_context)
		return;
	count(staleness, PD_LOSS_MISSING_FUNCTIONS, !exists, 1);
	if (staleness->form == PD_FORM_CONTEXT || !match->is_top_level)
		count(staleness, PD_LOSS_STALE_FUNCTIONS, match->is_stale, exists);
}

static const char *why_unknown(const struct pd_staleness *staleness, enum pd_loss_id id)
{
	if (staleness->ratios[id].denominator)
		return NULL;
	if (id <= PD_LOSS_STALE_SAMPLES && staleness->hashed_names)
		return "the profile is text with GUIDs for names, and clang matches none of those";
	if (id == PD_LOSS_STALE_INLINEES)
		return "the profile has no inlined function that the build has";
	if (id <= PD_LOSS_STALE_SAMPLES && !staleness->ratios[PD_LOSS_STALE_FUNCTIONS].denominator)
		return "none of the profile's functions is in the build; is it of another program?";
	return "the profile has no samples to count";
}

static void name_ratios(struct pd_staleness *staleness)
{
	for (enum pd_loss_id id = 0; id < PD_LOSS_COUNT; id++) {
		struct pd_ratio *ratio = &staleness->ratios[id];
		if (staleness->has_checksums || id == PD_LOSS_MISSING_FUNCTIONS ||
		    id == PD_LOSS_MISSING_SAMPLES) {
			ratio->has_numerator = ratio->has_denominator = true;
			ratio->unknown = why_unknown(staleness, id);
		} else {
			*ratio = (struct pd_ratio){
				.unknown = "a line-based profile has no checksums to compare"
			};
		}
		ratio->name = pd_loss_name(id);
	}
}

/*
 * Calls are not compared: the profile may have been read without them, and the build may be many
 * files.
 */
static struct pd_error *find_renames(struct pd_staleness *staleness)
{
	bool is_matched = false;
	pd_vec_each(function, &staleness->lost_functions) {
		if (!function->is_missing)
			continue;
		if (!is_matched)
			PD_TRY(pd_renames_match(&staleness->renames, NULL));
		is_matched = true;
		PD_TRY(pd_renames_find(&staleness->renames, function->name, &function->rename));
	}
	return NULL;
}

static int worst_first(const void *left, const void *right)
{
	const struct pd_lost_function *a = left, *b = right;
	if (a->lost != b->lost)
		return PD_COMPARE(b->lost, a->lost);
	return a->own != b->own ? PD_COMPARE(b->own, a->own)
				: PD_COMPARE(a->name.guid, b->name.guid);
}

struct pd_error *pd_staleness_finish(struct pd_staleness *staleness)
{
	PD_TRY(count_frames(staleness));
	for (size_t i = 0; i < staleness->profile->names.count; i++)
		count_function(staleness, &staleness->matches[i]);
	name_ratios(staleness);
	PD_TRY(find_renames(staleness));
	pd_vec_sort(&staleness->lost_functions, worst_first);
	return NULL;
}
