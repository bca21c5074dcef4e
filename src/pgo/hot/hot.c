#include "pgo/hot/hot.h"

#include "base/numbering.h"
#include "binary/probe_sites.h"
#include "lookup/filter.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "pgo/generate/generate.h"
#include "pgo/generate/names.h"
#include "pgo/samples/unprobed.h"
#include "probes/records/source.h"

void pd_hot_deinit(struct pd_hot *hot)
{
	pd_vec_free(&hot->functions);
	pd_profile_deinit(&hot->names);
	pd_vec_free(&hot->spots);
	pd_u64map_deinit(&hot->by_pair);
	pd_u64map_deinit(&hot->by_location);
	pd_u64map_deinit(&hot->by_spot);
}

/* Adds samples to a function. Until rank() sorts them, `functions` is indexed by name. */
static bool count_function(struct pd_hot *hot, uint32_t name, uint64_t samples)
{
	while (name != PD_NONE && hot->functions.count <= name) {
		if (!pd_vec_push(&hot->functions, (struct pd_hot_function){
							  .name = (uint32_t)hot->functions.count }))
			return false;
	}
	if (name != PD_NONE)
		hot->functions.items[name].samples += samples;
	hot->samples += samples;
	return name != PD_NONE;
}

static bool count_spot(struct pd_hot *hot, struct pd_hot_spot spot, uint64_t samples)
{
	/* A spot's key has four parts, so they are numbered two at a time. */
	const uint32_t pair = pd_u64map_number(&hot->by_pair, pd_pair(spot.function, spot.name));
	const uint32_t where = pd_u64map_number(&hot->by_location, pd_location_key(spot.location));
	const uint32_t number =
		pd_vec_find_or_add(&hot->spots, &hot->by_spot, pd_pair(pair, where), spot);
	if (spot.name == PD_NONE || pair == PD_NONE || where == PD_NONE || number == PD_NONE)
		return false;
	struct pd_hot_spot *known = &hot->spots.items[number];
	known->samples += samples;
	if (samples > known->address_samples) {
		known->address = spot.address;
		known->address_samples = samples;
	}
	return true;
}

static int compare_spots(const void *left, const void *right)
{
	const struct pd_hot_spot *a = left, *b = right;
	return a->samples != b->samples ? PD_COMPARE(b->samples, a->samples)
	       : a->name != b->name
		       ? PD_COMPARE(a->name, b->name)
		       : PD_COMPARE(pd_location_key(a->location), pd_location_key(b->location));
}

static int compare_functions(const void *left, const void *right)
{
	const struct pd_hot_function *a = left, *b = right;
	return a->samples != b->samples		  ? PD_COMPARE(b->samples, a->samples)
	       : a->name != b->name || !a->binary ? PD_COMPARE(a->name, b->name)
						  : strcmp(a->binary, b->binary);
}

static void rank(struct pd_hot *hot, size_t limit)
{
	pd_vec_sort(&hot->spots, compare_spots);
	pd_vec_each(spot, &hot->spots) {
		struct pd_hot_function *function = &hot->functions.items[spot->function];
		if (function->spot_count < PD_HOT_SPOTS)
			function->spots[function->spot_count++] = *spot;
	}
	pd_vec_sort(&hot->functions, compare_functions);
	hot->functions.count = PD_MIN(hot->functions.count, limit);
	while (hot->functions.count && !pd_vec_last(&hot->functions)->samples)
		hot->functions.count--;
}

static uint64_t guid_of(const struct pd_hot *hot, uint32_t name)
{
	return hot->names.names.items[name].guid;
}

/*
 * `offset` is a probe's index or, without probes, a signed distance from the function's first line.
 */
static struct pd_frame position_of(const struct pd_hot *hot, const struct pd_probe_sites *sites,
				   uint32_t name, uint32_t offset)
{
	const struct pd_probe_site *site =
		pd_probe_site_at(sites, guid_of(hot, name), hot->by_probes ? offset : 0);
	struct pd_frame position = site ? site->position : (struct pd_frame){ 0 };
	if (position.line && !hot->by_probes)
		position.line = (uint32_t)((int64_t)position.line + (int16_t)offset);
	return position;
}

