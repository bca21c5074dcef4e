/*
 * A file that appears whole or not at all: it is written beside its target, synced and renamed.
 * A device, a pipe or an open descriptor (/dev/stdout) cannot be replaced and is written directly.
 */
#pragma once
#include <sys/stat.h>

#include "base/error.h"
#include "base/sink.h"

struct pd_atomic_file {
	struct pd_sink sink; /* a failure here is reported by pd_atomic_file_commit */
	const char *path;
	char *temporary; /* NULL if the target is written directly, and after the commit */

	/* private */
	char *target; /* path with symbolic links followed */
	int fd, original;
	bool is_open, cannot_splice;
	uint64_t written, queued; /* bytes; write-back has been started for `queued` */
	const struct pd_reporter *reporter;
};

struct pd_atomic_options {
	mode_t mode; /* of a new file, before the umask */
	/*
	 * NULL, or the target itself, open for reading. Its mode, owner and extended attributes are
	 * kept, and the commit fails if the target has become another file.
	 */
	const int *original;
	const struct pd_reporter *reporter;
};

/** Whether `path` has the name of a file that is not committed yet, or that a killed run left. */
bool pd_is_temporary_name(const char *path);

/** Whether `path` would be written directly. Opening such a path can block. */
bool pd_atomic_file_is_direct(const char *path);

/** `path` is borrowed and `ret` must not move. It may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_atomic_file_open(const char *path, struct pd_atomic_options options,
						 struct pd_atomic_file *ret);

bool pd_atomic_file_is_terminal(const struct pd_atomic_file *file);

/** Appends bytes of another file, without passing them through this process where possible. */
void pd_atomic_file_copy(struct pd_atomic_file *file, int fd, uint64_t offset, uint64_t size);
/** Appends zeros, as a hole where possible. */
void pd_atomic_file_zero(struct pd_atomic_file *file, uint64_t size);

/** Does all but the rename, so that the caller can make its last checks. Call it once. */
PD_MUST_USE struct pd_error *pd_atomic_file_close(struct pd_atomic_file *file);
/** Closes the file if that is still to do. After a failure the target is as it was. */
PD_MUST_USE struct pd_error *pd_atomic_file_commit(struct pd_atomic_file *file);
/** Removes what was not committed. Also takes a zero-initialised file. */
void pd_atomic_file_deinit(struct pd_atomic_file *file);
