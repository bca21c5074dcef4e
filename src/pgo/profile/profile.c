#include "pgo/profile/profile.h"

#include "base/numbering.h"

/* Indices stay below this, which leaves their top bit free for use in keys. */
#define TOP_BIT (1u << 31)

void pd_profile_deinit(struct pd_profile *profile)
{
	pd_vec_free(&profile->names);
	pd_vec_free(&profile->frames);
	pd_vec_free(&profile->sites);
	pd_vec_free(&profile->targets);
	pd_vec_free(&profile->symbols);
	pd_u64map_deinit(&profile->by_guid);
	pd_u64map_deinit(&profile->by_frame);
	pd_u64map_deinit(&profile->by_location);
	pd_u64map_deinit(&profile->by_site);
	pd_u64map_deinit(&profile->by_target);
	pd_arena_deinit(&profile->text);
	*profile = (struct pd_profile){ 0 };
}

/**
 * The key's slot in `map`, after making room in `vec` for one more item. NULL if memory ran out.
 */
#define slot_for(map, key, vec) \
	((vec)->count < TOP_BIT && pd_vec_reserve(vec, 1) ? pd_u64map_at(map, key) : NULL)

uint32_t pd_profile_name(struct pd_profile *profile, uint64_t guid, struct pd_bytes text)
{
	const uint32_t index = pd_vec_find_or_add(&profile->names, &profile->by_guid, guid,
						  (struct pd_profile_name){ .guid = guid });
	if (index >= TOP_BIT)
		return PD_NONE;
	struct pd_profile_name *name = &profile->names.items[index];
	if (text.size && !name->text.size) {
		name->text = pd_arena_copy(&profile->text, text);
		if (!name->text.data)
			return PD_NONE;
	}
	return index;
}

static uint64_t frame_key(uint32_t site, uint32_t name, enum pd_profile_link link)
{
	return pd_pair(site, link == PD_PROFILE_INLINED ? name | TOP_BIT : name);
}

static void attach(struct pd_profile *profile, uint32_t number, uint32_t site)
{
	struct pd_profile_frame *frame = &profile->frames.items[number];
	struct pd_profile_site *from = site == PD_NONE ? NULL : &profile->sites.items[site];
	frame->parent = from ? from->frame : PD_NONE;
	frame->site = site;
	frame->next = from ? from->first_child : PD_NONE;
	if (from)
		from->first_child = number;
}

static uint32_t find_or_add_frame(struct pd_profile *profile, uint32_t site, uint32_t name,
				  enum pd_profile_link link)
{
	if (name == PD_NONE)
		return PD_NONE;
	uint32_t *slot =
		slot_for(&profile->by_frame, frame_key(site, name, link), &profile->frames);
	if (!slot || *slot != PD_NONE)
		return slot ? *slot : PD_NONE;

	*slot = (uint32_t)profile->frames.count++;
	profile->frames.items[*slot] = (struct pd_profile_frame){
		.name = name,
		.first_site = PD_NONE,
		.link = (uint8_t)link,
		.is_listed = link == PD_PROFILE_INLINED,
	};
	attach(profile, *slot, site);
	return *slot;
}

void pd_profile_unlink(struct pd_profile *profile, uint32_t number)
{
	struct pd_profile_frame *frame = &profile->frames.items[number];
	pd_u64map_find(&profile->by_frame, frame_key(frame->site, frame->name, frame->link))
		->value = PD_NONE;
	if (frame->site != PD_NONE) {
		uint32_t *link = &profile->sites.items[frame->site].first_child;
		while (*link != number)
			link = &profile->frames.items[*link].next;
		*link = frame->next;
	}
	frame->parent = frame->site = frame->next = PD_NONE;
}

uint32_t pd_profile_relink(struct pd_profile *profile, uint32_t number, uint32_t site)
{
	struct pd_profile_frame *frame = &profile->frames.items[number];
	const enum pd_profile_link link = site == PD_NONE ? PD_PROFILE_ROOT : frame->link;
	uint32_t *slot = pd_u64map_at(&profile->by_frame, frame_key(site, frame->name, link));
	if (!slot || *slot != PD_NONE)
		return slot ? *slot : PD_NONE;
	frame->link = (uint8_t)link;
	attach(profile, number, site);
	return *slot = number;
}

uint32_t pd_profile_find_root(const struct pd_profile *profile, uint32_t name)
{
	return pd_u64map_get(&profile->by_frame, frame_key(PD_NONE, name, PD_PROFILE_ROOT));
}

uint32_t pd_profile_root(struct pd_profile *profile, uint32_t name)
{
	return find_or_add_frame(profile, PD_NONE, name, PD_PROFILE_ROOT);
}

uint32_t pd_profile_child(struct pd_profile *profile, uint32_t site, uint32_t name,
			  enum pd_profile_link link)
{
	return site == PD_NONE ? PD_NONE : find_or_add_frame(profile, site, name, link);
}

static bool fits_in_code(struct pd_profile_location location)
{
	return !location.discriminator && location.offset < TOP_BIT;
}

/**
 * A location as 32 bits, for use in a key. Most are just their offset. Those with a discriminator
 * or a huge offset are numbered as they come, and have the top bit set.
 */
