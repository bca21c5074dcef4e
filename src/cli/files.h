/*
 * The files of a run: each FILE of the command line, and the binaries in each that is a directory.
 */
#pragma once
#include "cli/cli.h"

/**
 * Fills cli->files, in the order of the command line and, within a directory, of the names' bytes.
 * A file that has several names is listed once. What cannot be searched is reported, and the error
 * that is returned is only that memory ran out.
 */
PD_MUST_USE struct pd_error *cli_find_files(struct cli *cli);
void cli_files_deinit(struct cli_files *files);
