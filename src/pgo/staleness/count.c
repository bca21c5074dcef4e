/*
 * Predicts how much of a profile clang will discard, without compiling. One pass over the frames,
 * parents first, compares their checksums with the build's. The samples of a lost frame include
 * those of its inlinees, so they are counted at the outermost lost frame only:
 *
 *   main:100       matches
 *    2: parse:60   stale     60 are lost here
 *     1: next:20   missing   20 count as missing, but are not lost again
 *
 * The stale ratios imitate clang's stats, which count a function once in each module that defines
 * it. The missing and lost ratios count each record once.
 */
#include <assert.h>

#include "base/numbering.h"
#include "pgo/staleness/match.h"
#include "pgo/staleness/staleness.h"

/** What a frame passes on to the frames inlined into it. */
struct frame_state {
	uint64_t own;		       /* its total, less those of its inlinees */
	struct pd_check_counts *share; /* that its record counts in; NULL if it is not counted */
	/* In how many modules this frame and all those around it have matching checksums. */
	uint32_t matching_modules;
	bool is_lost;
	bool is_in_missing, is_in_lost; /* it, or a frame around it, is missing or lost */
};

/** How many functions of the build the compiler compares the frame with. */
static uint32_t copies_for(const struct pd_staleness *staleness,
			   const struct pd_profile_frame *frame)
{
	const struct pd_name_match *match = &staleness->matches[frame->name];
	return match->is_cut && frame->link != PD_PROFILE_INLINED ? 0 : match->copies;
}

/** How many of the function's descriptors have the frame's checksum. */
static uint32_t matching_copies(const struct pd_staleness *staleness,
				const struct pd_profile_frame *frame)
{
	const uint32_t id = pd_u64map_get(&staleness->checksum_ids, frame->checksum);
	const uint32_t copies =
		pd_u64map_get(&staleness->copies_by_checksum, pd_pair(frame->name, id));
	return copies == PD_NONE || !copies_for(staleness, frame) ? 0 : copies;
}

static void add(struct pd_fraction *fraction, pd_u128 part, pd_u128 whole)
{
	fraction->part += part;
	fraction->whole += whole;
}

static struct frame_state count_top_level(struct pd_staleness *staleness,
					  const struct pd_profile_frame *frame, uint32_t matching)
{
	const struct pd_name_match *match = &staleness->matches[frame->name];
	struct pd_check_counts *share = &staleness->shares.items[match->file];
	const uint32_t found = copies_for(staleness, frame);
	uint32_t stale = found - matching, copies = found + match->is_recovered;
	if (staleness->form == PD_FORM_CONTEXT) {
		stale = stale && !matching;
		copies = PD_MIN(copies, 1);
		matching = PD_MIN(matching, 1);
	} else {
		add(&share->of[PD_LOSS_STALE_FUNCTIONS], stale, copies);
	}
	const pd_u128 total = frame->total;
	add(&share->of[PD_LOSS_STALE_SAMPLES], total * stale, total * copies);
	add(&share->of[PD_LOSS_MISSING_SAMPLES], 0, total);
	add(&share->of[PD_LOSS_SAMPLES], 0, total);
	return (struct frame_state){ .share = share, .matching_modules = matching };
}

static struct frame_state count_inlined(const struct pd_staleness *staleness,
					const struct pd_profile_frame *frame, uint32_t matching,
					const struct frame_state *parent)
{
	if (!matching && staleness->matches[frame->name].copies)
		add(&parent->share->of[PD_LOSS_STALE_SAMPLES],
		    (pd_u128)frame->total * parent->matching_modules, 0);
	return (struct frame_state){
		.share = parent->share,
		.matching_modules = matching ? parent->matching_modules : 0,
		.is_in_missing = parent->is_in_missing,
		.is_in_lost = parent->is_in_lost,
	};
}

static struct pd_lost_function *lost_function_of(struct pd_staleness *staleness,
						 const struct pd_profile_frame *frame)
{
	struct pd_name_match *match = &staleness->matches[frame->name];
	if (!match->tally.lost_function) {
		const struct pd_lost_function function = {
			.name = staleness->profile->names.items[frame->name],
			.profile_checksum = frame->checksum,
			.build_checksum = match->checksum,
			.build_guid = match->build_guid,
			.is_missing = !copies_for(staleness, frame),
		};
		if (!pd_vec_push(&staleness->lost_functions, function))
			return NULL;
		if (match->rename)
			pd_vec_last(&staleness->lost_functions)->rename = *match->rename;
		if (match->name.size)
			pd_vec_last(&staleness->lost_functions)->name.text = match->name;
		match->tally.lost_function = (uint32_t)staleness->lost_functions.count;
	}
	return &staleness->lost_functions.items[match->tally.lost_function - 1];
}

