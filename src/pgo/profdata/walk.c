#include "pgo/profdata/walk.h"

static uint32_t inlinee_from(const struct pd_profile *profile, uint32_t child)
{
	while (child != PD_NONE && (profile->frames.items[child].link != PD_PROFILE_INLINED ||
				    !profile->frames.items[child].is_listed))
		child = pd_profile_next_sibling(profile, child);
	return child;
}

bool pd_record_walk_next(const struct pd_profile *profile, struct pd_record_walk *walk)
{
	if (walk->is_closing && !walk->depth)
		return false;
	const uint32_t next = inlinee_from(
		profile, walk->is_closing ? pd_profile_next_sibling(profile, walk->frame)
					  : pd_profile_first_child(profile, walk->frame));
	if (next != PD_NONE)
		*walk = (struct pd_record_walk){ next, walk->depth + !walk->is_closing, false };
	else if (walk->is_closing)
		*walk = (struct pd_record_walk){ profile->frames.items[walk->frame].parent,
						 walk->depth - 1, true };
	else
		walk->is_closing = true;
	return true;
}

uint32_t pd_count_inlinees(const struct pd_profile *profile, uint32_t frame)
{
	uint32_t count = 0;
	for (uint32_t child = pd_profile_first_child(profile, frame);
	     (child = inlinee_from(profile, child)) != PD_NONE;
	     child = pd_profile_next_sibling(profile, child))
		count++;
	return count;
}

bool pd_gather_path(const struct pd_profile *profile, uint32_t frame, struct pd_frame_list *path)
{
	for (path->count = 0; frame != PD_NONE; frame = profile->frames.items[frame].parent) {
		if (!pd_vec_push(path, frame))
			return false;
	}
	return true;
}

uint8_t *pd_name_uses(const struct pd_profile *profile)
{
	PD_FREE uint8_t *uses = pd_alloc_array(profile->names.count, sizeof(*uses));
	PD_FREE bool *is_needed = pd_alloc_array(profile->frames.count, sizeof(bool));
	if (!uses || !is_needed)
		return NULL;
	for (size_t i = profile->frames.count; i--;) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		if (!frame->is_listed && !is_needed[i])
			continue;
		uses[frame->name] |=
			frame->link == PD_PROFILE_INLINED ? PD_NAMES_INLINEE : PD_NAMES_RECORD;
		if (frame->parent != PD_NONE)
			is_needed[frame->parent] = true;
	}
	pd_vec_each(site, &profile->sites) {
		if (!profile->frames.items[site->frame].is_listed)
			continue;
		pd_profile_each(target, &profile->targets, site->first_target)
			uses[target->name] |= PD_NAMES_TARGET;
		pd_profile_each(vtable, &profile->targets, site->first_vtable)
			uses[vtable->name] |= PD_NAMES_VTABLE;
	}
	return PD_TAKE(uses);
}
