#include "cli/actions.h"

#include <strings.h>

const char *const cli_format_names[] = {
	[PD_TEXT] = "text", [PD_TSV] = "tsv", [PD_JSON] = "json", [PD_LLVM] = "llvm", NULL
};

enum {
	TEXT = 1 << PD_TEXT,
	TSV = 1 << PD_TSV,
	JSON = 1 << PD_JSON,
	LLVM = 1 << PD_LLVM,
};

/* Every list of options is their long names with spaces between. NAME=WORD is one value of NAME. */
struct action {
	const char *options; /* any of these asks for the action */
	const char *title;   /* in messages; the default is the option */
	const char *unless;  /* with one of these, another row holds instead */
	const char *needs;   /* one of these must be given too */
	const char *needs_title;
	const char *takes;
	const char *but_in[PD_FORMATS]; /* what it takes, but cannot show in that format */
	const char *excludes, *why_excluded;
	uint32_t formats;	 /* those that it prints; any other is bad usage, */
	bool allows_any_format;	 /* or only has no effect */
	const char *one_file_is; /* if it takes a single FILE: which one */
};

/* These go with any action. */
#define GENERAL "format color jobs quiet"

#define DEBUG " debug-file debug-file-directory "
#define NAMES " demangle short-names "
#define SAMPLES " samples "
#define SAMPLE_CHOICES " mapped-as event pid "
#define LISTING DEBUG NAMES SAMPLES "function line-numbers "
#define PROBE_EDITS " relocate probes-from pin repair drop-deleted "
#define EDITS       \
	PROBE_EDITS \
	"add-index remove-index remove-probes set-stat add-stat remove-stat stats-from merge-stats "

#define NOT_IN_LLVM                                \
	{                                          \
		[PD_LLVM] = SAMPLES "line-numbers" \
	}

