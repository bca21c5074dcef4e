#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct pd_error {
	enum pd_error_kind kind;
	const char *message;
};

static const struct pd_error out_of_memory = { PD_ERROR_SYSTEM, "out of memory" };

char *pd_format_text(const char *format, va_list arguments)
{
	char *text;
	return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

struct pd_error *pd_no_memory(void)
{
	return (struct pd_error *)&out_of_memory;
}

bool pd_error_is_no_memory(const struct pd_error *error)
{
	return error == &out_of_memory;
}

struct pd_error *pd_error_create(enum pd_error_kind kind, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *message = pd_format_text(format, arguments);
	va_end(arguments);
	struct pd_error *error = message ? malloc(sizeof(*error)) : NULL;
	if (!error)
		return pd_no_memory();
	*error = (struct pd_error){ kind, PD_TAKE(message) };
	return error;
}

struct pd_error *pd_error_system(int code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *text = pd_format_text(format, arguments);
	va_end(arguments);
	if (!text || code == ENOMEM)
		return pd_no_memory();
	return pd_error_create(PD_ERROR_SYSTEM, "%s: %s", text, strerror(code));
}

struct pd_error *pd_error_copy(const struct pd_error *error)
{
	if (pd_error_is_no_memory(error))
		return pd_no_memory();
	return error ? pd_error_create(error->kind, "%s", error->message) : NULL;
}

void pd_error_destroy(struct pd_error *error)
{
	if (!error || error == &out_of_memory)
		return;
	free((void *)error->message);
	free(error);
}

enum pd_error_kind pd_error_kind(const struct pd_error *error)
{
	return error->kind;
}

const char *pd_error_message(const struct pd_error *error)
{
	return error->message;
}

void pd_warn(const struct pd_reporter *reporter, const char *format, ...)
{
	if (!reporter || !reporter->warn)
		return;
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *message = pd_format_text(format, arguments);
	va_end(arguments);
	if (message)
		reporter->warn(reporter->context, message);
	else
		pd_report_no_memory(reporter);
}

void pd_report_no_memory(const struct pd_reporter *reporter)
{
	if (reporter && reporter->no_memory)
		reporter->no_memory(reporter->context);
	else if (reporter && reporter->warn)
		reporter->warn(reporter->context, out_of_memory.message);
}

void pd_progress(const struct pd_reporter *reporter, const char *activity, uint64_t done,
		 uint64_t total)
{
	if (reporter && reporter->progress)
		reporter->progress(reporter->context, activity, done, total);
}
