#include "pgo/generate/merge.h"

#include "base/bounds.h"
#include "base/sink.h"
#include "pgo/profile/rewrite.h"

/* One of the functions that have a name, in all the binaries that have it. */
struct version {
	uint64_t identity; /* its checksum or, without probes, its first line; 0 if unknown */
	uint64_t total;
	uint32_t name;
	uint32_t part; /* the first that has it */
};

/* What is kept for each part, by the indices of its own profile. */
struct source {
	const struct pd_profile_part *part;
	uint32_t *names;    /* in the merged profile */
	uint32_t *versions; /* of each name; PD_NONE if it has no record */
	uint32_t *divisors; /* for each frame, the one whose shares divide it, or PD_NONE */
};

struct merger {
	const struct pd_profile_parts *parts;
	struct pd_paths *paths;
	struct pd_profile *profile;
	PD_VEC(struct source) sources;
	PD_VEC(struct version) versions;
	struct pd_u64map by_identity;
	uint32_t *hottest;	  /* for each name of the merged profile, its version; or NULL */
	uint32_t *crossing_paths; /* the path through each crossing */
	PD_VEC(uint32_t) sites;	  /* scratch */
};

static void merger_deinit(struct merger *merger)
{
	pd_vec_each(source, &merger->sources) {
		free(source->names);
		free(source->versions);
		free(source->divisors);
	}
	pd_vec_free(&merger->sources);
	pd_vec_free(&merger->versions);
	pd_vec_free(&merger->sites);
	pd_u64map_deinit(&merger->by_identity);
	free(merger->hottest);
	free(merger->crossing_paths);
}

/*
 * What tells the function of a frame from others of its name: its checksum or, without probes, its
 * first line.
 */
static struct pd_error *identity_of(const struct pd_profile_part *part,
				    const struct pd_profile_frame *frame, uint64_t *ret)
{
	*ret = frame->checksum;
	const struct pd_symbol *symbol =
		frame->has_checksum ? NULL
				    : pd_symbol_named(part->samples->code.symbols,
						      part->profile.names.items[frame->name].guid);
	if (!symbol)
		return NULL;
	struct pd_dwarf *dwarf;
	PD_TRY(pd_binary_dwarf(pd_binary_of(part->samples), &dwarf));
	const struct pd_frames frames = pd_dwarf_frames(dwarf, symbol->address);
	*ret = frames.count ? frames.items[0].function->first_line : 0;
	return NULL;
}

/* Adds the records of a part to the totals of their versions. */
static struct pd_error *add_versions(struct merger *merger, struct source *source)
{
	const struct pd_profile *own = &source->part->profile;
	pd_vec_each(frame, &own->frames) {
		if (!pd_is_record(frame))
			continue;
		uint32_t *number = &source->versions[frame->name];
		if (*number == PD_NONE) {
			struct version version = { .name = source->names[frame->name],
						   .part = (uint32_t)(source->part -
								      merger->parts->items) };
			PD_TRY(identity_of(source->part, frame, &version.identity));
			*number = pd_vec_find_or_add(&merger->versions, &merger->by_identity,
						     pd_hash_mix(version.identity) + version.name,
						     version);
		}
		if (*number == PD_NONE)
			return pd_no_memory();
		pd_saturating_add(&merger->versions.items[*number].total, frame->total);
	}
	return NULL;
}

static struct pd_error *add_source(struct merger *merger, const struct pd_profile_part *part)
{
	const struct pd_profile *own = &part->profile;
	if (!pd_vec_push(&merger->sources, (struct source){ .part = part }))
		return pd_no_memory();
	struct source *source = pd_vec_last(&merger->sources);
	source->names = pd_alloc_array(own->names.count, sizeof(uint32_t));
	source->versions = pd_alloc_array(own->names.count, sizeof(uint32_t));
	source->divisors = pd_alloc_array(own->frames.count, sizeof(uint32_t));
	if (!source->names || !source->versions || !source->divisors)
		return pd_no_memory();
	for (size_t i = 0; i < own->names.count; i++) {
		source->versions[i] = PD_NONE;
		source->names[i] = pd_profile_name(merger->profile, own->names.items[i].guid,
						   own->names.items[i].text);
		if (source->names[i] == PD_NONE)
			return pd_no_memory();
	}
	const struct pd_share *share = part->shares.items;
	for (uint32_t i = 0, at = 0; i < own->frames.count; i++) {
		const uint32_t parent = own->frames.items[i].parent;
		source->divisors[i] = parent == PD_NONE ? PD_NONE : source->divisors[parent];
		for (; at < part->shares.count && share[at].key >> 32 == i; at++)
			source->divisors[i] = i;
	}
	return add_versions(merger, source);
}

/* For each name, chooses the version with the most samples. False when memory runs out. */
static bool choose_versions(struct merger *merger)
{
	const size_t size = merger->profile->names.count * sizeof(uint32_t);
	if (!(merger->hottest = pd_alloc_array(size, 1)))
		return false;
	memset(merger->hottest, 0xff, size);
	for (uint32_t i = 0; i < merger->versions.count; i++) {
		const struct version *version = &merger->versions.items[i];
		uint32_t *hottest = &merger->hottest[version->name];
		if (version->identity && (*hottest == PD_NONE ||
					  version->total > merger->versions.items[*hottest].total))
			*hottest = i;
	}
	return true;
}

