/*
 * Most passes here work alike: the old frames are set aside, and each listed one is copied into an
 * empty tree under its new name or path. Frames that arrive at the same place are added up.
 */
#include "pgo/profile/rewrite.h"

#include "object/names/guid.h"
#include "pgo/profile/order.h"

void pd_profile_remove(struct pd_profile *profile, uint32_t frame)
{
	for (uint32_t at = frame; at != PD_NONE; at = pd_profile_next_under(profile, frame, at))
		profile->frames.items[at].is_listed = false;
	pd_profile_unlink(profile, frame);
}

/* The source and destination of a copy, which may be the same profile. */
struct copy {
	struct pd_profile *to;
	const struct pd_profile *from;
	const uint32_t *names; /* from one numbering to the other; NULL if it is the same */
};

static uint32_t name_in(struct copy copy, uint32_t name)
{
	return copy.names ? copy.names[name] : name;
}

static bool add_targets(struct copy copy, uint32_t first, uint32_t site, pd_target_adder *add)
{
	for (uint32_t i = first; i != PD_NONE; i = copy.from->targets.items[i].next) {
		const struct pd_profile_target target = copy.from->targets.items[i];
		if (add(copy.to, site, name_in(copy, target.name), target.count) == PD_NONE)
			return false;
	}
	return true;
}

/* Adds a frame's own counts, not its children's, to the frame `into` (FunctionSamples::merge). */
static bool add_record(struct copy copy, uint32_t number, uint32_t into)
{
	if (into == PD_NONE)
		return false;
	const struct pd_profile_frame frame = copy.from->frames.items[number];
	struct pd_profile_frame *sum = &copy.to->frames.items[into];
	if (!sum->is_listed)
		sum->attributes = frame.attributes;
	if (!sum->has_checksum) {
		sum->checksum = frame.checksum;
		sum->has_checksum = frame.has_checksum;
	}
	sum->is_listed = true;
	pd_saturating_add(&sum->total, frame.total);
	pd_saturating_add(&sum->head, frame.head);
	for (uint32_t i = frame.first_site; i != PD_NONE; i = copy.from->sites.items[i].next) {
		const struct pd_profile_site line = copy.from->sites.items[i];
		if (!line.has_count && line.first_vtable == PD_NONE)
			continue;
		const uint32_t site =
			line.has_count ? pd_profile_count(copy.to, into, line.location, line.count)
				       : pd_profile_site(copy.to, into, line.location);
		if (site == PD_NONE ||
		    !add_targets(copy, line.has_count ? line.first_target : PD_NONE, site,
				 pd_profile_target) ||
		    !add_targets(copy, line.first_vtable, site, pd_profile_vtable))
			return false;
	}
	return true;
}

/* An unlinked frame, and the site that it is to be attached to. */
struct move {
	uint32_t frame, site;
};

struct moves {
	struct move *items;
	size_t count, capacity;
};

/* Adds the frame to `into`, and queues its children to be moved there. */
static bool merge_frame(struct pd_profile *profile, uint32_t frame, uint32_t into,
			struct moves *pending)
{
	if (profile->frames.items[frame].is_listed &&
	    !add_record((struct copy){ profile, profile, NULL }, frame, into))
		return false;
	profile->frames.items[frame].is_listed = false;
	for (uint32_t i = profile->frames.items[frame].first_site; i != PD_NONE;
	     i = profile->sites.items[i].next) {
		for (uint32_t child; (child = profile->sites.items[i].first_child) != PD_NONE;) {
			const uint32_t site =
				pd_profile_site(profile, into, profile->sites.items[i].location);
			pd_profile_unlink(profile, child);
			if (site == PD_NONE || !pd_vec_push(pending, (struct move){ child, site }))
				return false;
		}
	}
	return true;
}

struct pd_error *pd_profile_promote(struct pd_profile *profile, uint32_t frame,
				    uint32_t *merged_into)
{
	PD_FREE_VEC struct moves pending = { 0 };
	pd_profile_unlink(profile, frame);
	for (struct move move = { frame, PD_NONE };; move = pending.items[--pending.count]) {
		const uint32_t into = pd_profile_relink(profile, move.frame, move.site);
		if (into == PD_NONE)
			return pd_no_memory();
		if (into != move.frame) {
			if (merged_into && !profile->frames.items[into].is_listed)
				merged_into[move.frame] = into;
			if (!merge_frame(profile, move.frame, into, &pending))
				return pd_no_memory();
		}
		if (!pending.count)
			return NULL;
	}
}

/* A profile that is being built anew from its old frames, sites and targets. */
struct rebuild {
	struct pd_profile old;
	struct copy copy;
	bool nests;	 /* contexts become inlinees */
	uint32_t *moved; /* for each old frame, its new one; PD_NONE until needed */
	PD_VEC(uint32_t) path;
};

static void rebuild_deinit(struct rebuild *rebuild)
{
	pd_profile_deinit(&rebuild->old);
	pd_vec_free(&rebuild->path);
	free(rebuild->moved);
}

