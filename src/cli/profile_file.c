#include "cli/profile_file.h"

#include "base/mapping.h"
#include "cli/output.h"
#include "pgo/bolt/convert.h"
#include "pgo/profdata/write.h"

struct pd_error *cli_read_profile(const char *path, enum pd_profile_detail detail, bool takes_bolt,
				  struct pd_profile *profile)
{
	PD_SCOPED(pd_mapping) file = { 0 };
	PD_TRY(pd_mapping_open(path, &file));
	if (takes_bolt && pd_is_bolt_profile(file.bytes)) {
		PD_SCOPED(pd_bolt_profile) bolt = { 0 };
		PD_TRY(pd_bolt_read(path, file.bytes, &bolt));
		return pd_bolt_to_profile(&bolt, profile);
	}
	return pd_profile_read(path, file.bytes, detail, profile);
}

struct pd_error *cli_require_whole_profile(const char *path, const struct pd_staleness *staleness)
{
	return pd_staleness_confirms_end(staleness)
		       ? NULL
		       : pd_error_create(PD_ERROR_MALFORMED, "%s: " PD_UNTERMINATED_PROFILE, path);
}

static bool goes_to_standard_output(const struct cli *cli)
{
	return !cli->output || cli_is_standard_output(cli->output);
}

static const char *output_name(const struct cli *cli)
{
	return goes_to_standard_output(cli) ? "standard output" : cli->output;
}

static bool asks_for_extbinary(const struct cli_args *args)
{
	return cli_has(args, OPT_EXTBINARY) || cli_has(args, OPT_MD5_NAMES) ||
	       cli_has(args, OPT_COMPRESS) || cli_has(args, OPT_SYMBOL_LIST);
}

/*
 * Without an option, a profile that was read keeps its format. A new one is text unless that would
 * lose something. In that case a file is written as extbinary, while standard output, where text is
 * expected, is refused.
 */
struct pd_error *cli_choose_profile_format(const struct cli *cli, struct pd_profile *profile)
{
	enum pd_profile_format *format = &profile->origin.format;
	const bool asks_for_text = cli_has(cli->args, OPT_TEXT_PROFILE);
	if (asks_for_extbinary(cli->args) ||
	    (!asks_for_text && *format >= PD_PROFILE_PLAIN_BINARY)) {
		*format = PD_PROFILE_EXTBINARY;
		return NULL;
	}
	PD_AUTO(pd_error) *loss = pd_profile_require_fits_text(profile, output_name(cli));
	const bool must_be_text =
		asks_for_text || goes_to_standard_output(cli) || *format == PD_PROFILE_TEXT;
	if (loss && (must_be_text || pd_error_is_no_memory(loss)))
		return PD_TAKE(loss);
	*format = loss ? PD_PROFILE_EXTBINARY : PD_PROFILE_TEXT;
	return NULL;
}

struct pd_error *cli_write_profile(struct cli *cli, struct pd_profile *profile)
{
	const char *path = output_name(cli);
	PD_TRY(cli_choose_profile_format(cli, profile));
	const bool is_binary = profile->origin.format == PD_PROFILE_EXTBINARY;
	profile->flags.has_md5_names |= cli_has(cli->args, OPT_MD5_NAMES);
	profile->flags.is_compressed |= cli_has(cli->args, OPT_COMPRESS);
	PD_SCOPED(cli_output) output = { 0 };
	PD_TRY(cli_output_open(cli, &output));
	const bool is_terminal = output.sink == cli->out.sink
					 ? cli->out.is_terminal
					 : pd_atomic_file_is_terminal(&output.file);
	if (is_binary && is_terminal)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: a binary profile is not written to a terminal; give -o FILE", path);
	PD_TRY(is_binary ? pd_profile_write_binary(profile, path, output.sink)
			 : pd_profile_write_text(profile,
						 is_terminal ? PD_ESCAPE_TEXT : PD_ESCAPE_NONE,
						 output.sink));
	return cli_output_commit(&output);
}
