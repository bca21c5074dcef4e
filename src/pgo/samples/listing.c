#include "pgo/samples/listing.h"

#include "base/numbering.h"

void pd_file_listing_deinit(struct pd_file_listing *listing)
{
	pd_vec_free(&listing->files);
}

static int compare_files(const void *left, const void *right)
{
	const struct pd_listed_file *a = left, *b = right;
	return a->weight != b->weight ? PD_COMPARE(b->weight, a->weight)
				      : PD_COMPARE(a->file, b->file);
}

static void add(struct pd_file_listing *listing, struct pd_listed_file *listed,
		const struct pd_recorded_file *file)
{
	pd_saturating_add(&listed->samples, file->samples);
	pd_saturating_add(&listed->weight, file->weight);
	pd_saturating_add(&listed->left_out, file->left_out);
	pd_saturating_add(&listing->samples, file->samples);
	pd_saturating_add(&listing->weight, file->weight);
}

struct pd_error *pd_list_files(const struct pd_binaries *binaries, struct pd_file_listing *ret)
{
	PD_SCOPED(pd_recorded_names) names = { 0 };
	PD_SCOPED(pd_u64map) by_name = { 0 };
	ret->binaries = binaries;
	for (uint32_t i = 0; i < binaries->files.count; i++) {
		const struct pd_recorded_file *file = &binaries->files.items[i];
		if (!file->samples)
			continue;
		/*
		 * The same build has other inodes on other machines. So inodes tell files apart
		 * only where the build ID may be wrong.
		 */
		const bool is_told_by_id = file->build_id.size &&
					   !binaries->files.items[file->bare].has_several_inodes;
		const uint32_t name = pd_intern_file(
			&names, pd_bytes_of(file->path),
			(struct pd_bytes){ file->build_id.bytes, file->build_id.size },
			is_told_by_id ? (struct pd_inode){ 0 } : file->inode);
		const uint32_t row = pd_vec_find_or_add(&ret->files, &by_name, name,
							(struct pd_listed_file){ .file = i });
		if (name == PD_NONE || row == PD_NONE)
			return pd_no_memory();
		add(ret, &ret->files.items[row], file);
	}
	if (binaries->unmapped.samples) {
		if (!pd_vec_push(&ret->files, (struct pd_listed_file){ .file = PD_NONE }))
			return pd_no_memory();
		add(ret, pd_vec_last(&ret->files), &binaries->unmapped);
	}
	pd_vec_sort(&ret->files, compare_files);
	return NULL;
}

struct pd_error *pd_find_listed_files(struct pd_binaries *binaries,
				      const struct pd_file_listing *listing)
{
	pd_vec_each(listed, &listing->files) {
		if (listed->file != PD_NONE)
			PD_TRY(pd_binaries_find(binaries, listed->file));
	}
	return NULL;
}

const char *pd_why_left_out(const struct pd_binaries *binaries, const struct pd_recorded_file *file)
{
	if (file->counted != PD_NONE)
		return "in its PLT";
	if (file->binary != PD_NONE) {
		const struct pd_sampled_binary *binary = &binaries->list.items[file->binary];
		return binary->unusable	    ? pd_error_message(binary->unusable)
		       : binary->has_probes ? "which has probes, but was not given as a FILE"
					    : "which has no probes";
	}
	if (file->evidence == PD_FILE_NOT_CHOSEN)
		return "whose inode was not chosen";
	if (file->evidence == PD_FILE_OTHER_BUILD)
		return file->namesake == PD_NONE ? "of which only another build is here"
						 : "as another build than the one given";
	if (file->is_kernel)
		return "the kernel, whose vmlinux is not here";
	/* A kernel module whose file perf did not find is in brackets too, but has a build ID. */
	const bool is_module =
		file->build_id.size && strncmp(file->path, "[vdso", strlen("[vdso")) != 0;
	if ((file->path[0] != '/' && !is_module) || file->is_anonymous)
		return "which is no file";
	if (file->evidence == PD_FILE_UNCHECKABLE)
		return "which has no build ID in the recording to be found by; name it as a FILE";
	return file->is_sought ? "which is not on this machine" : "which was not given as a FILE";
}
