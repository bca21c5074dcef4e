#include "pgo/generate/paths.h"

#include "base/bounds.h"
#include "base/numbering.h"

struct pd_call {
	uint32_t name;
	struct pd_profile_location location;
};

struct pd_path {
	uint32_t parent, call;
	uint32_t site; /* in the profile; PD_NONE until needed */
};

void pd_paths_deinit(struct pd_paths *paths)
{
	free(paths->of_contexts);
	pd_vec_free(&paths->calls);
	pd_vec_free(&paths->list);
	pd_u64map_deinit(&paths->by_location);
	pd_u64map_deinit(&paths->by_call);
	pd_u64map_deinit(&paths->by_parent);
	pd_vec_free(&paths->scratch);
}

/*
 * The frame of the function `name` below a site: called in a context profile, inlined in a flat
 * one.
 */
static uint32_t frame_under(struct pd_profile *profile, uint32_t site, uint32_t name)
{
	if (site == PD_NO_CALLER)
		return pd_profile_root(profile, name);
	return pd_profile_child(profile, site, name,
				profile->has_contexts ? PD_PROFILE_CALLED : PD_PROFILE_INLINED);
}

/*
 * Whether paths can differ from the profile's contexts. If not, a path's number is that of its
 * site.
 */
static bool rewrites(const struct pd_paths *paths)
{
	return paths->compresses_recursion || paths->max_callers != PD_NONE;
}

uint32_t pd_path_extend(struct pd_paths *paths, uint32_t path, uint32_t name,
			struct pd_profile_location location)
{
	if (!rewrites(paths))
		return pd_profile_site(paths->profile, frame_under(paths->profile, path, name),
				       location);
	const uint32_t where = pd_u64map_number(&paths->by_location, pd_location_key(location));
	if (path == PD_NONE || name == PD_NONE || where == PD_NONE ||
	    !pd_vec_reserve(&paths->calls, 1) || !pd_vec_reserve(&paths->list, 1))
		return PD_NONE;
	const uint32_t call = pd_u64map_number(&paths->by_call, pd_pair(name, where));
	if (call == paths->calls.count)
		paths->calls.items[paths->calls.count++] = (struct pd_call){ name, location };
	const uint32_t longer = call == PD_NONE
					? PD_NONE
					: pd_u64map_number(&paths->by_parent, pd_pair(path, call));
	if (longer == paths->list.count)
		paths->list.items[paths->list.count++] = (struct pd_path){ path, call, PD_NONE };
	return longer;
}

size_t pd_compress_recursion(uint32_t *calls, size_t count)
{
	for (size_t period = 1; period <= PD_MIN(count / 2, PD_MAX_RECURSION_PERIOD); period++) {
		size_t kept = period;
		for (size_t next = period, repeated = 0; next < count; next++) {
			repeated = calls[next] == calls[kept - period] ? repeated + 1 : 0;
			calls[kept++] = calls[next];
			if (repeated == period) {
				kept -= period;
				repeated = 0;
			}
		}
		count = kept;
	}
	return count;
}

/* Shortens a path as was asked, and returns the profile's site for its last call. */
static uint32_t site_of(struct pd_paths *paths, uint32_t path)
{
	size_t count = 0;
	for (uint32_t at = path; at != PD_NO_CALLER; at = paths->list.items[at].parent)
		count++;
	if (!pd_vec_reserve(&paths->scratch, count))
		return PD_NONE;
	uint32_t *calls = paths->scratch.items;
	size_t left = count;
	for (uint32_t at = path; at != PD_NO_CALLER; at = paths->list.items[at].parent)
		calls[--left] = paths->list.items[at].call;
	if (paths->compresses_recursion)
		count = pd_compress_recursion(calls, count);
	uint32_t site = PD_NO_CALLER;
	for (size_t i = count - PD_MIN(count, paths->max_callers); i < count; i++) {
		const struct pd_call *call = &paths->calls.items[calls[i]];
		site = pd_profile_site(paths->profile,
				       frame_under(paths->profile, site, call->name),
				       call->location);
	}
	return site;
}

uint32_t pd_path_site(struct pd_paths *paths, uint32_t path)
{
	if (!rewrites(paths) || path == PD_NO_CALLER || path == PD_NONE)
		return path;
	uint32_t *site = &paths->list.items[path].site;
	if (*site == PD_NONE)
		*site = site_of(paths, path);
	return *site;
}

uint32_t pd_path_frame(struct pd_paths *paths, uint32_t path, uint32_t name)
{
	return frame_under(paths->profile, pd_path_site(paths, path), name);
}
