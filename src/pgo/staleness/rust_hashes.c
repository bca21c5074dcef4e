/*
 * A new version of a crate changes the hashes in the names of its functions, and of the generic
 * functions that it instantiates. What is left of a name without them is its stem. An old function
 * is linked to a new one if each is the only one on its side with that stem, or with that stem and
 * checksum.
 *
 * That settles nearly all v0 names. In the legacy mangling, the instances of a generic function
 * share a stem, and only their callers tell them apart. So links spread along the calls: the
 * instance that a linked caller called at some place is the one that it calls there now.
 *
 *     profile   answer.h1   line 11: totals.h2   line 12: totals.h3
 *     build     answer.h7   line 11: totals.h9   line 12: totals.h8
 *
 * Here answer is linked by its stem, and then h2 to h9 and h3 to h8. A rename is certain if the two
 * functions are linked to nothing else.
 *
 * That holds only if the caller was not edited: after one new line above these calls, line 12 would
 * link h3 to h9. Equal checksums rule that out. A profile by lines has none, so there the caller
 * must call the stem at exactly the same places as before, or call just one function of that stem.
 */
#include "pgo/staleness/rust_hashes.h"

#include "base/numbering.h"
#include "object/names/rust.h"
#include "pgo/generate/names.h"
#include "pgo/staleness/link.h"
#include "pgo/staleness/source_calls.h"
#include "probes/format/discriminator.h"

static void side_deinit(struct pd_hashed_side *side)
{
	pd_vec_free(&side->list);
	pd_u64map_deinit(&side->by_guid);
	pd_u64map_deinit(&side->by_stem);
	pd_u64map_deinit(&side->by_stem_and_checksum);
}

void pd_rust_hashes_deinit(struct pd_rust_hashes *hashes)
{
	side_deinit(&hashes->old);
	side_deinit(&hashes->new);
	pd_vec_free(&hashes->unclaimed);
	pd_sink_deinit(&hashes->scratch);
}

/* 0 unless the name is Rust's. When memory runs out, the scratch sink keeps the error. */
static uint64_t stem_of(struct pd_rust_hashes *hashes, struct pd_bytes name)
{
	if (!pd_is_rust_name(name))
		return 0;
	hashes->scratch.size = 0;
	pd_put_rust_stem(name, &hashes->scratch);
	return pd_guid(pd_sink_bytes(&hashes->scratch));
}

static uint64_t stem_and_checksum(const struct pd_hashed_function *function)
{
	return function->stem ^ pd_hash_mix(function->desc.checksum);
}

bool pd_rust_hashes_add(struct pd_rust_hashes *hashes, struct pd_hashed_side *side,
			struct pd_desc desc)
{
	const struct pd_hashed_function function = { desc, stem_of(hashes, desc.name), PD_NONE,
						     PD_NONE };
	const uint32_t index = pd_vec_find_or_add(&side->list, &side->by_guid, desc.guid, function);
	if (index == PD_NONE || hashes->scratch.error)
		return false;
	return !function.stem ||
	       (pd_link_add_at(&side->by_stem, function.stem, index) &&
		pd_link_add_at(&side->by_stem_and_checksum, stem_and_checksum(&function), index));
}

static void find_kept_names(struct pd_rust_hashes *hashes)
{
	for (uint32_t i = 0; i < hashes->new.list.count; i++) {
		struct pd_hashed_function *new = &hashes->new.list.items[i];
		new->same_name = pd_u64map_get(&hashes->old.by_guid, new->desc.guid);
		if (new->same_name != PD_NONE)
			hashes->old.list.items[new->same_name].same_name = i;
	}
}

static bool differ_in_checksum(const struct pd_hashed_function *a,
			       const struct pd_hashed_function *b)
{
	return a->desc.checksum && b->desc.checksum && a->desc.checksum != b->desc.checksum;
}

/* The new function if each side has just one with the stem; else PD_NONE. */
static uint32_t sole_with_stem(const struct pd_rust_hashes *hashes, uint64_t stem)
{
	const uint32_t new = pd_u64map_get(&hashes->new.by_stem, stem);
	return pd_link_is_unique(new) && pd_u64map_get(&hashes->old.by_stem, stem) != PD_SEVERAL
		       ? new
		       : PD_NONE;
}