/* Finds source lines. `stale`, which may be NULL, has the names whose probes cannot be trusted. */
static struct pd_error *locate(struct pd_hot *hot, struct pd_binary *binary,
			       const struct pd_u64map *stale)
{
	PD_SCOPED(pd_filter) wanted = { 0 };
	PD_SCOPED(pd_probe_sites) sites = { 0 };
	struct pd_dwarf *dwarf;
	bool succeeded = true;
	pd_vec_each(function, &hot->functions) {
		succeeded &=
			pd_u64map_number(&wanted.guids, guid_of(hot, function->name)) != PD_NONE;
		for (size_t i = 0; i < function->spot_count; i++)
			succeeded &=
				pd_u64map_number(&wanted.guids,
						 guid_of(hot, function->spots[i].name)) != PD_NONE;
	}
	if (!succeeded)
		return pd_no_memory();
	PD_TRY(pd_binary_dwarf(binary, &dwarf));
	PD_TRY(pd_probe_sites_find(binary, &wanted, &sites));
	pd_vec_each(function, &hot->functions) {
		function->position = position_of(hot, &sites, function->name, 0);
		for (size_t i = 0; i < function->spot_count; i++) {
			struct pd_hot_spot *spot = &function->spots[i];
			if (spot->address)
				spot->position = pd_source_at(dwarf, spot->address);
			if (!spot->position.line &&
			    (!stale || pd_u64map_get(stale, spot->name) == PD_NONE))
				spot->position =
					position_of(hot, &sites, spot->name, spot->location.offset);
		}
	}
	return pd_dwarf_failure(dwarf);
}

struct pd_error *pd_hot_of_profile(const struct pd_profile *profile, struct pd_binary *binary,
				   size_t limit, struct pd_hot *ret)
{
	/* In a function that has changed, the same index is another probe. */
	PD_SCOPED(pd_u64map) stale = { 0 };
	PD_FREE uint32_t *outermost = pd_alloc_array(profile->frames.count, sizeof(*outermost));
	bool succeeded = outermost;
	pd_vec_each(name, &profile->names) {
		const struct pd_bytes text =
			name->text.size ? name->text
					: pd_name_of(pd_binary_names(binary), name->guid);
		succeeded &= count_function(ret, pd_profile_name(&ret->names, name->guid, text), 0);
	}
	for (size_t i = 0; succeeded && i < profile->frames.count; i++) {
		const struct pd_profile_frame *frame = &profile->frames.items[i];
		const struct pd_descriptor *own =
			pd_descriptor_of(pd_binary_names(binary), guid_of(ret, frame->name));
		outermost[i] =
			frame->link == PD_PROFILE_INLINED ? outermost[frame->parent] : frame->name;
		ret->by_probes |= frame->has_checksum;
		succeeded =
			count_function(ret, frame->name, pd_is_record(frame) ? frame->total : 0);
		if (own && frame->has_checksum && !own->has_several_checksums &&
		    own->desc.checksum != frame->checksum)
			succeeded &= pd_u64map_number(&stale, frame->name) != PD_NONE;
	}
	pd_vec_each(site, &profile->sites) {
		const struct pd_profile_frame *frame = &profile->frames.items[site->frame];
		if (!succeeded || !site->count || !frame->is_listed)
			continue;
		ret->spot_samples += site->count;
		succeeded = count_spot(ret,
				       (struct pd_hot_spot){ .function = outermost[site->frame],
							     .name = frame->name,
							     .location = site->location },
				       site->count);
	}
	if (!succeeded)
		return pd_no_memory();
	rank(ret, limit);
	return locate(ret, binary, &stale);
}

/* Attributes timer samples, which are single addresses, to functions and spots. */
struct hit_counter {
	struct pd_hot *hot;
	const struct pd_descriptors *descriptors;
	struct pd_dwarf_names names;
	struct pd_probe_set set;
};

static void hit_counter_deinit(struct hit_counter *counter)
{
	pd_dwarf_names_deinit(&counter->names);
	pd_probe_set_deinit(&counter->set);
}

/*
 * A sample goes to the last block probe at or before it, as a look-up of the nearest probe finds
 * it.
 */
static bool find_spot(struct hit_counter *counter, const struct pd_code_region *region,
		      struct pd_hot_spot *spot)
{
	const struct pd_probe_set *set = &counter->set;
	if (!counter->hot->by_probes) {
		const struct pd_frames frames =
			pd_dwarf_frames(counter->names.dwarf, spot->address);
		if (!frames.count || !frames.items[frames.count - 1].function->name.size)
			return false;
		spot->name =
			pd_dwarf_name(&counter->names, frames, frames.count - 1, spot->address);
		spot->location.offset = pd_line_offset(&frames.items[frames.count - 1]);
		return true;
	}
	for (size_t i = pd_vec_count_up_to(&set->probes, spot->address);
	     i-- && set->probes.items[i].address >= region->start;) {
		const struct pd_probe *probe = &set->probes.items[i];
		const uint64_t guid = set->nodes.items[probe->node].guid;
		if (probe->type != PD_BLOCK)
			continue;
		spot->name = pd_profile_name(&counter->hot->names, guid,
					     pd_name_of(counter->descriptors, guid));
		spot->location.offset = probe->index;
		return true;
	}
	return false;
}

