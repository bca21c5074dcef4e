/* A regular file, mapped read-only. */
#pragma once
#include "base/bytes.h"
#include "base/error.h"

struct pd_mapping {
	struct pd_bytes bytes;
	int fd; /* kept open, so that an edit copies from the same file that was read */
};

/** Maps a file. It refuses a directory, a pipe, a device and an empty file, saying which it is. */
PD_MUST_USE struct pd_error *pd_mapping_open(const char *path, struct pd_mapping *ret);
/** Like pd_mapping_open, through a duplicate of `fd`. `name` is for messages. */
PD_MUST_USE struct pd_error *pd_mapping_of_descriptor(const char *name, int fd,
						      struct pd_mapping *ret);
/** Closes the descriptor early, for a caller that keeps many files. The bytes stay mapped. */
void pd_mapping_close(struct pd_mapping *mapping);
/** Unmaps and closes the file. It accepts a zero-initialised mapping. */
void pd_mapping_deinit(struct pd_mapping *mapping);
