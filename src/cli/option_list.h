/*
 * Every option, declared once. The enum of options, argp's table, --help and the check of a command
 * line are all made from this list, so it is included several times with other definitions of:
 *
 *	OPTION(ID, name, help group, help text, other fields of struct cli_option...)
 *	COMMAND(command, ID, ...)	the same, for an option that makes a cli_command run
 *
 * Commands run in the order of this list. Those that write a file come last, so that every input
 * has been read. Reports describe FILE as it was given, and checks test it as it is edited.
 */
// clang-format off

/* Reading */
COMMAND(cli_lines, LINE_NUMBERS, "line-numbers", CLI_READING_OPTIONS,
	"Show the file, line and column of probes and inlined calls",
	.letter = 'l', .needs_no_file = true)
COMMAND(cli_summary, SUMMARY, "summary", CLI_READING, "Section sizes and counts",
	.formats = TEXT | TSV | JSON)
COMMAND(cli_stats, STATS, "stats", CLI_READING, "How stale the profile was: sums and ratios",
	.formats = TEXT | TSV | JSON | MARKDOWN, .takes = BIT(TOTAL) | BIT(BASELINE))
OPTION(PER_MODULE, "per-module", CLI_READING_OPTIONS, "Split --stats by module",
	.needs = BIT(STATS))
COMMAND(cli_descriptors, DESCRIPTORS, "descriptors", CLI_READING,
	"Each function's GUID, checksum and name",
	.formats = TEXT | TSV | JSON, .takes = BIT(FUNCTION))
COMMAND(cli_probes, PROBES, "probes", CLI_READING, "Every probe, by address",
	.formats = TEXT | TSV | JSON | LLVM, .takes = BIT(FUNCTION) | BIT(SAMPLES))
COMMAND(cli_tree, TREE, "tree", CLI_READING, "Each function's inline tree",
	.formats = TEXT | JSON, .takes = BIT(FUNCTION) | BIT(SAMPLES))
COMMAND(cli_lookup, LOOKUP, "probes-for-address", CLI_READING,
	"The probes at each ADDR, FROM-TO, NAME[+OFFSET], FUNCTION:INDEX or SOURCE:LINE; @FILE and - give one a line",
	.value = "LIST", .formats = TEXT | TSV | JSON | LLVM, .takes = BIT(FUNCTION) | BIT(SAMPLES))
OPTION(NEAREST, "nearest", CLI_READING_OPTIONS,
	"On a miss, the probes of the address's block", .needs = BIT(LOOKUP))
OPTION(RETURN_ADDRESSES, "return-addresses", CLI_READING_OPTIONS,
	"For stack frames: the call that returns to each address", .needs = BIT(LOOKUP))
OPTION(ECHO, "echo", CLI_READING_OPTIONS,
	"Give each query with its answer, and answer misses too", .needs = BIT(LOOKUP))
OPTION(LOAD_ADDRESS, "load-address", CLI_READING_OPTIONS,
	"Where the PIE or library, or its code at that file offset, was mapped",
	.value = "ADDR[@OFFSET]", .needs = BIT(LOOKUP))
COMMAND(cli_discriminators, DISCRIMINATORS, "discriminators", CLI_READING,
	"List the probe discriminators in DWARF, decoded",
	.formats = TEXT | TSV | JSON, .takes = BIT(FUNCTION))
COMMAND(cli_convert_discriminators, DECODE, "decode-discriminator", CLI_READING,
	"Decode one discriminator; needs no FILE",
	.value = "N", .formats = TEXT | TSV | JSON, .needs_no_file = true)
COMMAND(cli_convert_discriminators, ENCODE, "encode-discriminator", CLI_READING,
	"Encode one, as in index=5,type=direct,factor=100,base=2",
	.value = "FIELDS", .formats = TEXT | TSV | JSON, .needs_no_file = true)
COMMAND(cli_disassemble, DISASSEMBLE, "disassemble", CLI_READING, "x86 code with its probes",
	.formats = TEXT | JSON | LLVM, .takes = BIT(FUNCTION) | BIT(SAMPLES))