/* The new function that the name and the checksum single out, if any. */
static uint32_t match_by_name(const struct pd_rust_hashes *hashes,
			      const struct pd_hashed_function *old)
{
	const uint32_t new = sole_with_stem(hashes, old->stem);
	if (new != PD_NONE) {
		/* With other code, a legacy name may as well be that of another instance. */
		const bool is_ambiguous = pd_legacy_rust_size(old->desc.name) &&
					  differ_in_checksum(old, &hashes->new.list.items[new]);
		return is_ambiguous ? PD_NONE : new;
	}
	const uint64_t key = stem_and_checksum(old);
	return old->desc.checksum && pd_link_is_unique(
					     pd_u64map_get(&hashes->old.by_stem_and_checksum, key))
		       ? pd_u64map_get(&hashes->new.by_stem_and_checksum, key)
		       : PD_NONE;
}

/* A call in the profile to a Rust function. Both ends are old functions. */
struct old_call {
	uint64_t caller;
	uint32_t callee;
	struct pd_profile_location location;
};

/* All calls of one function to the functions of one stem. */
struct call_group {
	uint64_t places; /* the sum of a hash of each, so that equal sets have equal sums */
	uint32_t callee; /* a link */
};

/* The calls of one side to Rust functions. */
struct call_index {
	struct pd_u64map callees; /* from a call_key to a link */
	PD_VEC(struct call_group) groups;
	struct pd_u64map group_numbers; /* by group_key */
};

struct matcher {
	struct pd_rust_hashes *hashes;
	bool is_by_probes;
	struct call_index old, new;
	PD_VEC(struct old_call) old_calls; /* those to functions that the build lacks, by caller */
	PD_VEC(uint32_t) pending;	   /* old functions whose calls are yet to be followed */
};

static void call_index_deinit(struct call_index *index)
{
	pd_u64map_deinit(&index->callees);
	pd_vec_free(&index->groups);
	pd_u64map_deinit(&index->group_numbers);
}

static void matcher_deinit(struct matcher *matcher)
{
	call_index_deinit(&matcher->old);
	call_index_deinit(&matcher->new);
	pd_vec_free(&matcher->old_calls);
	pd_vec_free(&matcher->pending);
}

/* `caller` is a GUID. */
static uint64_t group_key(uint64_t caller, uint64_t callee_stem)
{
	return pd_hash_mix(caller) ^ callee_stem;
}

static uint64_t place_hash(struct pd_profile_location location)
{
	/* The mix of 0 may be 0, which would not show in a sum. */
	return pd_hash_mix(~pd_pair(location.offset, location.discriminator));
}

static uint64_t call_key(uint64_t group, struct pd_profile_location location)
{
	return group ^ place_hash(location);
}

/* `group` is a group_key. False when memory runs out. */
static bool index_call(struct call_index *index, uint64_t group,
		       struct pd_profile_location location, uint32_t callee)
{
	const uint32_t number = pd_vec_find_or_add(&index->groups, &index->group_numbers, group,
						   (struct call_group){ .callee = PD_NONE });
	uint32_t *link = pd_u64map_at(&index->callees, call_key(group, location));
	if (number == PD_NONE || !link)
		return false;
	if (*link == PD_NONE)
		index->groups.items[number].places += place_hash(location);
	pd_link_add(link, callee);
	pd_link_add(&index->groups.items[number].callee, callee);
	return true;
}

static bool add_old_call(struct matcher *matcher, const struct pd_profile *profile,
			 const struct pd_profile_site *site, uint32_t name)
{
	const struct pd_hashed_side *old = &matcher->hashes->old;
	const uint64_t caller = pd_profile_name_of(profile, site->frame)->guid;
	const struct old_call call = {
		pd_u64map_get(&old->by_guid, caller),
		pd_u64map_get(&old->by_guid, profile->names.items[name].guid), site->location
	};
	const struct pd_hashed_function *callee = &old->list.items[call.callee];
	if (!callee->stem)
		return true;
	return index_call(&matcher->old, group_key(caller, callee->stem), call.location,
			  call.callee) &&
	       (callee->same_name != PD_NONE || pd_vec_push(&matcher->old_calls, call));
}