static uint32_t location_code(struct pd_profile *profile, struct pd_profile_location location)
{
	if (fits_in_code(location))
		return location.offset;
	uint32_t *slot = pd_u64map_at(&profile->by_location, pd_location_key(location));
	if (slot && *slot == PD_NONE && profile->by_location.count < TOP_BIT)
		*slot = (uint32_t)profile->by_location.count | TOP_BIT;
	return slot ? *slot : PD_NONE;
}

uint32_t pd_profile_site(struct pd_profile *profile, uint32_t frame,
			 struct pd_profile_location location)
{
	const uint32_t code = location_code(profile, location);
	if (frame == PD_NONE || code == PD_NONE)
		return PD_NONE;
	uint32_t *slot = slot_for(&profile->by_site, pd_pair(frame, code), &profile->sites);
	if (!slot || *slot != PD_NONE)
		return slot ? *slot : PD_NONE;

	*slot = (uint32_t)profile->sites.count++;
	profile->sites.items[*slot] = (struct pd_profile_site){
		.location = location,
		.frame = frame,
		.next = profile->frames.items[frame].first_site,
		.first_target = PD_NONE,
		.first_vtable = PD_NONE,
		.first_child = PD_NONE,
	};
	profile->frames.items[frame].first_site = *slot;
	return *slot;
}

uint32_t pd_profile_count(struct pd_profile *profile, uint32_t frame,
			  struct pd_profile_location location, uint64_t count)
{
	const uint32_t site = pd_profile_site(profile, frame, location);
	if (site != PD_NONE) {
		profile->sites.items[site].has_count = true;
		pd_saturating_add(&profile->sites.items[site].count, count);
	}
	return site;
}

static uint32_t add_target(struct pd_profile *profile, uint64_t key, uint32_t *list, uint32_t name,
			   uint64_t count)
{
	uint32_t *slot = slot_for(&profile->by_target, key, &profile->targets);
	if (!slot)
		return PD_NONE;
	if (*slot == PD_NONE) {
		*slot = (uint32_t)profile->targets.count++;
		profile->targets.items[*slot] =
			(struct pd_profile_target){ .name = name, .next = *list };
		*list = *slot;
	}
	pd_saturating_add(&profile->targets.items[*slot].count, count);
	return *slot;
}

uint32_t pd_profile_target(struct pd_profile *profile, uint32_t site, uint32_t name, uint64_t count)
{
	if (site == PD_NONE || name == PD_NONE)
		return PD_NONE;
	profile->sites.items[site].has_count = true;
	return add_target(profile, pd_pair(site, name), &profile->sites.items[site].first_target,
			  name, count);
}

uint32_t pd_profile_vtable(struct pd_profile *profile, uint32_t site, uint32_t name, uint64_t count)
{
	if (site == PD_NONE || name == PD_NONE)
		return PD_NONE;
	return add_target(profile, pd_pair(site, name | TOP_BIT),
			  &profile->sites.items[site].first_vtable, name, count);
}

uint32_t pd_profile_find_target(const struct pd_profile *profile, uint32_t site, uint32_t name)
{
	return pd_u64map_get(&profile->by_target, pd_pair(site, name));
}

bool pd_profile_add_symbol(struct pd_profile *profile, struct pd_bytes name)
{
	name = pd_arena_copy(&profile->text, name);
	return name.data && pd_vec_push(&profile->symbols, name);
}

bool pd_profile_keep_hashed_symbols(struct pd_profile *profile, struct pd_bytes list)
{
	profile->origin.hashed_symbols = pd_arena_copy(&profile->text, list);
	return profile->origin.hashed_symbols.data;
}

void pd_profile_add_total(struct pd_profile *profile, uint32_t number, uint64_t count)
{
	while (number != PD_NONE) {
		struct pd_profile_frame *frame = &profile->frames.items[number];
		pd_saturating_add(&frame->total, count);
		frame->is_listed = true;
		number = frame->link == PD_PROFILE_INLINED ? frame->parent : PD_NONE;
	}
}

static uint32_t first_child_from(const struct pd_profile *profile, uint32_t first_site)
{
	pd_profile_each(site, &profile->sites, first_site) {
		if (site->first_child != PD_NONE)
			return site->first_child;
	}
	return PD_NONE;
}

uint32_t pd_profile_first_child(const struct pd_profile *profile, uint32_t frame)
{
	return first_child_from(profile, profile->frames.items[frame].first_site);
}

uint32_t pd_profile_next_sibling(const struct pd_profile *profile, uint32_t child)
{
	const struct pd_profile_frame *frame = &profile->frames.items[child];
	return frame->next != PD_NONE
		       ? frame->next
		       : first_child_from(profile, profile->sites.items[frame->site].next);
}

uint32_t pd_profile_next_under(const struct pd_profile *profile, uint32_t top, uint32_t frame)
{
	uint32_t next = pd_profile_first_child(profile, frame);
	for (; next == PD_NONE && frame != top; frame = profile->frames.items[frame].parent)
		next = pd_profile_next_sibling(profile, frame);
	return next;
}

uint32_t pd_profile_find_child(const struct pd_profile *profile, uint32_t frame,
			       struct pd_profile_location location, uint32_t name)
{
	const uint32_t code = fits_in_code(location) ? location.offset
						     : pd_u64map_get(&profile->by_location,
								     pd_location_key(location));
	const uint32_t site = pd_u64map_get(&profile->by_site, pd_pair(frame, code));
	return site == PD_NONE ? PD_NONE
			       : pd_u64map_get(&profile->by_frame,
					       frame_key(site, name, PD_PROFILE_CALLED));
}
