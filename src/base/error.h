/*
 * Errors and warnings. A function that can fail returns a `struct pd_error *`, which is NULL on
 * success and otherwise the caller's to destroy. Warnings go to the caller's pd_reporter.
 *
 * A failed allocation is the error pd_no_memory(). Containers and inner loops pass it up as false,
 * NULL or a flag, and the first function that returns errors turns it into that one. Only a
 * query that has no error to return, such as a name that is loaded on first use, calls
 * pd_report_no_memory instead. The run then fails at its end, and commits no file.
 */
#pragma once

#include "base/macros.h"
#include <stdarg.h>

enum pd_error_kind {
	PD_ERROR_ABSENT,    /* what was asked for is not there */
	PD_ERROR_MALFORMED, /* the input breaks its format */
	PD_ERROR_REFUSED,   /* well formed, but unsuitable, unsafe or past a limit */
	PD_ERROR_SYSTEM,    /* a system call failed */
};

struct pd_error;

/**
 * Creates an error. The message reads "FILE: [PLACE: ]what is wrong; what to do". Never returns
 * NULL.
 */
PD_MUST_USE PD_PRINTF(2, 3)
	__attribute__((returns_nonnull)) struct pd_error *pd_error_create(enum pd_error_kind kind,
									  const char *format, ...);
/** Creates an error whose message is the formatted text, then ": " and strerror(code). */
PD_MUST_USE PD_PRINTF(2, 3)
	__attribute__((returns_nonnull)) struct pd_error *pd_error_system(int code,
									  const char *format, ...);
PD_MUST_USE __attribute__((returns_nonnull)) struct pd_error *pd_no_memory(void);
bool pd_error_is_no_memory(const struct pd_error *error);
/** vasprintf that returns the text, to be freed, or NULL when memory runs out. */
PD_PRINTF(1, 0) char *pd_format_text(const char *format, va_list arguments);

/** A copy for the caller to destroy, or NULL if `error` is NULL. */
PD_MUST_USE struct pd_error *pd_error_copy(const struct pd_error *error);
void pd_error_destroy(struct pd_error *error);
PD_DEFINE_AUTO(pd_error)

enum pd_error_kind pd_error_kind(const struct pd_error *error);
/**
 * The error's message. It may quote bytes of the input, so escape it before it reaches a terminal.
 */
const char *pd_error_message(const struct pd_error *error);

/** Returns from the calling function if `call` fails. */
#define PD_TRY(call)                                \
	do {                                        \
		struct pd_error *failure_ = (call); \
		if (pd_unlikely(failure_))          \
			return failure_;            \
	} while (0)

/** Where warnings and progress go. Any member may be NULL. Not for worker threads. */
struct pd_reporter {
	void (*warn)(void *context, const char *message);
	/* `total` is 0 when unknown. A NULL `activity` ends the display. */
	void (*progress)(void *context, const char *activity, uint64_t done, uint64_t total);
	void *context;
	/*
	 * Called when memory ran out in a function that returns no error. Later results may be
	 * wrong.
	 */
	void (*no_memory)(void *context);
};

/** These send a warning or progress to `reporter`, which may be NULL. */
PD_PRINTF(2, 3) void pd_warn(const struct pd_reporter *reporter, const char *format, ...);
/** For a call that cannot return an error. Without a `no_memory` callback, it is a warning. */
void pd_report_no_memory(const struct pd_reporter *reporter);
void pd_progress(const struct pd_reporter *reporter, const char *activity, uint64_t done,
		 uint64_t total);

/** The plural ending for a count: "" or "s". */
static inline const char *pd_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
