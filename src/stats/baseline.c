#include "stats/baseline.h"

#include "base/numbering.h"
#include "base/paths.h"
#include "object/names/guid.h"

/* Makes lib/libz.so.1.3 into lib/libz.so. */
static struct pd_bytes without_version(struct pd_bytes path)
{
	size_t end = path.size;
	while (end && (path.data[end - 1] == '.' || (uint8_t)(path.data[end - 1] - '0') <= 9))
		end--;
	const size_t suffix = strlen(".so");
	return end >= suffix && pd_bytes_starts(pd_bytes_skip(path, end - suffix), ".so.")
		       ? pd_bytes_head(path, end)
		       : path;
}

static uint64_t hash_of_name(struct pd_bytes path)
{
	struct pd_bytes directory, name;
	path = without_version(path);
	return pd_guid(pd_bytes_cut_last(path, '/', &directory, &name) ? name : path);
}

/* The entry for `path`, which is added if it is new. NULL when memory runs out. */
static struct pd_baseline_file *entry_for(struct pd_baseline *baseline, struct pd_bytes path)
{
	const uint32_t number = pd_vec_find_or_add(
		&baseline->files, &baseline->by_path, pd_guid(path),
		(struct pd_baseline_file){ .path = pd_arena_copy(&baseline->text, path) });
	return number != PD_NONE && baseline->files.items[number].path.data
		       ? &baseline->files.items[number]
		       : NULL;
}

/* --stats reports on each member, as "lib.a(member.o)", while a gate tests the archive as one. */
struct pd_error *pd_baseline_add(struct pd_baseline *baseline, struct pd_bytes path,
				 struct pd_measure measure)
{
	struct pd_baseline_file *file = entry_for(baseline, path);
	measure.name = pd_arena_copy(&baseline->text, measure.name);
	if (!file || !measure.name.data || !pd_vec_push(&file->measures, measure))
		return pd_no_memory();
	baseline->has_measures = true;
	struct pd_bytes archive, member;
	file->is_member = !measure.is_from_profile &&
			  pd_bytes_cut_last(path, '(', &archive, &member) && archive.size &&
			  member.size && member.data[member.size - 1] == ')';
	if (!file->is_member)
		return NULL;
	file = entry_for(baseline, archive);
	measure.is_of_member = true;
	return file && pd_vec_push(&file->measures, measure) ? NULL : pd_no_memory();
}

struct pd_error *pd_baseline_add_passed_over(struct pd_baseline *baseline, struct pd_bytes path)
{
	struct pd_baseline_file *file = entry_for(baseline, path);
	if (!file)
		return pd_no_memory();
	file->is_passed_over = true;
	file->why_none = "the baseline's file of this name has neither probes nor stats";
	return NULL;
}

struct pd_error *pd_baseline_finish(struct pd_baseline *baseline)
{
	size_t results = 0;
	pd_vec_each(file, &baseline->files) {
		if (!file->is_member && !file->is_passed_over)
			baseline->sole = results++ ? NULL : file;
	}
	for (uint32_t i = 0; i < baseline->files.count; i++) {
		const struct pd_keyed entry = { hash_of_name(baseline->files.items[i].path), i };
		if (!pd_vec_push(&baseline->by_name, entry))
			return pd_no_memory();
	}
	return pd_vec_sort_by_key(&baseline->by_name) ? NULL : pd_no_memory();
}

void pd_baseline_deinit(struct pd_baseline *baseline)
{
	pd_vec_each(file, &baseline->files)
		pd_vec_free(&file->measures);
	pd_vec_free(&baseline->files);
	pd_vec_free(&baseline->by_name);
	pd_u64map_deinit(&baseline->by_path);
	pd_arena_deinit(&baseline->text);
}

/*
 * How well two paths with one file name fit each other. Of two versions of a library in
 * one directory, the same version fits better.
 */
static size_t likeness(struct pd_bytes a, struct pd_bytes b)
{
	return 2 * pd_shared_last_components(without_version(a), without_version(b)) +
	       (pd_shared_last_components(a, b) != 0);
}

/* The files that have the name of `path` are these items of baseline->by_name. */
struct namesakes {
	const struct pd_keyed *items;
	size_t count;
};

static struct namesakes namesakes_of(const struct pd_baseline *baseline, struct pd_bytes path)
{
	const uint64_t hash = hash_of_name(path);
	const size_t first = pd_vec_count_below(&baseline->by_name, hash);
	return (struct namesakes){ baseline->by_name.items + first,
				   pd_vec_count_up_to(&baseline->by_name, hash) - first };
}