static const struct action actions[] = {
	{ "summary", .takes = DEBUG, .formats = TEXT | TSV | JSON },
	{ "stats", .takes = DEBUG "per-module total", .formats = TEXT | TSV | JSON },
	{ "descriptors", .takes = DEBUG NAMES "function", .formats = TEXT | TSV | JSON },
	{ "probes", .takes = LISTING "show-placement", .but_in = NOT_IN_LLVM,
	  .formats = TEXT | TSV | JSON | LLVM },
	{ "tree", .takes = LISTING, .formats = TEXT | JSON },
	{ "probes-for-address", .takes = LISTING "nearest load-address echo show-placement",
	  .but_in = NOT_IN_LLVM, .formats = TEXT | TSV | JSON | LLVM },
	{ "discriminators", .takes = DEBUG NAMES "function line-numbers",
	  .but_in = { [PD_TSV] = "line-numbers" }, .formats = TEXT | TSV | JSON },
	{ "decode-discriminator encode-discriminator", .formats = TEXT | TSV | JSON },
	{ "disassemble", .takes = LISTING "show-placement", .but_in = NOT_IN_LLVM,
	  .formats = TEXT | JSON | LLVM },
	{ "annotate", .takes = LISTING "show-placement", .but_in = NOT_IN_LLVM,
	  .formats = TEXT | JSON | LLVM, .one_file_is = "that standard input is a listing of" },

	{ EDITS, .title = "an edit", .takes = DEBUG "output in-place dry-run",
	  .needs = "output in-place dry-run", .excludes = "function",
	  .why_excluded = "it does not limit an edit; give addresses in a --relocate map",
	  .formats = TEXT | JSON, .allows_any_format = true },
	{ "relocate", .takes = "unmapped", .formats = TEXT | JSON, .allows_any_format = true },
	{ "remove-probes", .excludes = PROBE_EDITS,
	  .why_excluded = "it leaves no probes to edit; choose one or the other",
	  .formats = TEXT | JSON, .allows_any_format = true },
	{ "add-index", .excludes = "remove-index remove-probes",
	  .why_excluded = "that leaves no index; choose one or the other", .formats = TEXT | JSON,
	  .allows_any_format = true },
	{ "in-place", .needs = EDITS, .needs_title = "an edit, such as --set-stat or --pin",
	  .excludes = "output", .why_excluded = "they name two outputs; choose one",
	  .formats = TEXT | JSON, .allows_any_format = true },
	{ "dry-run", .needs = EDITS, .needs_title = "an edit, such as --set-stat or --pin",
	  .takes = NAMES, .formats = TEXT | JSON },

	{ "verify", .takes = DEBUG NAMES, .excludes = "function",
	  .why_excluded = "it checks the whole file; leave --function out",
	  .formats = TEXT | JSON },
	{ "fail-if", .takes = DEBUG "total", .formats = TEXT | JSON, .allows_any_format = true },
	{ "check-profile", .takes = DEBUG NAMES "function total line-numbers",
	  .formats = TEXT | JSON },
	{ "diff", .takes = DEBUG NAMES "function", .formats = TEXT | JSON },

	{ SAMPLE_CHOICES, .needs = "samples", .allows_any_format = true },
	{ "profile", .needs = "samples",
	  .takes = DEBUG SAMPLES "output by-lines update-totals trim-cold profile-format",
	  .excludes = "function", .why_excluded = "it writes every function; leave --function out",
	  .allows_any_format = true },
	{ "profile=preinlined",
	  .takes = "context-depth merge-cold preinline-limit hot-threshold cold-threshold",
	  .allows_any_format = true },
	{ "profile=context", .takes = "context-depth merge-cold", .allows_any_format = true },
	{ "profile=folded", .takes = NAMES "context-depth", .excludes = "profile-format=extbinary",
	  .why_excluded = "folded stacks are text for flame graphs", .allows_any_format = true },
	{ "trim-cold", .needs = "profile", .takes = "hot-threshold cold-threshold",
	  .allows_any_format = true },
	{ "merge-cold", .needs = "profile=preinlined profile=context", .takes = "hot-threshold",
	  .allows_any_format = true },
	{ "profile-format=extbinary", .needs = "profile fix-profile", .takes = "md5-names compress",
	  .allows_any_format = true },
	{ "symbol-list", .needs = "profile-format=extbinary", .excludes = "fix-profile",
	  .why_excluded = "it keeps the list that the profile has", .allows_any_format = true },
	{ "hot", .needs = "samples check-profile", .takes = DEBUG NAMES SAMPLES "line-numbers",
	  .formats = TEXT | JSON, .one_file_is = "that ran" },
	{ "fix-profile", .takes = DEBUG NAMES "output profile-format", .excludes = "function",
	  .why_excluded = "it writes every function; leave --function out", .formats = TEXT | JSON,
	  .one_file_is = "that the profile is to fit" },
	{ "bolt-profile", .unless = "fill-probes", .takes = DEBUG NAMES "function line-numbers",
	  .formats = TEXT | TSV | JSON, .one_file_is = "that was profiled" },
	{ "fill-probes", .needs = "bolt-profile", .takes = DEBUG "bolt-profile output",
	  .allows_any_format = true, .one_file_is = "that was profiled" },
	{ "memprof", .unless = "fill-callees", .takes = DEBUG NAMES SAMPLES "function",
	  .formats = TEXT | JSON },
	{ "fill-callees", .needs = "memprof", .takes = DEBUG SAMPLES "memprof output",
	  .allows_any_format = true, .one_file_is = "that was profiled" },
};

/* Where no action takes an option, it is bad usage. Scripts may rely on these being allowed. */
#define ONLY_WARNED_OF \
	"function demangle short-names line-numbers samples debug-file debug-file-directory"

/* Each of these has one value, so giving another one drops the first. */
#define SINGLE \
	"output debug-file debug-file-directory load-address unmapped profile mapped-as event profile-format hot-threshold cold-threshold preinline-limit context-depth merge-cold"

#define each_action(action) \
	for (const struct action *action = actions; action < actions + PD_COUNT(actions); action++)

struct line {
	const struct cli *cli;
	const struct cli_givens *givens;
	const struct argp_state *usage;
};

static bool lists(const char *list, const struct cli_given *given)
{
	for (struct pd_bytes rest = pd_bytes_of(list ? list : ""); rest.size;) {
		struct pd_bytes name, value;
		const bool has_value = pd_bytes_cut(pd_bytes_word(&rest), "=", &name, &value);
		if (pd_bytes_is(name, given->name) &&
		    (!has_value || (given->argument && pd_bytes_is_word(value, given->argument))))
			return true;
	}
	return false;
}

