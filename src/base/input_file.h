/* Opening files to read. Every input is opened here, so that a program can log them all. */
#pragma once
#include <sys/stat.h>

#include "base/error.h"

/** Sees each input before it is read, on the thread that opens it. An error refuses the input. */
typedef struct pd_error *pd_input_observer(const char *path, int fd);

/**
 * Sets the observer for the whole process. Call it before any thread starts. By default there is
 * none.
 */
void pd_observe_inputs(pd_input_observer *observer);

/** Opens an input like open(2), read-only and with further `flags`, and tells the observer. */
PD_MUST_USE struct pd_error *pd_open_input(const char *path, int flags, int *ret);
/** Tells the observer of an input that is open already, such as standard input. */
PD_MUST_USE struct pd_error *pd_announce_input(const char *path, int fd);

static inline bool pd_is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/** Whether `path` leads to the file that `fd` has open. */
bool pd_names_file(const char *path, int fd);
