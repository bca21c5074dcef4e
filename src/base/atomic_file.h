/*
 * A file that appears whole or not at all: it is written beside its target, synced and renamed. A
 * device, a pipe or an open descriptor (/dev/stdout) cannot be replaced and is written directly
 * instead. With the option `is_held`, its bytes are kept in memory until the commit.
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
	/*
	 * In an edit in place, the descriptor of the old file, until this one is closed. Else -1.
	 */
	int original;
	/*
	 * If the output is held back in memory, `fd` is that memory and this is the target. Else
	 * -1.
	 */
	int destination;
	struct stat replaced; /* in an edit in place, the status of the old file */
	bool is_open, is_forced, cannot_copy_in_kernel;
	/*
	 * How many bytes were written, and how many of those the kernel was told to flush to disk.
	 */
	uint64_t written, queued;
	const struct pd_reporter *reporter;
};

struct pd_atomic_options {
	mode_t mode; /* of a new file, before the umask; one that is replaced keeps its own */
	/*
	 * NULL, or the target itself, open for reading. Its mode, owner and extended attributes are
	 * kept, and the commit fails if the target has become another file.
	 */
	const int *original;
	bool is_forced; /* go on even if an attribute of `original` cannot be kept */
	bool is_held;	/* not even a pipe or a device gets a byte before the commit */
	const struct pd_reporter *reporter;
};

/** Whether `path` has the name of a file that is not committed yet, or that a killed run left. */
bool pd_is_temporary_name(const char *path);

/** Whether `path` would be written directly. Opening such a path can block. */
bool pd_atomic_file_is_direct(const char *path);

/**
 * Starts writing the file `path`, which is borrowed. `ret` must not move, and may be deinitialised
 * even after a failure.
 */
PD_MUST_USE struct pd_error *pd_atomic_file_open(const char *path, struct pd_atomic_options options,
						 struct pd_atomic_file *ret);

bool pd_atomic_file_is_terminal(const struct pd_atomic_file *file);

/** Appends bytes of another file, without passing them through this process where possible. */
void pd_atomic_file_copy(struct pd_atomic_file *file, int fd, uint64_t offset, uint64_t size);
/** Appends zeros, as a hole where possible. */
void pd_atomic_file_zero(struct pd_atomic_file *file, uint64_t size);

/**
 * Maps all that has been written, so that it can be checked. The file must still be open. If the
 * target is not a regular file, it must have been opened with `is_held`.
 */
PD_MUST_USE struct pd_error *pd_atomic_file_map(struct pd_atomic_file *file,
						struct pd_mapping *ret);

/**
 * Does all but the rename, so that the caller can make its last checks. Call it once. From then on
 * the struct may move, and a regular file no longer occupies a descriptor or a buffer.
 */
PD_MUST_USE struct pd_error *pd_atomic_file_close(struct pd_atomic_file *file);
/** Puts the file in place, after closing it if need be. After a failure the target is as it was. */
PD_MUST_USE struct pd_error *pd_atomic_file_commit(struct pd_atomic_file *file);
/**
 * A rename breaks hard links. After the commit of an edit in place, this makes `name` lead to the
 * new file if it still leads to the old one.
 */
PD_MUST_USE struct pd_error *pd_atomic_file_relink(const struct pd_atomic_file *file,
						   const char *name);
/** Removes the temporary file unless it was committed. It accepts a zero-initialised struct. */
void pd_atomic_file_deinit(struct pd_atomic_file *file);