static bool find_old_calls(struct matcher *matcher, const struct pd_profile *profile)
{
	bool succeeded = true;
	pd_vec_each(site, &profile->sites) {
		matcher->is_by_probes |= profile->frames.items[site->frame].has_checksum;
		pd_profile_each(target, &profile->targets, site->first_target)
			succeeded &= add_old_call(matcher, profile, site, target->name);
		pd_profile_each(child, &profile->frames, site->first_child)
			succeeded &= add_old_call(matcher, profile, site, child->name);
	}
	return succeeded && pd_vec_sort_by_key(&matcher->old_calls);
}

static struct pd_error *add_new_call(void *context, const struct pd_frame *call,
				     struct pd_bytes name)
{
	struct matcher *matcher = context;
	const struct pd_hashed_side *new = &matcher->hashes->new;
	const uint32_t callee = pd_u64map_get(&new->by_guid, pd_guid(name));
	if (callee == PD_NONE || !new->list.items[callee].stem)
		return NULL;
	struct pd_profile_location location = { pd_line_offset(call),
						pd_base_discriminator(call->discriminator) };
	if (matcher->is_by_probes)
		location =
			(struct pd_profile_location){ pd_discriminator_index(call->discriminator),
						      0 };
	const uint64_t group = group_key(pd_guid(pd_profiled_name(call->function->name)),
					 new->list.items[callee].stem);
	return index_call(&matcher->new, group, location, callee) ? NULL : pd_no_memory();
}

/* Does nothing unless `new` is one function that the profile lacks. False when memory runs out. */
static bool add_link(struct matcher *matcher, uint32_t old, uint32_t new)
{
	if (!pd_link_is_unique(new) || matcher->hashes->new.list.items[new].same_name != PD_NONE)
		return true;
	uint32_t *link = &matcher->hashes->old.list.items[old].renamed;
	const bool is_first = *link == PD_NONE;
	pd_link_add(link, new);
	pd_link_add(&matcher->hashes->new.list.items[new].renamed, old);
	return !is_first || pd_vec_push(&matcher->pending, old);
}

/* The new function that an old one is for certain, or NULL. */
static const struct pd_hashed_function *successor_of(const struct pd_rust_hashes *hashes,
						     const struct pd_hashed_function *old)
{
	const struct pd_hashed_function *news = hashes->new.list.items;
	if (old->same_name != PD_NONE)
		return &news[old->same_name];
	return pd_link_is_unique(old->renamed) && pd_link_is_unique(news[old->renamed].renamed)
		       ? &news[old->renamed]
		       : NULL;
}

/* Whether no call of a group can have moved to the place of another. The arguments are keys. */
static bool are_in_step(const struct matcher *matcher, uint64_t old_group, uint64_t new_group)
{
	const uint32_t number = pd_u64map_get(&matcher->new.group_numbers, new_group);
	if (number == PD_NONE)
		return false;
	const struct call_group *new = &matcher->new.groups.items[number];
	const struct call_group *old =
		&matcher->old.groups.items[pd_u64map_get(&matcher->old.group_numbers, old_group)];
	return old->places == new->places ||
	       (pd_link_is_unique(old->callee) && pd_link_is_unique(new->callee));
}

static bool follow_calls(struct matcher *matcher, uint32_t caller)
{
	const struct pd_hashed_function *olds = matcher->hashes->old.list.items;
	const struct pd_hashed_function *was = &olds[caller];
	const struct pd_hashed_function *now = successor_of(matcher->hashes, was);
	if (!now || differ_in_checksum(was, now))
		return true;
	const bool is_unchanged = was->desc.checksum && now->desc.checksum;
	const size_t end = pd_vec_count_up_to(&matcher->old_calls, caller);
	for (size_t i = pd_vec_count_below(&matcher->old_calls, caller); i < end; i++) {
		const struct old_call *call = &matcher->old_calls.items[i];
		const uint64_t stem = olds[call->callee].stem;
		const uint64_t group = group_key(now->desc.guid, stem);
		if (!is_unchanged && !are_in_step(matcher, group_key(was->desc.guid, stem), group))
			continue;
		if (!add_link(
			    matcher, call->callee,
			    pd_u64map_get(&matcher->new.callees, call_key(group, call->location))))
			return false;
	}
	return true;
}

