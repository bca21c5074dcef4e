#include "cli/build.h"

#include "object/elf/input.h"

/* A thin archive unmaps each member when it opens the next, so the build needs a copy. */
static struct pd_error *copy_member(struct cli_build *build, struct pd_elf **elf)
{
	PD_AUTO(pd_elf) *member = PD_TAKE(*elf);
	const struct pd_bytes image = pd_arena_copy(&build->images, member->image);
	return image.data ? pd_elf_open(member->path, image, false, elf) : pd_no_memory();
}

struct pd_error *cli_build_add(struct cli_build *build, const struct cli *cli, const char *path)
{
	struct pd_input *input = pd_vec_reserve(&build->inputs, 1) ? malloc(sizeof(*input)) : NULL;
	if (!input)
		return pd_no_memory();
	build->inputs.items[build->inputs.count++] = input;
	PD_TRY(pd_input_open(path, input));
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
		PD_TRY(pd_binary_create(elf, &cli->binary_options,
					&build->binaries.items[build->binaries.count]));
		build->binaries.count++;
	}
}

void cli_build_deinit(struct cli_build *build)
{
	pd_vec_each(binary, &build->binaries)
		pd_binary_destroy(*binary);
	pd_vec_free(&build->binaries);
	pd_vec_each(input, &build->inputs) {
		pd_input_deinit(*input);
		free(*input);
	}
	pd_vec_free(&build->inputs);
	pd_arena_deinit(&build->images);
}
