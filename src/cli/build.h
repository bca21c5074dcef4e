/*
 * The files of a run as one build. Commands see one file at a time, so one that needs several at
 * once, as to follow calls from a program into its libraries, opens them again.
 */
#pragma once
#include "cli/cli.h"
#include "pgo/staleness/staleness.h"

/** One ELF file or archive of a build. */
struct cli_build_file {
	size_t first, end;  /* its ELF files, in cli_build.binaries */
	bool is_found;	    /* it was found in a directory, and not named by the user */
	bool has_functions; /* set by cli_build_check; an archive has them if any member has */
};

/** Zero-initialised is empty. */
struct cli_build {
	struct pd_binary_list binaries;
	PD_VEC(struct cli_build_file) files; /* one for each call of cli_build_add */

	/* private */
	PD_VEC(struct pd_input *) inputs;
	struct pd_arena images; /* of the members of thin archives */
};

/** Adds the ELF file at `path`, or the members of the archive there. `path` is borrowed. */
PD_MUST_USE struct pd_error *cli_build_add(struct cli_build *build,
					   const struct pd_binary_options *options,
					   const char *path, bool is_found);
void cli_build_deinit(struct cli_build *build);

/** Whether one file or archive names its functions. It starts zeroed. */
struct cli_functions_found {
	bool has_some;
	struct pd_error *why_none; /* of its first ELF file that names none */
};

void cli_functions_found_deinit(struct cli_functions_found *found);

/** Does pd_staleness_add. That the binary names no functions goes to `found`, and is no error. */
PD_MUST_USE struct pd_error *cli_add_functions(struct pd_staleness *staleness,
					       struct pd_binary *binary, bool copy,
					       struct cli_functions_found *found);

/**
 * Starts the check of `profile`, and adds the whole build to it. It fails if a file does not name
 * its functions, since they would seem to be missing, unless a check may pass that file over.
 */
PD_MUST_USE struct pd_error *cli_build_check(struct cli_build *build,
					     const struct pd_profile *profile,
					     struct pd_staleness *ret);
