#include "pgo/perf/perf_source.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define COPY_BYTES ((size_t)256 << 10)

struct pd_perf_source pd_perf_source_of(const struct pd_lines *input)
{
	struct pd_perf_source source = { .path = input->path,
					 .size = input->total,
					 .head = input->unread,
					 .fd = input->at_end ? -1 : input->fd };
	/* Standard input may be a file of which some has been read. */
	const off_t position = source.size && source.fd >= 0 ? lseek(source.fd, 0, SEEK_CUR) : 0;
	if (position > (off_t)source.head.size)
		source.base = (uint64_t)position - source.head.size;
	source.size -= PD_MIN(source.base, source.size);
	return source;
}

void pd_perf_source_deinit(struct pd_perf_source *source)
{
	if (source->copy)
		fclose(source->copy);
}

struct pd_error *pd_perf_source_read(const struct pd_perf_source *source, uint64_t offset,
				     uint8_t *buffer, size_t size, size_t *got)
{
	*got = 0;
	if (offset < source->head.size) {
		*got = PD_MIN(size, source->head.size - offset);
		memcpy(buffer, source->head.data + offset, *got);
	}
	while (*got < size && source->fd >= 0 && (!source->size || offset < source->size)) {
		const ssize_t more = source->size ? pread(source->fd, buffer + *got, size - *got,
							  (off_t)(source->base + offset + *got))
						  : read(source->fd, buffer + *got, size - *got);
		if (more < 0 && errno != EINTR)
			return pd_error_system(errno, "%s", source->path);
		if (!more)
			break;
		*got += (size_t)PD_MAX(more, 0);
	}
	return NULL;
}

struct pd_error *pd_perf_source_spool(struct pd_perf_source *source)
{
	PD_FREE uint8_t *buffer = malloc(COPY_BYTES);
	if (!buffer)
		return pd_no_memory();
	source->copy = tmpfile();
	uint64_t size = 0;
	bool is_written = source->copy;
	for (size_t got = COPY_BYTES; is_written && got == COPY_BYTES; size += got) {
		PD_TRY(pd_perf_source_read(source, size, buffer, COPY_BYTES, &got));
		is_written = fwrite(buffer, 1, got, source->copy) == got;
	}
	if (!is_written || fflush(source->copy))
		return pd_error_system(
			errno,
			"%s: a perf.data file has its build IDs at the end, and this one cannot be copied to a temporary file",
			source->path);
	source->fd = fileno(source->copy);
	source->size = size;
	return NULL;
}

struct pd_error *pd_perf_damage(const char *path, uint64_t offset, const char *what)
{
	return pd_error_create(PD_ERROR_MALFORMED,
			       "%s: offset 0x%" PRIx64
			       ": %s; the recording is damaged, so copy or record it again",
			       path, offset, what);
}