static const struct pd_baseline_file *find_by_name(const struct pd_baseline *baseline,
						   struct pd_bytes path)
{
	static const struct pd_baseline_file
		absent = { .why_none = "the baseline has no file of this name" },
		ambiguous = { .why_none = "the baseline has several files of this name" };
	const struct pd_baseline_file *best = &absent;
	const struct namesakes namesakes = namesakes_of(baseline, path);
	size_t best_score = 0;
	pd_vec_each(namesake, &namesakes) {
		const struct pd_baseline_file *file = &baseline->files.items[namesake->index];
		const size_t score = likeness(path, file->path);
		if (score >= best_score)
			best = score > best_score ? file : &ambiguous;
		best_score = PD_MAX(best_score, score);
	}
	return best;
}

const struct pd_baseline_file *pd_baseline_find(const struct pd_baseline *baseline,
						const char *path, bool is_only_file)
{
	static const struct pd_baseline_file no_total = {
		.why_none = "the baseline has no total of all the files; write it with --total"
	};
	const uint32_t same = pd_u64map_get(&baseline->by_path, pd_guid(pd_bytes_of(path)));
	if (same != PD_NONE)
		return &baseline->files.items[same];
	const struct pd_baseline_file *namesake =
		strcmp(path, PD_TOTAL_NAME) ? find_by_name(baseline, pd_bytes_of(path)) : &no_total;
	return is_only_file && baseline->sole && !namesake->is_passed_over ? baseline->sole
									   : namesake;
}

/*
 * A file of another maker may happen to have the name of one that is checked. So an earlier file
 * that was passed over is taken to be the new one that it fits best.
 */
struct pd_error *pd_baseline_require_whole(const struct pd_baseline *baseline,
					   const struct pd_compared_file *files, size_t count)
{
	PD_FREE struct best_fit {
		const struct pd_compared_file *file;
		size_t score;
	} *fits = pd_alloc_array(baseline->files.count, sizeof(*fits));
	if (!fits)
		return pd_no_memory();
	for (const struct pd_compared_file *file = files; file < files + count; file++) {
		const struct pd_bytes path = pd_bytes_of(file->path);
		if (!file->is_passed_over && find_by_name(baseline, path)->measures.count)
			continue;
		const struct namesakes namesakes = namesakes_of(baseline, path);
		pd_vec_each(namesake, &namesakes) {
			struct best_fit *fit = &fits[namesake->index];
			const size_t score =
				likeness(path, baseline->files.items[namesake->index].path);
			if (score > fit->score || (score == fit->score && !file->is_passed_over))
				*fit = (struct best_fit){ file, score };
		}
	}
	pd_vec_each(old, &baseline->files) {
		const struct pd_compared_file *now = fits[old - baseline->files.items].file;
		if (old->is_passed_over && now && !now->is_passed_over)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: it counts in the total, but the baseline left out %.*s, which has neither probes nor stats; take the baseline from that build before it was stripped",
				now->path, PD_BYTES_ARG(old->path));
	}
	return NULL;
}

static bool is_measure(const struct pd_measure *measure, struct pd_bytes name, bool is_from_profile)
{
	return measure->is_from_profile == is_from_profile && pd_bytes_equal(measure->name, name);
}

/* Adds up the values of an archive's members. False if none of them has one. */
static bool sum_members(const struct pd_baseline_file *file, struct pd_bytes name,
			bool is_from_profile, struct pd_ratio *ret)
{
	*ret = (struct pd_ratio){ .has_numerator = true, .has_denominator = true };
	bool is_found = false, is_ratio = false;
	pd_vec_each(measure, &file->measures) {
		const struct pd_ratio *value = &measure->value;
		if (!is_measure(measure, name, is_from_profile))
			continue;
		is_found = true;
		is_ratio |= value->has_denominator || value->unknown;
		ret->has_numerator &=
			value->has_numerator &&
			!__builtin_add_overflow(ret->numerator, value->numerator, &ret->numerator);
		ret->has_denominator &=
			value->has_denominator &&
			!__builtin_add_overflow(ret->denominator, value->denominator,
						&ret->denominator);
	}
	if (!ret->has_numerator || (is_ratio && !(ret->has_denominator && ret->denominator)))
		ret->unknown = PD_UNKNOWN_IN_BASELINE;
	return is_found;
}

struct pd_ratio pd_baseline_value(const struct pd_baseline_file *file, struct pd_bytes name,
				  bool is_from_profile)
{
	const struct pd_ratio *found = NULL;
	pd_vec_each(measure, &file->measures) {
		const struct pd_ratio *value = &measure->value;
		if (measure->is_of_member || !is_measure(measure, name, is_from_profile))
			continue;
		if (found && (found->numerator != value->numerator ||
			      found->denominator != value->denominator))
			return (struct pd_ratio){
				.unknown = "the baseline has several values for it"
			};
		found = value;
	}
	if (found)
		return *found;
	struct pd_ratio sum;
	if (sum_members(file, name, is_from_profile, &sum))
		return sum;
	return (struct pd_ratio){
		.unknown = file->why_none    ? file->why_none
			   : is_from_profile ? "the baseline does not have it from --check-profile"
					     : "the baseline does not have it from .llvm_stats"
	};
}