COMMAND(cli_annotate, ANNOTATE, "annotate", CLI_READING,
	"Insert the probes into objdump -d on stdin",
	.formats = TEXT | JSON | LLVM, .takes = BIT(FUNCTION) | BIT(SAMPLES),
	.one_file = "the one that standard input is a listing of")
OPTION(FUNCTION, "function", CLI_READING_OPTIONS, "Only this name, glob or GUID; repeatable",
	.value = "PATTERN")
OPTION(TOTAL, "total", CLI_READING_OPTIONS, "Sum stats and checks over all the files")
OPTION(DEMANGLE, "demangle", CLI_READING_OPTIONS, "Show C++ and Rust names readably", .letter = 'C')
OPTION(SHORT_NAMES, "short-names", CLI_READING_OPTIONS,
	"Demangle, without parameters and template arguments")
OPTION(NO_DEMANGLE, "no-demangle", CLI_READING_OPTIONS, "Show linkage names in text too",
	.excludes = BIT(DEMANGLE) | BIT(SHORT_NAMES), .why_excluded = "a name is shown in one way")
OPTION(NO_LINE_NUMBERS, "no-line-numbers", CLI_READING_OPTIONS, "Show no source lines in text",
	.excludes = BIT(LINE_NUMBERS), .why_excluded = "they ask for opposites")
OPTION(SHOW_PLACEMENT, "show-placement", CLI_READING_OPTIONS,
	"Mark guessed probes in tsv and llvm, which otherwise fail on one")
OPTION(DEBUG_FILE, "debug-file", CLI_READING_OPTIONS, "Take what FILE lacks from this debug file",
	.value = "FILE")
OPTION(DEBUG_DIRECTORY, "debug-file-directory", CLI_READING_OPTIONS,
	"Seek debug files here, not in /usr/lib/debug", .value = "DIRS")

/* Checking */
COMMAND(cli_verify, VERIFY, "verify", CLI_CHECKING, "Exit 1 if the sections contradict the binary",
	.formats = TEXT | JSON | MARKDOWN)
COMMAND(cli_gate, FAIL_IF, "fail-if", CLI_CHECKING,
	"Exit 1 if CONDITION, such as 'stale-samples>5%', holds or cannot be tested; repeatable",
	.value = "CONDITION", .formats = TEXT | TSV | JSON | LLVM | MARKDOWN,
	.takes = BIT(TOTAL) | BIT(BASELINE))
COMMAND(cli_gate, CHECK_PROFILE, "check-profile", CLI_CHECKING,
	"Report the stale and missing functions of a sample profile",
	.value = "PROFILE", .once = true, .formats = TEXT | TSV | JSON | MARKDOWN,
	.takes = BIT(FUNCTION) | BIT(TOTAL) | BIT(BASELINE))
COMMAND(cli_load_baseline, BASELINE, "baseline", CLI_CHECKING,
	"Compare ratios with a binary, a directory or a report's JSON; allows 'lost-samples>+2%'",
	.value = "OLD", .once = true,
	.excludes = BIT(PER_MODULE), .why_excluded = "modules have no names to pair them by")
COMMAND(cli_diff, DIFF, "diff", CLI_CHECKING,
	"Compare with an older build; exit 1 if functions or checksums differ",
	.value = "OLD", .once = true, .formats = TEXT | JSON | MARKDOWN, .takes = BIT(FUNCTION))

/* Samples and profiles */
COMMAND(cli_samples, SAMPLES, "samples", CLI_PROFILES,
	"Count the samples of perf.data, or of perf script's text; alone, list its binaries; repeatable",
	.value = "FILE", .formats = TEXT | TSV | JSON, .needs_no_file = true,
	.excludes = BIT(LLVM_FORMAT), .why_excluded = "that format has no place for counts")
OPTION(MAPPED_AS, "mapped-as", CLI_PROFILES,
	"The name that FILE ran under, for recordings without build IDs",
	.value = "NAME", .needs = BIT(SAMPLES))
OPTION(EVENT, "event", CLI_PROFILES, "Count only the samples of this event",
	.value = "NAME", .needs = BIT(SAMPLES))
