/*
 * A file that appears whole or not at all: it is written beside its target, synced and renamed.
 * A device, a pipe or an open descriptor (/dev/stdout) cannot be replaced and is written directly
 * or, if it is held, from memory at the commit.
 */
#pragma once
#include <sys/stat.h>

#include "base/mapping.h"
#include "base/sink.h"

struct pd_atomic_file {
	struct pd_sink sink; /* a failure here is reported by pd_atomic_file_commit */
	const char *path;
	char *temporary; /* NULL if the target is written directly, and after the commit */
	bool is_in_place;

	/* private */
	char *target; /* path with symbolic links followed */
	int fd;
	int original;	      /* in an edit in place, until the file is closed; else -1 */
	int destination;      /* the target, if `fd` is memory that holds the bytes back; else -1 */
	struct stat replaced; /* in an edit in place */
	bool is_open, is_forced, cannot_splice;
	uint64_t written, queued; /* bytes; write-back has been started for `queued` */
	const struct pd_reporter *reporter;
};

struct pd_atomic_options {
	mode_t mode; /* of a new file, before the umask; one that is replaced keeps its own */
	/*
	 * NULL, or the target itself, open for reading. Its mode, owner and extended attributes are
	 * kept, and the commit fails if the target has become another file.
	 */
	const int *original;
	bool is_forced; /* go on although something of `original` cannot be kept */
	bool is_held;	/* not even a pipe or a device gets a byte before the commit */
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

/** Maps all that has been written, to check it. The file is open, and held unless it is regular. */
PD_MUST_USE struct pd_error *pd_atomic_file_map(struct pd_atomic_file *file,
						struct pd_mapping *ret);

/**
 * Does all but the rename, so that the caller can make its last checks. Call it once. From then on
 * the struct may move, and a regular file takes neither a descriptor nor a buffer.
 */
PD_MUST_USE struct pd_error *pd_atomic_file_close(struct pd_atomic_file *file);
/** Closes the file if that is still to do. After a failure the target is as it was. */
PD_MUST_USE struct pd_error *pd_atomic_file_commit(struct pd_atomic_file *file);
/** After the commit of an edit in place: if `name` still has the old file, it gets the new one. */
PD_MUST_USE struct pd_error *pd_atomic_file_relink(const struct pd_atomic_file *file,
						   const char *name);
/** Removes what was not committed. Also takes a zero-initialised file. */
void pd_atomic_file_deinit(struct pd_atomic_file *file);
