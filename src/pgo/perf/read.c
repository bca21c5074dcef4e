#include "pgo/perf/read.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pgo/perf/perf_header.h"

#define MAGIC_BYTES 8

/*
 * Anything that is not perf.data is read as text, so first name the files that people give by
 * mistake.
 */
static struct pd_error *refuse_other_formats(const char *path, struct pd_bytes head)
{
	static const struct {
		const char *magic, *what;
	} formats[] = {
		{ "\x1f\x8b", "compressed with gzip; pipe it from zcat into --samples=-" },
		{ "\xfd"
		  "7zXZ",
		  "compressed with xz; pipe it from xzcat into --samples=-" },
		{ "\x28\xb5\x2f\xfd",
		  "compressed with zstd; pipe it from zstdcat into --samples=-" },
		{ "BZh", "compressed with bzip2; pipe it from bzcat into --samples=-" },
		{ "PK\x03\x04", "a zip archive; unpack it" },
		{ "\x7f"
		  "ELF",
		  "an ELF file, not a recording; give perf.data to --samples, and the binary after it" },
		{ "PERFFILE", "from a perf older than 3.4; give the text of " PD_PERF_SCRIPT },
	};
	for (size_t i = 0; i < PD_COUNT(formats); i++) {
		if (pd_bytes_starts(head, formats[i].magic))
			return pd_error_create(PD_ERROR_REFUSED, "%s: it is %s", path,
					       formats[i].what);
	}
	if (head.size >= MAGIC_BYTES &&
	    !memcmp(head.data, (uint8_t[MAGIC_BYTES]){ 0 }, MAGIC_BYTES))
		return pd_error_create(
			PD_ERROR_MALFORMED,
			"%s: offset 0x0: there are zeros where perf's header or text should be; record again",
			path);
	return NULL;
}

static struct pd_error *read_folder(struct pd_recording *recording)
{
	PD_FREE char *path = NULL;
	if (asprintf(&path, "%s/data", recording->path) < 0) {
		path = NULL;
		return pd_no_memory();
	}
	if (access(path, F_OK))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: it is a directory, and not one that perf record --threads wrote; name a recording",
			recording->path);
	PD_SCOPED(pd_lines) input = { 0 };
	PD_TRY(pd_lines_open(path, &input));
	return pd_read_perf_data(recording, &input);
}

struct pd_error *pd_recording_read(struct pd_recording *recording, struct pd_lines *input)
{
	recording->path = input->path;
	struct stat status;
	const bool is_open = !input->at_end && !fstat(input->fd, &status);
	if (is_open && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		recording->written = status.st_mtim;
	if (is_open && S_ISDIR(status.st_mode))
		return read_folder(recording);
	struct pd_bytes head;
	PD_TRY(pd_lines_peek(input, MAGIC_BYTES, &head));
	PD_TRY(refuse_other_formats(input->path, head));
	recording->is_text = !pd_is_perf_data(head);
	struct pd_error *error =
		(recording->is_text ? pd_read_script : pd_read_perf_data)(recording, input);
	pd_progress(recording->reporter, NULL, 0, 0);
	return error;
}