OPTION(PID, "pid", CLI_PROFILES, "Count only the samples of these processes",
	.value = "LIST", .needs = BIT(SAMPLES))
OPTION(INODE, "inode", CLI_PROFILES, "Count only the files that had these inodes, as FILE",
	.value = "LIST", .needs = BIT(SAMPLES))
OPTION(ALLOW_PARTIAL, "allow-partial", CLI_PROFILES, "Use what is left of a recording that was cut",
	.needs = BIT(SAMPLES))
COMMAND(cli_hot, HOT, "hot", CLI_PROFILES,
	"List the N hottest functions of --samples or --check-profile",
	.value = "N", .is_value_optional = true, .formats = TEXT | JSON | MARKDOWN, .takes = BIT(SAMPLES),
	.needs = BIT(SAMPLES) | BIT(CHECK_PROFILE), .needs_no_file = true)
COMMAND(cli_profile, PROFILE, "profile", CLI_PROFILES,
	"Write the samples as a profile: flat (default), preinlined, context or folded",
	.value = "KIND", .is_value_optional = true,
	.choices = CHOICES("flat", "preinlined", "context", "folded"),
	.needs = BIT(SAMPLES), .takes = BIT(SAMPLES) | BIT(OUTPUT) | BIT(PROFILE_FORMAT),
	.needs_no_file = true)
#define BINARY_ONLY (BIT(MD5_NAMES) | BIT(COMPRESS) | BIT(SYMBOL_LIST))
OPTION(PREINLINED, "profile=preinlined", .choice_of = OPT_PROFILE)
OPTION(CONTEXT, "profile=context", .choice_of = OPT_PROFILE)
OPTION(FOLDED, "profile=folded", .choice_of = OPT_PROFILE,
	.excludes = BIT(EXTBINARY) | BINARY_ONLY, .why_excluded = "folded stacks are text for flame graphs")
OPTION(BY_LINES, "by-lines", CLI_PROFILE_OPTIONS, "Count source lines, though FILE has probes",
	.needs = BIT(PROFILE))
OPTION(TRIM_COLD, "trim-cold", CLI_PROFILE_OPTIONS, "Leave cold functions and contexts out",
	.needs = BIT(PROFILE))
OPTION(MERGE_COLD, "merge-cold", CLI_PROFILE_OPTIONS, "Cut cold contexts to N frames (default 1)",
	.value = "N", .is_value_optional = true, .needs = BIT(PREINLINED) | BIT(CONTEXT))
OPTION(HOT_THRESHOLD, "hot-threshold", CLI_PROFILE_OPTIONS, "A count, or a share (default 99%)",
	.value = "N[%]", .needs = BIT(PREINLINED) | BIT(TRIM_COLD) | BIT(MERGE_COLD))
OPTION(COLD_THRESHOLD, "cold-threshold", CLI_PROFILE_OPTIONS, "The same (default 99.9999%)",
	.value = "N[%]", .needs = BIT(PREINLINED) | BIT(TRIM_COLD))
OPTION(PREINLINE_LIMIT, "preinline-limit", CLI_PROFILE_OPTIONS,
	"Size of a hot callee (default 1500)", .value = "BYTES", .needs = BIT(PREINLINED))
OPTION(CONTEXT_DEPTH, "context-depth", CLI_PROFILE_OPTIONS, "Keep the N nearest callers",
	.value = "N", .needs = BIT(PREINLINED) | BIT(CONTEXT) | BIT(FOLDED))
OPTION(UPDATE_TOTALS, "update-totals", CLI_PROFILE_OPTIONS, "Make each total the sum of its lines",
	.needs = BIT(PROFILE))
OPTION(PROFILE_FORMAT, "profile-format", CLI_PROFILE_OPTIONS, "text or extbinary (default: what loses nothing)",
	.value = "FORM", .choices = CHOICES("text", "extbinary"))
OPTION(TEXT_PROFILE, "profile-format=text", .choice_of = OPT_PROFILE_FORMAT,
	.excludes = BINARY_ONLY, .why_excluded = "only extbinary can hold that")