/* The last of the listed options that was given, or NULL. */
static const struct cli_given *given_of(const struct line *line, const char *list)
{
	for (size_t i = line->givens->count; list && i--;) {
		if (lists(list, &line->givens->items[i]))
			return &line->givens->items[i];
	}
	return NULL;
}

static bool is_asked(const struct line *line, const struct action *action)
{
	return given_of(line, action->options) && !given_of(line, action->unless);
}

/* A list for a message: "a, b or c". */
struct phrase {
	struct pd_sink text;
	size_t last_comma;
};

static void phrase_deinit(struct phrase *phrase)
{
	pd_sink_deinit(&phrase->text);
}

static void add_item(struct phrase *phrase, const char *prefix, struct pd_bytes item)
{
	phrase->last_comma = phrase->text.size;
	pd_put_format(&phrase->text, "%s%s%.*s", phrase->text.size ? ", " : "", prefix,
		      PD_BYTES_ARG(item));
}

static void add_options(struct phrase *phrase, const char *list)
{
	for (struct pd_bytes rest = pd_bytes_trim(pd_bytes_of(list)); rest.size;) {
		const struct pd_bytes name = pd_bytes_word(&rest);
		const bool is_output = pd_bytes_is(name, "output");
		add_item(phrase, is_output ? "-" : "--", is_output ? pd_bytes_of("o FILE") : name);
	}
}

static void add_action(struct phrase *phrase, const struct action *action)
{
	if (action->title)
		add_item(phrase, "", pd_bytes_of(action->title));
	else
		add_options(phrase, action->options);
}

/* The arguments for PHRASE. */
#define PHRASE "%.*s%s%.*s"
#define PHRASE_ARG(phrase)                                                               \
	PD_BYTES_ARG(pd_bytes_head(pd_sink_bytes(&(phrase).text), (phrase).last_comma)), \
		(phrase).last_comma ? " or " : "",                                       \
		PD_BYTES_ARG(pd_bytes_skip(pd_sink_bytes(&(phrase).text),                \
					   (phrase).last_comma ? (phrase).last_comma + 2 : 0))

static void check_needs(const struct line *line, const struct action *action)
{
	if (!action->needs || given_of(line, action->needs))
		return;
	PD_SCOPED(phrase) needs = { 0 };
	if (action->needs_title)
		add_item(&needs, "", pd_bytes_of(action->needs_title));
	else
		add_options(&needs, action->needs);
	argp_error(line->usage, "%s%s needs " PHRASE, action->title ? "" : "--",
		   action->title ? action->title : given_of(line, action->options)->name,
		   PHRASE_ARG(needs));
}

static void check_limits(const struct line *line, const struct action *action)
{
	const char *name = given_of(line, action->options)->name;
	const struct cli_given *excluded = given_of(line, action->excludes);
	if (excluded)
		argp_error(line->usage, "--%s cannot go with --%s: %s", name, excluded->name,
			   action->why_excluded);
	if (action->one_file_is && line->cli->files.count > 1)
		argp_error(line->usage, "--%s takes the one FILE %s", name, action->one_file_is);
	const enum pd_format format = line->cli->out.format;
	if (action->allows_any_format || action->formats >> format & 1)
		return;
	PD_SCOPED(phrase) formats = { 0 };
	for (uint32_t i = 0; i < PD_FORMATS; i++) {
		if (action->formats >> i & 1)
			add_item(&formats, "", pd_bytes_of(cli_format_names[i]));
	}
	argp_error(line->usage, "--%s has no %s format; choose " PHRASE, name,
		   cli_format_names[format], PHRASE_ARG(formats));
}

enum use {
	UNUSED,
	NOT_IN_FORMAT,
	USED
};

static enum use use_of(const struct line *line, const struct cli_given *given)
{
	enum use use = lists(GENERAL, given) ? USED : UNUSED;
	each_action(action) {
		if (!is_asked(line, action))
			continue;
		if (lists(action->but_in[line->cli->out.format], given))
			use = PD_MAX(use, NOT_IN_FORMAT);
		else if (lists(action->options, given) || lists(action->takes, given))
			use = USED;
	}
	return !line->cli->files.count && lists(DEBUG SAMPLES, given) ? UNUSED : use;
}

