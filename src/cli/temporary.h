/* Removes the outputs' temporary files if a signal ends the process before they are committed. */
#pragma once
#include "base/atomic_file.h"

/** Like pd_atomic_file_open, and it also installs handlers for the fatal signals. */
PD_MUST_USE struct pd_error *cli_temporary_open(const char *path, struct pd_atomic_options options,
						struct pd_atomic_file *ret);
/** Restores the earlier handlers, once all files have been renamed or removed. */
void cli_temporary_forget(void);
/** Removes the files before an exit that runs no scope guards. */
void cli_temporary_remove(void);