#undef BINARY_ONLY
OPTION(EXTBINARY, "profile-format=extbinary", .choice_of = OPT_PROFILE_FORMAT)
OPTION(MD5_NAMES, "md5-names", CLI_PROFILE_OPTIONS, "In extbinary, store GUIDs for names",
	.needs = BIT(PROFILE) | BIT(FIX_PROFILE))
OPTION(COMPRESS, "compress", CLI_PROFILE_OPTIONS, "In extbinary, compress the sections",
	.needs = BIT(PROFILE) | BIT(FIX_PROFILE))
OPTION(SYMBOL_LIST, "symbol-list", CLI_PROFILE_OPTIONS, "List all functions, to tell cold from new",
	.needs = BIT(PROFILE) | BIT(FIX_PROFILE),
	.excludes = BIT(FIX_PROFILE), .why_excluded = "it keeps the list that the profile has")
COMMAND(cli_fix_profile, FIX_PROFILE, "fix-profile", CLI_PROFILES,
	"Write PROFILE with renamed functions under their new names",
	.value = "PROFILE", .once = true, .formats = TEXT | JSON,
	.takes = BIT(OUTPUT) | BIT(PROFILE_FORMAT))
OPTION(RENAME, "rename", CLI_PROFILES, "With --fix-profile: also make this rename; repeatable",
	.value = "OLD=NEW", .needs = BIT(FIX_PROFILE))
COMMAND(cli_memprof, MEMPROF, "memprof", CLI_PROFILES,
	"List a MemProf profile's sites with names and source lines",
	.value = "YAML", .once = true, .formats = TEXT | JSON, .takes = BIT(FUNCTION) | BIT(SAMPLES))
COMMAND(cli_memprof, FILL_CALLEES, "fill-callees", CLI_PROFILES,
	"With --memprof: write the YAML with CalleeGuids filled in, to stdout or -o",
	.needs = BIT(MEMPROF), .replaces = BIT(MEMPROF), .takes = BIT(OUTPUT) | BIT(SAMPLES),
	.needs_no_file = true, .one_file = "the one that was profiled")
COMMAND(cli_bolt, BOLT_PROFILE, "bolt-profile", CLI_PROFILES,
	"List the blocks of BOLT's profile, with their probes",
	.value = "YAML", .once = true, .formats = TEXT | TSV | JSON, .takes = BIT(FUNCTION),
	.one_file = "the one that was profiled")
COMMAND(cli_bolt, FILL_PROBES, "fill-probes", CLI_PROFILES,
	"Write that YAML with its probes filled in",
	.needs = BIT(BOLT_PROFILE), .replaces = BIT(BOLT_PROFILE), .takes = BIT(OUTPUT))

/* Editing. An edit sums itself up on standard error, so it can go with a report in any format. */
#define EDIT(id, name, help, ...)                                                            \
	COMMAND(cli_edit, id, name, CLI_EDITING, help,                                       \
		.formats = TEXT | TSV | JSON | LLVM | MARKDOWN,                              \
		.needs = BIT(OUTPUT) | BIT(IN_PLACE) | BIT(DRY_RUN),                         \
		.takes = BIT(OUTPUT) | BIT(IN_PLACE) | BIT(DRY_RUN) | BIT(FORCE), __VA_ARGS__)
EDIT(SET_STAT, "set-stat", "Make KEY sum to N, creating it if needed", .value = "KEY=N")
EDIT(ADD_STAT, "add-stat", "Add N to the sum of KEY", .value = "KEY=N")
EDIT(SET_LABEL, "set-label", "Store text, such as a commit, among the stats", .value = "KEY=TEXT")
EDIT(REMOVE_STAT, "remove-stat", "Remove KEY from every module", .value = "KEY")
EDIT(STATS_FROM, "stats-from", "Set the stats in FILE: lines of KEY=N, or the tsv of --stats",
	.value = "FILE")
