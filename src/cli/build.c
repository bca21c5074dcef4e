#include "cli/build.h"

#include <sys/resource.h>

#include "object/elf/input.h"

/* A thin archive unmaps each member when it opens the next, so the build needs a copy. */
static struct pd_error *copy_member(struct cli_build *build, struct pd_elf **elf)
{
	PD_AUTO(pd_elf) *member = PD_TAKE(*elf);
	const struct pd_bytes image = pd_arena_copy(&build->images, member->image);
	return image.data ? pd_elf_open(member->path, image, false, elf) : pd_no_memory();
}

static struct pd_error *add_binaries(struct cli_build *build,
				     const struct pd_binary_options *options,
				     struct pd_input *input)
{
	input->skips_other_files = input->is_archive;
	for (;;) {
		if (!pd_vec_reserve(&build->binaries, 1))
			return pd_no_memory();
		struct pd_elf *elf;
		PD_TRY(pd_input_next(input, &elf));
		if (!elf)
			return NULL;
		if (input->is_thin)
			PD_TRY(copy_member(build, &elf));
		PD_TRY(pd_binary_create(elf, options,
					&build->binaries.items[build->binaries.count]));
		build->binaries.count++;
	}
}

/* Debug files and DWARF keep descriptors of their own, more than the soft limit may allow. */
static void allow_many_open_files(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

struct pd_error *cli_build_add(struct cli_build *build, const struct pd_binary_options *options,
			       const char *path, bool is_found)
{
	if (!build->inputs.count)
		allow_many_open_files();
	struct pd_input *input = pd_vec_reserve(&build->inputs, 1) ? malloc(sizeof(*input)) : NULL;
	if (!input)
		return pd_no_memory();
	build->inputs.items[build->inputs.count++] = input;
	PD_TRY(pd_input_open(path, input));
	/* A build may have more files than a process may keep open. */
	pd_mapping_close(&input->mapping);
	const size_t first = build->binaries.count;
	PD_TRY(add_binaries(build, options, input));
	const struct cli_build_file file = { first, build->binaries.count, .is_found = is_found };
	return pd_vec_push(&build->files, file) ? NULL : pd_no_memory();
}

void cli_build_deinit(struct cli_build *build)
{
	pd_vec_each(binary, &build->binaries)
		pd_binary_destroy(*binary);
	pd_vec_free(&build->binaries);
	pd_vec_free(&build->files);
	pd_vec_each(input, &build->inputs) {
		pd_input_deinit(*input);
		free(*input);
	}
	pd_vec_free(&build->inputs);
	pd_arena_deinit(&build->images);
}

void cli_functions_found_deinit(struct cli_functions_found *found)
{
	pd_error_destroy(found->why_none);
}

struct pd_error *cli_add_functions(struct pd_staleness *staleness, struct pd_binary *binary,
				   bool copy, struct cli_functions_found *found)
{
	PD_AUTO(pd_error) *error = pd_staleness_add(staleness, binary, copy);
	if (error && pd_error_kind(error) != PD_ERROR_ABSENT)
		return PD_TAKE(error);
	if (!error)
		found->has_some = true;
	else if (!found->why_none)
		found->why_none = PD_TAKE(error);
	return NULL;
}

static struct pd_error *check_file(const struct cli_build *build, struct cli_build_file *file,
				   struct pd_staleness *staleness)
{
	PD_SCOPED(cli_functions_found) found = { 0 };
	bool must_have_functions = !file->is_found;
	for (size_t i = file->first; i < file->end; i++) {
		PD_TRY(cli_add_functions(staleness, build->binaries.items[i], false, &found));
		must_have_functions |= cli_has_probes_or_stats(build->binaries.items[i]);
	}
	file->has_functions = found.has_some;
	return must_have_functions && !found.has_some ? PD_TAKE(found.why_none) : NULL;
}

struct pd_error *cli_build_check(struct cli_build *build, const struct pd_profile *profile,
				 struct pd_staleness *ret)
{
	PD_TRY(pd_staleness_init(ret, profile));
	bool has_functions = false;
	pd_vec_each(file, &build->files) {
		PD_TRY(check_file(build, file, ret));
		has_functions |= file->has_functions;
	}
	if (has_functions || !build->binaries.count)
		return NULL;
	return pd_error_create(
		PD_ERROR_ABSENT,
		"no file names its functions; compile with -g -fpseudo-probe-for-profiling, and do not strip");
}
