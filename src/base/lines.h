/*
 * The one reader of text files. It streams, drops a UTF-8 byte order mark, takes LF or CRLF, and
 * gives a last line that has no newline. UTF-16, bare CRs and overlong lines are errors.
 */
#pragma once
#include "base/bytes.h"
#include "base/error.h"

struct pd_lines {
	const char *path;    /* for messages: "(stdin)" for "-" */
	uint64_t number;     /* of the line last returned, from 1 */
	uint64_t consumed;   /* bytes, for progress */
	uint64_t total;	     /* bytes, or 0 for a pipe */
	bool was_terminated; /* the line last returned ended in a newline */
	int fd;		     /* of the file, after pd_lines_open */

	/* private */
	struct pd_bytes unread;
	uint8_t *buffer;
	size_t capacity;
	bool owns_fd, at_end;
	struct pd_error *error;
};

/**
 * Opens a text file. `path` is borrowed; "-" is standard input. `ret` may be deinitialised even
 * after a failure.
 */
PD_MUST_USE struct pd_error *pd_lines_open(const char *path, struct pd_lines *ret);
/** The lines of borrowed memory. */
struct pd_lines pd_lines_over(const char *path, struct pd_bytes text);
void pd_lines_deinit(struct pd_lines *lines);

/**
 * Gives the next `size` bytes or more, fewer only at the end of the input, without consuming them.
 */
PD_MUST_USE struct pd_error *pd_lines_peek(struct pd_lines *lines, size_t size,
					   struct pd_bytes *ret);

/** The next line without its ending, valid until the next call. False at the end or on failure. */
bool pd_lines_next(struct pd_lines *lines, struct pd_bytes *ret);
/** After pd_lines_next gave false: the failure, or NULL at a clean end. */
PD_MUST_USE struct pd_error *pd_lines_finish(struct pd_lines *lines);

/**
 * For a file in which # starts a comment. Fails if `line` starts with a spreadsheet's error value,
 * such as #REF!, which would make a row pass for a comment.
 */
PD_MUST_USE struct pd_error *pd_lines_refuse_error_cell(const struct pd_lines *lines,
							struct pd_bytes line);

/** Whether pd_lines_next might have to wait for whoever writes the input. */
bool pd_lines_may_block(const struct pd_lines *lines);

/** Creates an error that reads "FILE:LINE: " and the formatted text, for the line last returned. */
PD_MUST_USE PD_PRINTF(2, 3) struct pd_error *pd_lines_error(const struct pd_lines *lines,
							    const char *format, ...);
