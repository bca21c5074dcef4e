/*
 * Whether an output may be written. It must not replace a file that it was made from, and it is
 * worthless if such a file changed while it was being read. The command and the library both ask
 * here. Files are compared by device and inode, so links and a change of directory hide nothing.
 */
#pragma once
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/error.h"

/** A file that an output is made from. */
struct pd_input_stamp {
	const char *path;   /* borrowed */
	struct stat status; /* when the file was opened */
	/* Borrowed. If it is -1, changes are looked for through `path`. */
	int fd;
};

/** Records the identity and the present state of the file that `fd` has open. */
PD_MUST_USE struct pd_error *pd_stamp_input(const char *path, int fd, struct pd_input_stamp *ret);

/** Fails if `output` names one of the inputs. Call it before opening the output. */
PD_MUST_USE struct pd_error *
pd_require_not_input(const char *output, const struct pd_input_stamp *inputs, size_t count);

struct pd_output_head {
	uint8_t bytes[16];
};

/** The first bytes of the file that `output` would replace, which tell its kind. May be empty. */
struct pd_bytes pd_read_output_head(const char *output, struct pd_output_head *room);

/** Fails if the input was written to since it was stamped. Call it before committing the output. */
PD_MUST_USE struct pd_error *pd_require_unchanged(const struct pd_input_stamp *input);