EDIT(MERGE_STATS, "merge-stats", "Keep one pair a key, holding the sum")
EDIT(STORE_CHECK, "store-check", "Keep the result of --check-profile in the stats")
EDIT(RELOCATE, "relocate",
	"Move, copy and delete probes by lines of OLD[-END] NEW[,NEW...] or OLD[-END] deleted",
	.value = "MAP", .once = true,
	.excludes = BIT(PROBES_FROM), .why_excluded = "probes follow one map; use a run for each")
EDIT(PROBES_FROM, "probes-from", "Give FILE the probes of the binary that BOLT or strip made it from",
	.value = "ORIGINAL", .once = true)
EDIT(PIN, "pin", "Store absolute addresses, which survive strip and renaming")
EDIT(REPAIR, "repair", "Pin, and salvage known damage even at a loss")
EDIT(DROP_DELETED, "drop-deleted", "Leave deleted probes out of the section")
EDIT(REMOVE_PROBES, "remove-probes", "Remove both probe sections",
	.excludes = BIT(RELOCATE) | BIT(PROBES_FROM) | BIT(PIN) | BIT(REPAIR) | BIT(DROP_DELETED),
	.why_excluded = "it leaves no probes to edit; choose one or the other")
EDIT(ADD_INDEX, "add-index", "Store an index, for look-ups in milliseconds",
	.excludes = BIT(REMOVE_INDEX) | BIT(REMOVE_PROBES),
	.why_excluded = "that leaves no index; choose one or the other")
EDIT(REMOVE_INDEX, "remove-index", "Remove the index")
#undef EDIT
OPTION(UNMAPPED, "unmapped", CLI_EDITING_OPTIONS,
	"For probes that no rule of MAP covers: keep (default), delete or error",
	.value = "WHAT", .needs = BIT(RELOCATE),
	.choices = CHOICES([PD_UNMAPPED_KEEP] = "keep", [PD_UNMAPPED_DELETE] = "delete",
			   [PD_UNMAPPED_ERROR] = "error"))
OPTION(OUTPUT, "output", CLI_EDITING_OPTIONS, "Write the new binary or profile here",
	.letter = 'o', .value = "FILE")
OPTION(IN_PLACE, "in-place", CLI_EDITING_OPTIONS, "Replace each FILE with its edited version",
	.excludes = BIT(OUTPUT), .why_excluded = "they name two outputs; choose one")
OPTION(FORCE, "force", CLI_EDITING_OPTIONS,
	"Write although that defeats a signature, a payload or a debug file's CRC")
OPTION(DRY_RUN, "dry-run", CLI_EDITING_OPTIONS, "Print what would change and write nothing",
	.formats = TEXT | JSON)

/* General */
OPTION(FORMAT, "format", CLI_GENERAL, "text (default), tsv, json, llvm or markdown", .value = "FORMAT",
	.choices = CHOICES([PD_TEXT] = "text", [PD_TSV] = "tsv", [PD_JSON] = "json",
			   [PD_LLVM] = "llvm", [PD_MARKDOWN] = "markdown"))
OPTION(LLVM_FORMAT, "format=llvm", .choice_of = OPT_FORMAT)
OPTION(LIMIT, "limit", CLI_GENERAL, "How many rows a ranked list shows", .value = "N|all")
OPTION(COLOR, "color", CLI_GENERAL, "auto (default), always or never", .value = "WHEN",
	.choices = CHOICES([CLI_AUTO] = "auto", [CLI_ALWAYS] = "always", [CLI_NEVER] = "never"))
OPTION(JOBS, "jobs", CLI_GENERAL, "Use N threads (default: one a core)", .letter = 'j', .value = "N")
OPTION(QUIET, "quiet", CLI_GENERAL, "No summaries, progress or placement warnings", .letter = 'q')
OPTION(HELP, "help", CLI_GENERAL, "Show the everyday uses, or the options of one topic",
	.letter = 'h', .value = "TOPIC", .is_value_optional = true)
OPTION(USAGE, "usage", CLI_GENERAL, "List the options' names")
OPTION(VERSION, "version", CLI_GENERAL, "Print the version", .letter = 'V')

#undef OPTION
#undef COMMAND