static bool rebuild_start(struct rebuild *rebuild, struct pd_profile *profile)
{
	struct pd_profile *old = &rebuild->old;
	*old = *profile;
	*profile = (struct pd_profile){
		.names = old->names,
		.has_contexts = old->has_contexts,
		.flags = old->flags,
		.origin = old->origin,
		.symbols = old->symbols,
		.by_guid = old->by_guid,
		.text = old->text,
	};
	pd_u64map_deinit(&old->by_frame);
	pd_u64map_deinit(&old->by_location);
	pd_u64map_deinit(&old->by_site);
	pd_u64map_deinit(&old->by_target);
	*old = (struct pd_profile){ .frames = old->frames,
				    .sites = old->sites,
				    .targets = old->targets };
	rebuild->copy.to = profile;
	rebuild->copy.from = old;
	rebuild->moved = pd_alloc_array(old->frames.count, sizeof(*rebuild->moved));
	if (rebuild->moved)
		memset(rebuild->moved, 0xff, old->frames.count * sizeof(*rebuild->moved));
	return rebuild->moved;
}

/* The old frame's counterpart under the new frame `parent`, or a root. It starts out unlisted. */
static uint32_t counterpart(struct rebuild *rebuild, uint32_t number, uint32_t parent)
{
	struct pd_profile *profile = rebuild->copy.to;
	const struct pd_profile_frame *frame = &rebuild->old.frames.items[number];
	const uint32_t name = name_in(rebuild->copy, frame->name);
	if (parent == PD_NONE)
		return pd_profile_root(profile, name);
	const size_t known = profile->frames.count;
	const uint32_t child = pd_profile_child(
		profile,
		pd_profile_site(profile, parent, rebuild->old.sites.items[frame->site].location),
		name, rebuild->nests ? PD_PROFILE_INLINED : frame->link);
	if (child == known)
		profile->frames.items[child].is_listed = false;
	return child;
}

/* When nesting, a context whose caller has no record becomes a root. */
static uint32_t kept_parent(const struct rebuild *rebuild, uint32_t frame)
{
	const struct pd_profile_frame *frames = rebuild->old.frames.items;
	const uint32_t parent = frames[frame].parent;
	return rebuild->nests && parent != PD_NONE && !frames[parent].is_listed ? PD_NONE : parent;
}

/* Copies a listed frame, first creating those of its ancestors that the new tree lacks. */
static bool copy_record(struct rebuild *rebuild, uint32_t frame)
{
	if (!rebuild->old.frames.items[frame].is_listed)
		return true;
	uint32_t at = frame;
	for (; at != PD_NONE && rebuild->moved[at] == PD_NONE; at = kept_parent(rebuild, at)) {
		if (!pd_vec_push(&rebuild->path, at))
			return false;
	}
	for (uint32_t parent = at == PD_NONE ? PD_NONE : rebuild->moved[at]; rebuild->path.count;) {
		at = rebuild->path.items[--rebuild->path.count];
		rebuild->moved[at] = parent = counterpart(rebuild, at, parent);
		if (parent == PD_NONE)
			return false;
	}
	return add_record(rebuild->copy, frame, rebuild->moved[frame]);
}

static struct pd_error *copy_all(struct pd_profile *profile, const uint32_t *names)
{
	PD_SCOPED(rebuild) rebuild = { .copy.names = names };
	bool succeeded = rebuild_start(&rebuild, profile);
	for (uint32_t i = 0; succeeded && i < rebuild.old.frames.count; i++)
		succeeded = copy_record(&rebuild, i);
	return succeeded ? NULL : pd_no_memory();
}

struct pd_error *pd_profile_compact(struct pd_profile *profile)
{
	return copy_all(profile, NULL);
}

struct pd_error *pd_profile_rename(struct pd_profile *profile,
				   const struct pd_profile_rename *renames, size_t count)
{
	const size_t known = profile->names.count;
	PD_FREE uint32_t *names = pd_alloc_array(known, sizeof(*names));
	if (!names)
		return pd_no_memory();
	for (uint32_t i = 0; i < known; i++)
		names[i] = i;
	PD_SCOPED(pd_u64map) by_guid = { 0 };
	for (size_t i = 0; i < count; i++) {
		const uint32_t from = pd_profile_find_name(profile, renames[i].from);
		uint32_t *to = pd_u64map_at(&by_guid, renames[i].from);
		if (to)
			*to = pd_profile_name(profile, renames[i].to.guid, renames[i].to.text);
		if (!to || *to == PD_NONE)
			return pd_no_memory();
		if (from < known)
			names[from] = *to;
	}
	pd_vec_each(symbol, &profile->symbols) {
		const uint32_t to = pd_u64map_get(&by_guid, pd_guid(*symbol));
		if (to != PD_NONE && profile->names.items[to].text.size)
			*symbol = profile->names.items[to].text;
	}
	return copy_all(profile, names);
}