/* Whether a hotter function of another binary has taken the name of this version. */
static bool is_left_out(const struct merger *merger, uint32_t number)
{
	if (!merger->hottest || number == PD_NONE)
		return false;
	const struct version *version = &merger->versions.items[number];
	return version->identity && merger->hottest[version->name] != number;
}

/*
 * The merged profile's path to a frame of a part, under a crossing. It starts below any caller that
 * is left out. In a flat profile the frame is left out with it, which sets *is_lost.
 */
static uint32_t path_to(struct merger *merger, const struct source *source, uint32_t number,
			uint32_t crossing, bool *is_lost)
{
	const struct pd_profile *own = &source->part->profile;
	uint32_t path = merger->crossing_paths[crossing];
	merger->sites.count = 0;
	*is_lost = false;
	for (uint32_t at = number; at != PD_NONE; at = own->frames.items[at].parent) {
		const struct pd_profile_frame *frame = &own->frames.items[at];
		if (frame->link != PD_PROFILE_INLINED &&
		    is_left_out(merger, source->versions[frame->name])) {
			*is_lost = at == number || !own->has_contexts;
			merger->sites.count -= merger->sites.count != 0;
			path = PD_NO_CALLER;
			break;
		}
		if (frame->site != PD_NONE && !pd_vec_push(&merger->sites, frame->site))
			return PD_NONE;
	}
	while (!*is_lost && merger->sites.count) {
		const struct pd_profile_site *site =
			&own->sites.items[merger->sites.items[--merger->sites.count]];
		path = pd_path_extend(merger->paths, path,
				      source->names[own->frames.items[site->frame].name],
				      site->location);
	}
	return path;
}

/* Works out the merged profile's path through each crossing. */
static bool follow_crossings(struct merger *merger)
{
	const size_t count = PD_MAX(merger->parts->crossings.count, 1);
	if (!(merger->crossing_paths = pd_alloc_array(count, sizeof(uint32_t))))
		return false;
	merger->crossing_paths[PD_NOT_CROSSED] = PD_NO_CALLER;
	for (size_t i = PD_NOT_CROSSED + 1; i < count; i++) {
		const struct pd_crossing *crossing = &merger->parts->crossings.items[i];
		const struct source *source = &merger->sources.items[crossing->part];
		const struct pd_profile *own = &source->part->profile;
		const struct pd_profile_site *site = &own->sites.items[crossing->site];
		bool is_lost;
		const uint32_t path =
			path_to(merger, source, site->frame, crossing->outer, &is_lost);
		merger->crossing_paths[i] =
			is_lost ? PD_NO_CALLER
				: pd_path_extend(merger->paths, path,
						 source->names[own->frames.items[site->frame].name],
						 site->location);
		if (merger->crossing_paths[i] == PD_NONE)
			return false;
	}
	return true;
}

/*
 * A share's part of the calls to one target. Where a call has several targets, which of them it
 * reached may depend on the crossing, and each callee's own shares show that.
 */
static uint64_t calls_in_share(const struct source *source, const struct pd_profile_site *site,
			       const struct pd_profile_target *target, const struct pd_share *share)
{
	const struct pd_profile_part *part = source->part;
	const bool is_only_target = part->profile.targets.items[site->first_target].next == PD_NONE;
	const uint32_t callee = is_only_target || share->to - share->from == share->whole
					? PD_NONE
					: pd_profile_find_child(&part->profile, site->frame,
								site->location, target->name);
	if (callee == PD_NONE || source->divisors[callee] != callee)
		return pd_share_of(share, target->count);
	const uint64_t key = pd_pair(callee, (uint32_t)share->key);
	const size_t at = pd_vec_count_below(&part->shares, key);
	return at < part->shares.count && part->shares.items[at].key == key
		       ? pd_share_of(&part->shares.items[at], target->count)
		       : 0;
}

static bool add_site(struct merger *merger, const struct source *source,
		     const struct pd_profile_site *site, const struct pd_share *share,
		     uint32_t into)
{
	struct pd_profile *profile = merger->profile;
	const uint32_t sum = pd_profile_count(profile, into, site->location, 0);
	if (sum == PD_NONE)
		return false;
	uint64_t all_calls = 0, own_calls = 0;
	pd_profile_each(target, &source->part->profile.targets, site->first_target) {
		const uint64_t calls = calls_in_share(source, site, target, share);
		if ((calls || !target->count) &&
		    pd_profile_target(profile, sum, source->names[target->name], calls) == PD_NONE)
			return false;
		pd_saturating_add(&all_calls, target->count);
		pd_saturating_add(&own_calls, calls);
	}
	pd_saturating_add(&profile->sites.items[sum].count,
			  all_calls <= site->count
				  ? own_calls + pd_share_of(share, site->count - all_calls)
				  : pd_share_of(share, site->count));
	return true;
}