static void add_takers(struct phrase *phrase, const struct cli_given *given)
{
	each_action(action) {
		if (lists(action->takes, given))
			add_action(phrase, action);
	}
}

static void refuse_if_unused(const struct line *line, const struct cli_given *given)
{
	if (lists(ONLY_WARNED_OF, given) || use_of(line, given) != UNUSED)
		return;
	PD_SCOPED(phrase) takers = { 0 };
	add_takers(&takers, given);
	if (lists("output", given))
		argp_error(line->usage, "-o needs " PHRASE "; redirect a report with >",
			   PHRASE_ARG(takers));
	argp_error(line->usage, "--%s needs " PHRASE, given->name, PHRASE_ARG(takers));
}

static void warn_if_unused(const struct line *line, const struct cli_given *given)
{
	const struct pd_reporter *reporter = &line->cli->reporter;
	const enum use use = use_of(line, given);
	PD_SCOPED(phrase) takers = { 0 };
	add_takers(&takers, given);
	if (use == NOT_IN_FORMAT)
		pd_warn(reporter, "--%s has no effect here: the %s format has no place for it",
			given->name, cli_format_names[line->cli->out.format]);
	else if (use == UNUSED && !line->cli->files.count && lists(DEBUG SAMPLES, given))
		pd_warn(reporter, "--%s has no effect without a FILE", given->name);
	else if (use == UNUSED)
		pd_warn(reporter, "--%s has no effect here: it is for " PHRASE, given->name,
			PHRASE_ARG(takers));
}

/* Beside a report that it narrows, --function would seem to narrow the others too. */
static void warn_of_whole_reports(const struct line *line)
{
	const struct cli_given *function = given_of(line, "function");
	if (!function || use_of(line, function) != USED)
		return;
	each_action(action) {
		if (is_asked(line, action) && !lists(action->takes, function))
			pd_warn(&line->cli->reporter, "--function does not limit --%s",
				given_of(line, action->options)->name);
	}
}

static void warn_of_style(const struct line *line)
{
	const enum pd_format format = line->cli->out.format;
	uint32_t formats = 0;
	each_action(action) {
		formats |= is_asked(line, action) ? action->formats : 0;
	}
	if (format != PD_TEXT && !(formats >> format & 1))
		pd_warn(&line->cli->reporter,
			"--format=%s does not apply: no action here has a report in that format",
			cli_format_names[format]);
	const struct cli_given *color = given_of(line, "color");
	if (color && lists("color=always", color) && (format != PD_TEXT || !formats))
		pd_warn(&line->cli->reporter,
			"--color=always has no effect here: only reports in text have colour");
}

static void warn_if_replaced(const struct line *line, const struct cli_given *given,
			     const struct cli_given *last)
{
	const char *value = given->argument ? given->argument : "";
	if (lists(SINGLE, given) && strcmp(value, last->argument ? last->argument : "") != 0)
		pd_warn(&line->cli->reporter, "--%s%s%s has no effect: a later --%s replaces it",
			given->name, *value ? "=" : "", value, given->name);
}

bool cli_reads_other_guids(const struct cli_givens *givens)
{
	return given_of(&(struct line){ .givens = givens }, "check-profile memprof diff");
}

void cli_check_actions(const struct cli *cli, const struct cli_givens *givens,
		       const struct argp_state *usage)
{
	const struct line line = { cli, givens, usage };
	each_action(action) {
		if (is_asked(&line, action))
			check_needs(&line, action);
	}
	each_action(action) {
		if (is_asked(&line, action))
			check_limits(&line, action);
	}
	pd_vec_each(given, givens)
		refuse_if_unused(&line, given);
	pd_vec_each(given, givens) {
		const struct cli_given *last = given_of(&line, given->name);
		if (given == last)
			warn_if_unused(&line, given);
		else
			warn_if_replaced(&line, given, last);
	}
	warn_of_whole_reports(&line);
	warn_of_style(&line);
}