/*
 * Copies a context as its last `depth` frames. It may merge with others, so it loses its
 * attributes.
 */
static bool copy_shortened(struct rebuild *rebuild, uint32_t frame, uint32_t depth)
{
	for (uint32_t at = frame; at != PD_NONE && rebuild->path.count < depth;
	     at = rebuild->old.frames.items[at].parent) {
		if (!pd_vec_push(&rebuild->path, at))
			return false;
	}
	uint32_t into = PD_NONE;
	do {
		into = counterpart(rebuild, rebuild->path.items[--rebuild->path.count], into);
	} while (into != PD_NONE && rebuild->path.count);
	rebuild->old.frames.items[frame].attributes = 0;
	return add_record(rebuild->copy, frame, into);
}

struct pd_error *pd_profile_merge_cold(struct pd_profile *profile, uint64_t threshold,
				       uint32_t depth)
{
	PD_SCOPED(rebuild) rebuild = { 0 };
	bool succeeded = rebuild_start(&rebuild, profile);
	const struct pd_profile_frame *frames = rebuild.old.frames.items;
	for (uint32_t i = 0; succeeded && i < rebuild.old.frames.count; i++)
		succeeded = frames[i].total < threshold || copy_record(&rebuild, i);
	for (uint32_t i = 0; succeeded && i < rebuild.old.frames.count; i++)
		succeeded = frames[i].total >= threshold || !frames[i].is_listed ||
			    copy_shortened(&rebuild, i, PD_MAX(depth, 1));
	return succeeded ? NULL : pd_no_memory();
}

struct pd_error *pd_profile_trim(struct pd_profile *profile, uint64_t threshold, bool roots_only)
{
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		struct pd_profile_frame *frame = &profile->frames.items[i];
		if (!pd_is_record(frame) || frame->total >= threshold ||
		    (roots_only && frame->link != PD_PROFILE_ROOT))
			continue;
		if (profile->has_contexts)
			frame->is_listed = false;
		else
			pd_profile_remove(profile, i);
	}
	return pd_profile_compact(profile);
}

/*
 * Moves a callee's samples into its caller's total, and takes the call off the caller's line, since
 * an inlined call is no call (FunctionSamples::removeCalledTargetAndBodySample).
 */
static void count_as_inlined(struct pd_profile *profile, const struct pd_profile_frame *callee)
{
	struct pd_profile_frame *caller = &profile->frames.items[callee->parent];
	struct pd_profile_site *site = &profile->sites.items[callee->site];
	pd_saturating_add(&caller->total, callee->total);
	uint32_t *link = &site->first_target;
	while (*link != PD_NONE && profile->targets.items[*link].name != callee->name)
		link = &profile->targets.items[*link].next;
	if (*link != PD_NONE) {
		const uint64_t calls = PD_MIN(profile->targets.items[*link].count, site->count);
		*link = profile->targets.items[*link].next;
		site->count -= calls;
		caller->total -= PD_MIN(calls, caller->total);
	}
	site->has_count &= site->count != 0;
}

struct pd_error *pd_profile_nest(struct pd_profile *profile)
{
	PD_FREE_VEC struct pd_frame_list order = { 0 };
	if (!pd_profile_callees_first(profile, &order))
		return pd_no_memory();
	pd_vec_each(number, &order) {
		const struct pd_profile_frame *frame = &profile->frames.items[*number];
		if (frame->is_listed && frame->parent != PD_NONE &&
		    profile->frames.items[frame->parent].is_listed)
			count_as_inlined(profile, frame);
	}
	profile->has_contexts = false;
	PD_SCOPED(rebuild) rebuild = { .nests = true };
	bool succeeded = rebuild_start(&rebuild, profile);
	for (size_t i = 0; succeeded && i < order.count; i++)
		succeeded = copy_record(&rebuild, order.items[i]);
	return succeeded ? NULL : pd_no_memory();
}

void pd_profile_sum_totals(struct pd_profile *profile)
{
	pd_vec_each(frame, &profile->frames)
		frame->total = 0;
	pd_vec_each(site, &profile->sites)
		pd_saturating_add(&profile->frames.items[site->frame].total, site->count);
	for (size_t i = profile->frames.count; i--;) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		if (frame->is_listed && frame->link == PD_PROFILE_INLINED)
			pd_saturating_add(&profile->frames.items[frame->parent].total,
					  frame->total);
	}
}

struct pd_error *pd_profile_without_contexts(const struct pd_profile *profile,
					     struct pd_profile *ret)
{
	PD_FREE uint32_t *names = pd_alloc_array(profile->names.count, sizeof(*names));
	if (!names)
		return pd_no_memory();
	for (size_t i = 0; i < profile->names.count; i++)
		names[i] = pd_profile_name(ret, profile->names.items[i].guid,
					   profile->names.items[i].text);
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		if (pd_is_record(frame) && !add_record((struct copy){ ret, profile, names }, i,
						       pd_profile_root(ret, names[frame->name])))
			return pd_no_memory();
	}
	return NULL;
}
