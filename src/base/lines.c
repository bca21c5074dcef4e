#include "base/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/input_file.h"
#include "base/vec.h"

#define READ_BYTES ((size_t)256 << 10)

struct pd_error *pd_lines_open(const char *path, struct pd_lines *ret)
{
	*ret = (struct pd_lines){ .path = "(stdin)", .fd = STDIN_FILENO };
	if (strcmp(path, "-") != 0) {
		ret->path = path;
		PD_TRY(pd_open_input(path, 0, &ret->fd));
		ret->owns_fd = true;
	} else {
		PD_TRY(pd_announce_input(ret->path, ret->fd));
	}
	struct stat status;
	if (!fstat(ret->fd, &status) && S_ISREG(status.st_mode))
		ret->total = (uint64_t)status.st_size;
	return NULL;
}

struct pd_lines pd_lines_over(const char *path, struct pd_bytes text)
{
	return (struct pd_lines){
		.path = path, .total = text.size, .unread = text, .at_end = true
	};
}

void pd_lines_deinit(struct pd_lines *lines)
{
	if (lines->owns_fd)
		close(lines->fd);
	free(lines->buffer);
	pd_error_destroy(lines->error);
	*lines = (struct pd_lines){ 0 };
}

static struct pd_error *refill(struct pd_lines *lines)
{
	const size_t kept = lines->unread.size;
	if (kept && lines->unread.data != lines->buffer)
		memmove(lines->buffer, lines->unread.data, kept);
	if (lines->capacity - kept < READ_BYTES / 2 &&
	    !pd_vec_grow(&lines->buffer, &lines->capacity, kept, READ_BYTES, 1))
		return pd_no_memory();
	lines->unread.data = lines->buffer;

	ssize_t got;
	do {
		got = read(lines->fd, lines->buffer + kept, lines->capacity - kept);
	} while (got < 0 && errno == EINTR);
	if (got < 0)
		return pd_error_system(errno, "%s", lines->path);
	lines->unread.size += (size_t)got;
	lines->at_end = got == 0;
	return NULL;
}

struct pd_error *pd_lines_peek(struct pd_lines *lines, size_t size, struct pd_bytes *ret)
{
	while (lines->unread.size < size && !lines->at_end)
		PD_TRY(refill(lines));
	*ret = lines->unread;
	return NULL;
}

static const uint8_t *find_newline(struct pd_bytes text)
{
	return text.size ? memchr(text.data, '\n', text.size) : NULL;
}

static struct pd_error *check_line(const struct pd_lines *lines, struct pd_bytes *line)
{
	if (line->size > PD_MAX_LINE_BYTES)
		return pd_lines_error(lines, "the line is longer than %u MiB; is this a text file?",
				      PD_MAX_LINE_BYTES >> 20);
	if (lines->number > 1)
		return NULL;
	if (pd_bytes_starts(*line, "\xff\xfe") || pd_bytes_starts(*line, "\xfe\xff"))
		return pd_lines_error(lines, "the file is in UTF-16; save it as UTF-8");
	if (line->size && memchr(line->data, '\r', line->size))
		return pd_lines_error(lines,
				      "lines end in CR alone; save the file with LF or CRLF");
	if (pd_bytes_starts(*line, "\xef\xbb\xbf"))
		*line = pd_bytes_skip(*line, 3);
	return NULL;
}

bool pd_lines_next(struct pd_lines *lines, struct pd_bytes *ret)
{
	const uint8_t *newline = find_newline(lines->unread);
	while (!newline && !lines->at_end && !lines->error &&
	       lines->unread.size <= PD_MAX_LINE_BYTES) {
		const size_t searched = lines->unread.size;
		lines->error = refill(lines);
		if (!lines->error)
			newline = find_newline(pd_bytes_skip(lines->unread, searched));
	}
	if (lines->error || !lines->unread.size)
		return false;

	const size_t size = newline ? (size_t)(newline - lines->unread.data) : lines->unread.size;
	*ret = pd_bytes_head(lines->unread, size);
	lines->was_terminated = newline != NULL;
	lines->unread = pd_bytes_skip(lines->unread, size + 1);
	lines->consumed += size + lines->was_terminated;
	lines->number++;
	while (ret->size && ret->data[ret->size - 1] == '\r')
		ret->size--;
	lines->error = check_line(lines, ret);
	return !lines->error;
}

struct pd_error *pd_lines_finish(struct pd_lines *lines)
{
	return PD_TAKE(lines->error);
}

struct pd_error *pd_lines_refuse_error_cell(const struct pd_lines *lines, struct pd_bytes line)
{
	static const char *const errors[] = { "#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
					      "#NUM!",	 "#REF!", "#VALUE!" };
	if (!line.size || *line.data != '#')
		return NULL;
	const struct pd_bytes cell = pd_bytes_word(&line);
	for (size_t i = 0; i < PD_COUNT(errors); i++) {
		if (pd_bytes_is(cell, errors[i]))
			return pd_lines_error(
				lines,
				"%s is a spreadsheet's error; mend the cell or delete the row",
				errors[i]);
	}
	return NULL;
}

bool pd_lines_may_block(const struct pd_lines *lines)
{
	return !lines->at_end && !lines->total && !find_newline(lines->unread);
}

struct pd_error *pd_lines_error(const struct pd_lines *lines, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *text = pd_format_text(format, arguments);
	va_end(arguments);
	if (!text)
		return pd_no_memory();
	return pd_error_create(PD_ERROR_MALFORMED, "%s:%" PRIu64 ": %s", lines->path, lines->number,
			       text);
}
