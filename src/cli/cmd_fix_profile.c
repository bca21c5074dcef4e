/*
 * --fix-profile writes a sample profile with its renamed functions under the names that a build has
 * for them. All the files of the run are that one build.
 */
#include "cli/build.h"
#include "cli/profile_file.h"
#include "report/repair.h"
#include "report/staleness.h"

struct fix {
	struct pd_profile profile;
	struct cli_build build;
	struct pd_repair repair;
	const char *last_path; /* the path that was last added to the build */
};

/* A profile with MD5 names has only GUIDs, so OLD may be one. */
static struct pd_repaired_name parse_rename(const char *text)
{
	struct pd_repaired_name name = { .evidence = PD_ASKED_FOR };
	pd_bytes_cut(pd_bytes_of(text), "=", &name.from.text, &name.to);
	name.from.text = pd_bytes_trim(name.from.text);
	name.to = pd_bytes_trim(name.to);
	if (!name.from.text.size || !name.to.size)
		cli_bad_usage("--rename=%s: write --rename=OLD=NEW, with the linkage names", text);
	if (!pd_parse_number(name.from.text, &name.from.guid))
		name.from.guid = pd_guid(name.from.text);
	return name;
}

static struct pd_error *prepare(struct cli *cli, void *state)
{
	struct fix *fix = state;
	cli_claim(&cli->output_user, "--fix-profile");
	pd_vec_each(arg, &cli->args->in_order) {
		if (arg->id == OPT_RENAME &&
		    !pd_vec_push(&fix->repair.names, parse_rename(arg->value)))
			return pd_no_memory();
	}
	return NULL;
}

static struct pd_error *start(struct cli *cli, void *state)
{
	struct fix *fix = state;
	const char *path = cli->args->values[OPT_FIX_PROFILE];
	PD_TRY(cli_read_profile(path, PD_PROFILE_WHOLE, false, &fix->profile));
	if (fix->profile.flags.has_unknown_parts)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the profile has sections or flags of a newer LLVM, which would be lost; to drop them, convert it with that LLVM's `llvm-profdata merge --sample --extbinary` and no other option",
			path);
	return NULL;
}

static struct pd_error *run(struct cli *cli, void *state, struct cli_input *input)
{
	struct fix *fix = state;
	if (fix->last_path == input->path)
		return NULL;
	fix->last_path = input->path;
	return cli_build_add(&fix->build, &cli->binary_options, input->path, input->is_found);
}

static struct pd_error *check_result(struct fix *fix, struct pd_staleness *ret)
{
	PD_TRY(cli_build_check(&fix->build, &fix->profile, ret));
	PD_TRY(pd_staleness_finish(ret, NULL));
	/*
	 * The repair has compared the calls already, so its conclusions about renames are the
	 * better ones.
	 */
	pd_vec_each(function, &ret->lost_functions)
		PD_TRY(pd_renames_find(&fix->repair.renames, function->name, &function->rename));
	return NULL;
}

static struct pd_error *summarize(struct cli *cli, const struct pd_repair *repair,
				  const struct pd_staleness *remaining)
{
	if (cli->out.format == PD_JSON && cli->output) {
		pd_render_repair(&cli->out, repair, remaining);
		pd_render_staleness(&cli->out, cli->output, remaining, NULL, NULL, NULL, NULL);
	}
	PD_SCOPED(pd_sink) notes = { 0 };
	pd_describe_repair(&cli->out, &notes, repair, remaining);
	if (notes.error)
		return pd_no_memory();
	cli_each_note(note, &notes)
		cli_note(cli, "%s: %s", cli->args->values[OPT_FIX_PROFILE], note);
	return NULL;
}

static struct pd_error *finish(struct cli *cli, void *state)
{
	struct fix *fix = state;
	const char *path = cli->args->values[OPT_FIX_PROFILE];
	/* Without one of its files, the build would seem to lack that file's functions. */
	if (cli->status == CLI_TROUBLE || !fix->build.binaries.count)
		return pd_error_create(PD_ERROR_ABSENT,
				       "%s: not fixed, because the build could not be read", path);
	if (!cli_files_are_many(&cli->files))
		cli->out.file = fix->last_path;
	PD_TRY(pd_repair_profile(&fix->profile, path, &fix->build.binaries, &fix->repair));
	PD_TRY(cli_choose_profile_format(cli, &fix->profile));
	if (fix->repair.needs_no_unique_flag && fix->profile.origin.format == PD_PROFILE_TEXT)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: text cannot say that static functions are named without .__uniq., so clang would not find them; use --profile-format=extbinary",
			path);
	PD_SCOPED(pd_staleness) remaining = { 0 };
	PD_TRY(check_result(fix, &remaining));
	PD_TRY(cli_require_whole_profile(path, &remaining));
	PD_TRY(summarize(cli, &fix->repair, &remaining));
	return cli_write_profile(cli, &fix->profile);
}

static void release(void *state)
{
	struct fix *fix = state;
	pd_repair_deinit(&fix->repair);
	cli_build_deinit(&fix->build);
	pd_profile_deinit(&fix->profile);
}

const struct cli_command cli_fix_profile = {
	.state_size = sizeof(struct fix),
	.prepare = prepare,
	.start = start,
	.run = run,
	.finish = finish,
	.release = release,
};
