/*
 * The files of a run as one build. Commands see one file at a time, so one that needs several at
 * once, as to follow calls from a program into its libraries, opens them again.
 */
#pragma once
#include "cli/cli.h"
#include "pgo/staleness/build.h"

/** Zero-initialised is empty. */
struct cli_build {
	struct pd_binary_list binaries;

	/* private */
	PD_VEC(struct pd_input *) inputs;
	struct pd_arena images; /* of the members of thin archives */
};

/** Adds the ELF file at `path`, or the members of the archive there. `path` is borrowed. */
PD_MUST_USE struct pd_error *cli_build_add(struct cli_build *build, const struct cli *cli,
					   const char *path);
void cli_build_deinit(struct cli_build *build);