static struct pd_error *count_lost(struct pd_staleness *staleness,
				   const struct pd_profile_frame *frame, struct frame_state *state)
{
	struct pd_name_match *match = &staleness->matches[frame->name];
	struct pd_lost_function *function = lost_function_of(staleness, frame);
	if (!function)
		return pd_no_memory();
	const bool is_inlined = frame->link == PD_PROFILE_INLINED;
	match->tally.is_stale |= !function->is_missing;
	match->tally.is_stale_inlined |= is_inlined && !function->is_missing;
	if (!state->is_in_lost) {
		function->lost += frame->total;
		add(&state->share->of[PD_LOSS_SAMPLES], frame->total, 0);
		if (function->is_missing && (match->is_misnamed || function->rename.is_likely))
			add(&state->share->renamed, frame->total, is_inlined ? 0 : frame->total);
	}
	if (function->is_missing && !state->is_in_missing) {
		match->tally.missing += frame->total;
		add(&state->share->of[PD_LOSS_MISSING_SAMPLES], frame->total, 0);
	}
	state->is_in_missing |= function->is_missing;
	state->is_lost = state->is_in_lost = true;
	return NULL;
}

static struct pd_error *count_frame(struct pd_staleness *staleness, uint32_t index,
				    struct frame_state *states)
{
	const struct pd_profile_frame *frame = &staleness->profile->frames.items[index];
	struct pd_name_match *match = &staleness->matches[frame->name];
	struct frame_state *state = &states[index];
	const uint32_t matching = matching_copies(staleness, frame);
	if (frame->link == PD_PROFILE_INLINED) {
		assert(frame->parent < index);
		struct frame_state *parent = &states[frame->parent];
		if (!parent->share || !staleness->checks_inlinees)
			return NULL;
		parent->own -= PD_MIN(parent->own, frame->total);
		*state = count_inlined(staleness, frame, matching, parent);
		match->tally.is_inlined = true;
	} else {
		*state = count_top_level(staleness, frame, matching);
		match->tally.is_top_level = true;
	}
	state->own = frame->total;
	return matching || match->is_recovered ? NULL : count_lost(staleness, frame, state);
}

/* An inlinee of a flat profile is part of its caller; in the other forms it is a context. */
static void count_function(struct pd_staleness *staleness, const struct pd_name_match *match)
{
	const struct pd_name_tally *tally = &match->tally;
	struct pd_check_counts *share = &staleness->shares.items[match->file];
	const bool is_cut = match->is_cut && tally->is_top_level;
	const bool exists = (match->copies && !is_cut) || match->is_recovered;
	staleness->cut_names += is_cut;
	const bool is_context = tally->is_inlined && staleness->form != PD_FORM_FLAT;
	if (tally->lost_function)
		staleness->lost_functions.items[tally->lost_function - 1].is_only_inlined =
			!tally->is_top_level;
	if (tally->is_inlined)
		add(&share->of[PD_LOSS_STALE_INLINEES], tally->is_stale_inlined, exists);
	if (!tally->is_top_level && !is_context)
		return;
	add(&share->of[PD_LOSS_MISSING_FUNCTIONS], !exists, 1);
	if (staleness->form == PD_FORM_CONTEXT || !tally->is_top_level)
		add(&share->of[PD_LOSS_STALE_FUNCTIONS], tally->is_stale, exists);
}

struct pd_error *pd_count_losses(struct pd_staleness *staleness)
{
	const struct pd_profile *profile = staleness->profile;
	staleness->lost_functions.count = staleness->cut_names = 0;
	pd_vec_each(share, &staleness->shares)
		*share = (struct pd_check_counts){ .has_functions = share->has_functions };
	for (size_t i = 0; i < profile->names.count; i++)
		staleness->matches[i].tally = (struct pd_name_tally){ 0 };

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
	for (size_t i = 0; i < profile->names.count; i++)
		count_function(staleness, &staleness->matches[i]);
	return NULL;
}
