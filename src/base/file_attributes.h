/* What a new file inherits from the one that it replaces: owner, mode and extended attributes. */
#pragma once
#include <sys/stat.h>

#include "base/error.h"

/** Whether an errno value says "not allowed here", and not that something is broken. */
bool pd_is_denial(int code);

/**
 * For an edit in place: gives the file `to` the owner, mode and extended attributes of the file
 * `from`. Call it after the last write, which would clear set-ID bits and capabilities. It refuses
 * if something cannot be kept, or is a signature of the old contents. With `is_forced` that is a
 * warning. `path` is for messages.
 */
PD_MUST_USE struct pd_error *pd_keep_attributes(int from, int to, const char *path, bool is_forced,
						const struct pd_reporter *reporter);

/**
 * For an output that replaces another file: lets nobody read `to` who could not read the file at
 * `path`, whose status is `old`. If `is_program`, whoever can read it can run it.
 */
PD_MUST_USE struct pd_error *pd_keep_access(const char *path, const struct stat *old, int to,
					    bool is_program);