static bool count_hit(struct hit_counter *counter, const struct pd_hit *hit)
{
	struct pd_hot *hot = counter->hot;
	const struct pd_code_region *region = pd_region_at(&counter->names.code->map, hit->address);
	if (!region || !pd_function_in(region, hit->address)) {
		hot->samples += region ? hit->count : 0;
		return true;
	}
	const struct pd_bytes name = pd_source_name(region->symbol->name);
	struct pd_hot_spot spot = { .function = pd_profile_name(&hot->names, pd_guid(name), name),
				    .address = hit->address };
	return count_function(hot, spot.function, hit->count) &&
	       (!find_spot(counter, region, &spot) || count_spot(hot, spot, hit->count));
}

static struct pd_error *count_time(const struct pd_samples *samples, struct pd_binary *binary,
				   struct pd_hot *hot)
{
	PD_SCOPED(hit_counter) counter = { .hot = hot,
					   .descriptors = pd_binary_names(binary),
					   .names = { .profile = &hot->names,
						      .code = &samples->code } };
	PD_TRY(pd_binary_dwarf(binary, &counter.names.dwarf));
	if (hot->by_probes) {
		const struct pd_probes *probes;
		PD_FREE_VEC struct pd_ranges ranges = { 0 };
		PD_TRY(pd_binary_probes(binary, &probes));
		pd_vec_each(hit, &samples->hits) {
			const struct pd_code_region *region =
				pd_region_at(&samples->code.map, hit->address);
			if (region &&
			    !pd_vec_push(&ranges, (struct pd_range){ region->start, hit->address }))
				return pd_no_memory();
		}
		PD_TRY(pd_ranges_merge(&ranges));
		PD_TRY(pd_probe_set_select(
			&counter.set, probes,
			(struct pd_selection){ ranges.items, ranges.count, NULL,
					       pd_binary_options(binary)->jobs }));
	}
	pd_vec_each(hit, &samples->hits) {
		if (!count_hit(&counter, hit))
			return pd_no_memory();
	}
	hot->spot_samples = hot->samples;
	return hot->by_probes ? NULL : pd_dwarf_require_whole(counter.names.dwarf);
}

struct pd_error *pd_hot_of_samples(struct pd_samples *samples, struct pd_binary *binary,
				   size_t limit, struct pd_hot *ret)
{
	const struct pd_profgen_options options = pd_profgen_defaults();
	if (!samples->hits.count) {
		PD_SCOPED(pd_profile) profile = { 0 };
		PD_TRY(pd_profile_generate(samples, &options, &profile));
		return pd_hot_of_profile(&profile, binary, limit, ret);
	}
	ret->is_time = samples->summary.quantity == PD_QUANTITY_TIME;
	ret->event = ret->is_time ? NULL : samples->binaries->event;
	ret->by_probes = pd_profiles_by_probes(binary, &options);
	PD_TRY(count_time(samples, binary, ret));
	rank(ret, limit);
	return locate(ret, binary, NULL);
}

static bool copy_name(struct pd_hot *hot, const struct pd_hot *part, uint32_t *name)
{
	const struct pd_profile_name *old = &part->names.names.items[*name];
	return (*name = pd_profile_name(&hot->names, old->guid, old->text)) != PD_NONE;
}

/* Adds the list of one binary to that of all. */
static bool add_part(struct pd_hot *hot, struct pd_hot *part, const char *binary)
{
	hot->samples += part->samples;
	hot->spot_samples += part->spot_samples;
	hot->by_probes = part->by_probes;
	hot->is_time = part->is_time;
	hot->event = part->event;
	pd_vec_each(function, &part->functions) {
		function->binary = binary;
		bool succeeded = copy_name(hot, part, &function->name);
		for (size_t i = 0; i < function->spot_count; i++) {
			function->spots[i].function = function->name;
			succeeded &= copy_name(hot, part, &function->spots[i].name);
		}
		if (!succeeded || !pd_vec_push(&hot->functions, *function))
			return false;
	}
	return true;
}

struct pd_error *pd_hot_of_binaries(const struct pd_binaries *binaries, size_t limit,
				    struct pd_hot *ret)
{
	for (size_t i = 0; i < binaries->list.count; i++) {
		struct pd_samples *samples = binaries->list.items[i].samples;
		if (!samples || !samples->summary.used)
			continue;
		/* Branch records in code without probes give no counts, as the summary has said. */
		struct pd_unprobed unprobed = { 0 };
		if (!samples->hits.count)
			PD_TRY(pd_find_unprobed(pd_binary_of(samples), samples, &unprobed));
		if (!samples->hits.count &&
		    (!samples->runs.count || unprobed.samples == samples->summary.used))
			continue;
		PD_SCOPED(pd_hot) part = { 0 };
		PD_TRY(pd_hot_of_samples(samples, pd_binary_of(samples), limit, &part));
		if (!add_part(ret, &part, binaries->list.items[i].path))
			return pd_no_memory();
	}
	pd_vec_sort(&ret->functions, compare_functions);
	ret->functions.count = PD_MIN(ret->functions.count, limit);
	return NULL;
}