static bool spread_links(struct matcher *matcher)
{
	const struct pd_rust_hashes *hashes = matcher->hashes;
	for (uint32_t i = 0; i < hashes->old.list.count; i++) {
		const struct pd_hashed_function *old = &hashes->old.list.items[i];
		if (old->same_name != PD_NONE
			    ? !pd_vec_push(&matcher->pending, i)
			    : old->stem && !add_link(matcher, i, match_by_name(hashes, old)))
			return false;
	}
	while (matcher->pending.count) {
		if (!follow_calls(matcher, matcher->pending.items[--matcher->pending.count]))
			return false;
	}
	return true;
}

/* Forgets all links, except that a function whose links conflict stays marked. */
static void keep_only_conflicts(struct pd_rust_hashes *hashes)
{
	pd_vec_each(old, &hashes->old.list)
		old->renamed =
			old->renamed == PD_NONE || successor_of(hashes, old) ? PD_NONE : PD_SEVERAL;
	pd_vec_each(new, &hashes->new.list)
		new->renamed = new->renamed == PD_SEVERAL ? PD_SEVERAL : PD_NONE;
}

static bool list_unclaimed(struct pd_rust_hashes *hashes)
{
	for (uint32_t i = 0; i < hashes->new.list.count; i++) {
		const struct pd_hashed_function *new = &hashes->new.list.items[i];
		const bool is_claimed =
			new->same_name != PD_NONE ||
			(pd_link_is_unique(new->renamed) &&
			 successor_of(hashes, &hashes->old.list.items[new->renamed]));
		if (new->stem && !is_claimed &&
		    !pd_vec_push(&hashes->unclaimed, (struct pd_keyed){ new->stem, i }))
			return false;
	}
	return pd_vec_sort_by_key(&hashes->unclaimed);
}

struct pd_error *pd_rust_hashes_match(struct pd_rust_hashes *hashes,
				      const struct pd_profile *profile,
				      const struct pd_binary_list *files)
{
	PD_SCOPED(matcher) matcher = { .hashes = hashes };
	find_kept_names(hashes);
	if (files && !find_old_calls(&matcher, profile))
		return pd_no_memory();
	for (size_t i = 0; files && matcher.old_calls.count && i < files->count; i++)
		PD_TRY(pd_each_source_call(files->items[i], add_new_call, &matcher));
	if (!spread_links(&matcher))
		return pd_no_memory();
	/* A function may have linked its callees before its links conflicted, so start again. */
	keep_only_conflicts(hashes);
	return spread_links(&matcher) && list_unclaimed(hashes) ? NULL : pd_no_memory();
}

struct pd_error *pd_rust_hashes_find(struct pd_rust_hashes *hashes, struct pd_profile_name name,
				     struct pd_rehashed *ret)
{
	*ret = (struct pd_rehashed){ 0 };
	const uint32_t index = pd_u64map_get(&hashes->old.by_guid, name.guid);
	const struct pd_hashed_function *new =
		index == PD_NONE ? NULL : successor_of(hashes, &hashes->old.list.items[index]);
	if (new) {
		*ret = (struct pd_rehashed){ new->desc.name, 1, .is_certain = true };
		return NULL;
	}
	const uint64_t stem = hashes->unclaimed.count ? stem_of(hashes, name.text) : 0;
	const size_t first = pd_vec_count_below(&hashes->unclaimed, stem);
	ret->candidates = pd_vec_count_up_to(&hashes->unclaimed, stem) - first;
	if (!ret->candidates)
		return hashes->scratch.error ? pd_no_memory() : NULL;
	ret->name = hashes->new.list.items[hashes->unclaimed.items[first].index].desc.name;
	if (sole_with_stem(hashes, stem) == PD_NONE)
		return NULL;
	/*
	 * The build has one function with the stem, and yet there is no link to it. Either the
	 * checksums differ, or the name is only in the symbol list, whose names are never linked.
	 * Such a name takes the function unless another name of the profile has its stem.
	 */
	ret->is_edited = index != PD_NONE;
	ret->is_certain = pd_u64map_get(&hashes->old.by_stem, stem) == PD_NONE;
	return NULL;
}
