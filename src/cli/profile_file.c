#include "cli/profile_file.h"

#include "base/mapping.h"
#include "cli/output.h"
#include "pgo/bolt/convert.h"
#include "pgo/profdata/kind.h"
#include "pgo/profdata/write.h"

struct pd_error *cli_read_profile(const char *path, enum pd_profile_detail detail, bool takes_bolt,
				  struct pd_profile *profile, bool *is_text)
{
	PD_SCOPED(pd_mapping) file = { 0 };
	PD_TRY(pd_mapping_open(path, &file));
	*is_text = false;
	if (takes_bolt && pd_is_bolt_profile(file.bytes)) {
		PD_SCOPED(pd_bolt_profile) bolt = { 0 };
		PD_TRY(pd_bolt_read(path, file.bytes, &bolt));
		return pd_bolt_to_profile(&bolt, profile);
	}
	*is_text = pd_profile_kind(file.bytes) == PD_KIND_UNKNOWN;
	return pd_profile_read(path, file.bytes, detail, profile);
}

struct pd_error *cli_write_profile(struct cli *cli, struct pd_profile *profile)
{
	const bool is_binary = cli_has(cli->args, OPT_EXTBINARY);
	profile->flags.has_md5_names |= cli_has(cli->args, OPT_MD5_NAMES);
	profile->flags.is_compressed |= cli_has(cli->args, OPT_COMPRESS);
	PD_SCOPED(cli_output) output = { 0 };
	PD_TRY(cli_output_open(cli, &output));
	const bool is_standard = output.sink == cli->out.sink;
	const char *path = is_standard ? "standard output" : cli->output;
	const bool is_terminal =
		is_standard ? cli->out.is_terminal : pd_atomic_file_is_terminal(&output.file);
	if (is_binary && is_terminal)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: a binary profile is not written to a terminal; give -o FILE", path);
	PD_TRY(is_binary ? pd_profile_write_binary(profile, path, &cli->reporter, output.sink)
			 : pd_profile_write_text(profile, path, &cli->reporter,
						 is_terminal ? PD_ESCAPE_TEXT : PD_ESCAPE_NONE,
						 output.sink));
	return cli_output_commit(&output);
}
