#include "pgo/staleness/versions.h"

#include "base/numbering.h"

struct pd_linked_file {
	const char *path;
	size_t first, count;	/* of its items in pd_versions.functions */
	uint64_t main_checksum; /* 0 if it has no `main` */
};

struct pd_stale_copy {
	uint32_t position, file;
};

struct pd_error *pd_versions_add_file(struct pd_versions *versions, const char *path)
{
	const struct pd_linked_file file = {
		.path = (const char *)pd_arena_copy(&versions->paths, pd_bytes_of(path)).data,
		.first = versions->functions.count,
	};
	return file.path && pd_vec_push(&versions->files, file) ? NULL : pd_no_memory();
}

struct pd_error *pd_versions_add_function(struct pd_versions *versions, struct pd_desc function,
					  uint32_t position, enum pd_profile_fit fit)
{
	const uint32_t index = (uint32_t)versions->files.count - 1;
	struct pd_linked_file *file = &versions->files.items[index];
	if (!pd_vec_push(&versions->functions, position))
		return pd_no_memory();
	file->count++;
	if (pd_bytes_is(function.name, "main"))
		file->main_checksum = function.checksum;
	if (fit == PD_STALE &&
	    !pd_vec_push(&versions->stale, (struct pd_stale_copy){ position, index }))
		return pd_no_memory();
	if (fit != PD_FRESH)
		return NULL;
	uint32_t *first = pd_u64map_at(&versions->first_fresh, position);
	if (!first || pd_u64map_number(&versions->fresh, pd_pair(position, index)) == PD_NONE)
		return pd_no_memory();
	*first = PD_MIN(*first, index);
	return NULL;
}

/* The names leave out ".__uniq.", since the versions may have been built in different folders. */
static bool add_names(const struct pd_versions *versions, const struct pd_renames *renames,
		      const struct pd_linked_file *file, struct pd_u64map *names)
{
	for (size_t i = file->first; i < file->first + file->count; i++) {
		const struct pd_bytes name = pd_renames_name(renames, versions->functions.items[i]);
		if (pd_u64map_number(names, pd_guid(pd_unique_stem(name))) == PD_NONE)
			return false;
	}
	return true;
}

static struct pd_error *are_versions(const struct pd_versions *versions,
				     const struct pd_renames *renames,
				     const struct pd_linked_file *a, const struct pd_linked_file *b,
				     bool *ret)
{
	*ret = false;
	if (a->main_checksum != b->main_checksum ||
	    PD_MIN(a->count, b->count) <= PD_MAX(a->count, b->count) / 2)
		return NULL;
	PD_SCOPED(pd_u64map) of_b = { 0 };
	PD_SCOPED(pd_u64map) of_both = { 0 };
	if (!add_names(versions, renames, a, &of_both))
		return pd_no_memory();
	const size_t in_a = of_both.count;
	if (!add_names(versions, renames, b, &of_b) || !add_names(versions, renames, b, &of_both))
		return pd_no_memory();
	const size_t shared = in_a + of_b.count - of_both.count;
	*ret = shared > PD_MAX(in_a, of_b.count) / 2;
	return NULL;
}

struct pd_error *pd_versions_require_one(const struct pd_versions *versions,
					 const struct pd_renames *renames)
{
	PD_SCOPED(pd_u64map) compared = { 0 };
	pd_vec_each(copy, &versions->stale) {
		const uint32_t other = pd_u64map_get(&versions->first_fresh, copy->position);
		if (other == PD_NONE ||
		    pd_u64map_get(&versions->fresh, pd_pair(copy->position, copy->file)) !=
			    PD_NONE ||
		    pd_u64map_get(&compared, pd_pair(copy->file, other)) != PD_NONE)
			continue;
		if (pd_u64map_number(&compared, pd_pair(copy->file, other)) == PD_NONE)
			return pd_no_memory();
		const struct pd_linked_file *stale = &versions->files.items[copy->file],
					    *fresh = &versions->files.items[other];
		bool is_version;
		PD_TRY(are_versions(versions, renames, stale, fresh, &is_version));
		if (is_version)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: the profile of %.*s is stale here but fits %s, which seems to be another version of this file and would hide the loss; name the files of the build, with only the version that the profile is meant for",
				stale->path, PD_BYTES_ARG(pd_renames_name(renames, copy->position)),
				fresh->path);
	}
	return NULL;
}

void pd_versions_deinit(struct pd_versions *versions)
{
	pd_vec_free(&versions->files);
	pd_vec_free(&versions->functions);
	pd_vec_free(&versions->stale);
	pd_u64map_deinit(&versions->fresh);
	pd_u64map_deinit(&versions->first_fresh);
	pd_arena_deinit(&versions->paths);
}