/* Adds to the merged profile the part of one frame's counts that is under one crossing. */
static bool add_share(struct merger *merger, const struct source *source, uint32_t number,
		      const struct pd_share *share)
{
	const struct pd_profile *own = &source->part->profile;
	const struct pd_profile_frame *frame = &own->frames.items[number];
	bool is_lost;
	const uint32_t path = path_to(merger, source, number, (uint32_t)share->key, &is_lost);
	if (is_lost)
		return true;
	const uint32_t into = pd_path_frame(merger->paths, path, source->names[frame->name]);
	if (into == PD_NONE)
		return false;
	struct pd_profile_frame *sum = &merger->profile->frames.items[into];
	/* Two copies of a function may each have inlined their own function of one name. */
	if (merger->hottest && sum->has_checksum && sum->checksum != frame->checksum)
		return true;
	sum->is_listed = true;
	sum->checksum = frame->checksum;
	sum->has_checksum = frame->has_checksum;
	sum->attributes |= frame->attributes;
	pd_saturating_add(&sum->total, pd_share_of(share, frame->total));
	pd_saturating_add(&sum->head, pd_share_of(share, frame->head));
	pd_profile_each(site, &own->sites, frame->first_site) {
		if (site->has_count && !add_site(merger, source, site, share, into))
			return false;
	}
	return true;
}

static bool add_frames(struct merger *merger, const struct source *source)
{
	static const struct pd_share all = { .key = PD_NOT_CROSSED, .to = 1, .whole = 1 };
	const struct pd_profile_part *part = source->part;
	for (uint32_t i = 0; i < part->profile.frames.count; i++) {
		if (!part->profile.frames.items[i].is_listed)
			continue;
		const uint32_t divisor = source->divisors[i];
		const struct pd_share *share =
			divisor == PD_NONE ? &all
					   : &part->shares.items[pd_vec_count_below(
						     &part->shares, pd_pair(divisor, 0))];
		const struct pd_share *end =
			divisor == PD_NONE ? share + 1
					   : part->shares.items +
						     pd_vec_count_up_to(&part->shares,
									pd_pair(divisor, PD_NONE));
		for (; share < end; share++) {
			if (!add_share(merger, source, i, share))
				return false;
		}
	}
	return true;
}

static struct pd_error *warn_of_namesakes(const struct merger *merger)
{
	PD_SCOPED(pd_sink) list = { 0 };
	size_t count = 0;
	for (uint32_t i = 0; i < merger->versions.count; i++) {
		const struct version *version = &merger->versions.items[i];
		if (version->total && is_left_out(merger, i) && count++ < PD_MAX_SHOWN_CHOICES)
			pd_put_format(
				&list, "%s%.*s of %s", count > 1 ? ", " : "",
				PD_BYTES_ARG(merger->profile->names.items[version->name].text),
				merger->parts->items[version->part].samples->code.elf->path);
	}
	if (count > PD_MAX_SHOWN_CHOICES)
		pd_put_format(&list, " and %zu more", count - PD_MAX_SHOWN_CHOICES);
	pd_put_char(&list, '\0');
	if (list.error)
		return pd_no_memory();
	if (count)
		pd_warn(merger->parts->binaries->binary_options->reporter,
			"left out %s: another binary has a different, hotter function of the same name, and a profile holds only one; to keep both, give those binaries a profile each",
			(const char *)list.data);
	return NULL;
}

/*
 * Makes the largest part the start of the merged profile, which saves copying it. The two number
 * their names alike, since it is the first to be added. Contexts may move, and so are always
 * copied.
 */
static struct pd_error *adopt_largest(struct merger *merger, struct pd_profile_parts *parts)
{
	struct pd_profile_part *largest = parts->items;
	pd_vec_each(part, parts)
		largest = part->profile.sites.count > largest->profile.sites.count ? part : largest;
	PD_TRY(add_source(merger, largest));
	pd_profile_deinit(merger->profile);
	*merger->profile = largest->profile;
	largest->profile = (struct pd_profile){ 0 };
	return NULL;
}

/*
 * Removes from the adopted part the functions whose name goes to a hotter function of another part.
 */
static void remove_adopted_namesakes(struct merger *merger)
{
	struct pd_profile *profile = merger->profile;
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		if (pd_is_record(frame) &&
		    is_left_out(merger, merger->sources.items->versions[frame->name]))
			pd_profile_remove(profile, i);
	}
}

struct pd_error *pd_merge_parts(struct pd_profile_parts *parts, bool by_name_alone,
				struct pd_paths *paths)
{
	PD_SCOPED(merger) merger = { .parts = parts, .paths = paths, .profile = paths->profile };
	if (!merger.profile->has_contexts)
		PD_TRY(adopt_largest(&merger, parts));
	pd_vec_each(part, parts)
		PD_TRY(add_source(&merger, part));
	if ((!by_name_alone && !choose_versions(&merger)) || !follow_crossings(&merger))
		return pd_no_memory();
	if (!merger.profile->has_contexts)
		remove_adopted_namesakes(&merger);
	pd_vec_each(source, &merger.sources) {
		if (!add_frames(&merger, source))
			return pd_no_memory();
	}
	return warn_of_namesakes(&merger);
}
