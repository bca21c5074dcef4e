#include "pgo/perf/perf_stream.h"

#include <linux/perf_event.h>
#include <zstd_errors.h>

/* A record has at most 64 KiB. */
#define WINDOW_BYTES ((size_t)256 << 10)
/*
 * The kernel numbers its record types from 1, and perf its own from 64. An unknown type may be a
 * newer one and is skipped, but one this high can only be damage.
 */
#define FIRST_IMPOSSIBLE_TYPE 256

void pd_perf_stream_deinit(struct pd_perf_stream *stream)
{
	free(stream->file.data);
	free(stream->unpacked.data);
	ZSTD_freeDStream(stream->zstd);
}

static size_t unread(const struct pd_perf_window *window)
{
	return window->end - window->start;
}

static bool make_room(struct pd_perf_window *window)
{
	if (!window->data && !(window->data = malloc(WINDOW_BYTES)))
		return false;
	memmove(window->data, window->data + window->start, unread(window));
	window->end -= window->start;
	window->start = 0;
	return true;
}

/* The header of the window's next record, which must be there. */
PD_INLINE struct perf_event_header next_header(const struct pd_perf_window *window, bool big_endian)
{
	struct perf_event_header header;
	memcpy(&header, window->data + window->start, sizeof(header));
	if (pd_unlikely(big_endian))
		return (struct perf_event_header){ be32toh(header.type), be16toh(header.misc),
						   be16toh(header.size) };
	return (struct perf_event_header){ le32toh(header.type), le16toh(header.misc),
					   le16toh(header.size) };
}

/* Takes a record off the window if a whole one is there; otherwise ret->type is 0. */
PD_INLINE struct pd_error *take(const struct pd_perf_stream *stream, struct pd_perf_window *window,
				uint64_t offset, struct pd_perf_record *ret)
{
	ret->type = 0;
	if (unread(window) < PD_RECORD_HEADER_BYTES)
		return NULL;
	const struct perf_event_header header = next_header(window, stream->big_endian);
	if (!header.type || header.type >= FIRST_IMPOSSIBLE_TYPE ||
	    header.size < PD_RECORD_HEADER_BYTES)
		return pd_perf_damage(stream->source->path, offset,
				      "a record has an impossible type or size");
	if (header.size > unread(window))
		return NULL;
	const struct pd_bytes body = { window->data + window->start + PD_RECORD_HEADER_BYTES,
				       header.size - (size_t)PD_RECORD_HEADER_BYTES };
	*ret = (struct pd_perf_record){ header.type, header.misc, body, offset };
	window->start += header.size;
	return NULL;
}

uint64_t pd_perf_stream_skip_samples(struct pd_perf_stream *stream)
{
	const bool is_packed = stream->zstd || stream->is_unpacking;
	struct pd_perf_window *window = is_packed ? &stream->unpacked : &stream->file;
	const size_t start = window->start;
	uint64_t count = 0;
	for (; unread(window) >= PD_RECORD_HEADER_BYTES; count++) {
		const struct perf_event_header header = next_header(window, stream->big_endian);
		if (header.type != PERF_RECORD_SAMPLE || header.size < PD_RECORD_HEADER_BYTES ||
		    header.size > unread(window))
			break;
		window->start += header.size;
	}
	if (!is_packed)
		stream->offset += window->start - start;
	return count;
}

static struct pd_error *refill(struct pd_perf_stream *stream, size_t *got)
{
	struct pd_perf_window *window = &stream->file;
	if (!make_room(window))
		return pd_no_memory();
	const uint64_t offset = stream->offset + window->end;
	const size_t size = PD_MIN(WINDOW_BYTES - window->end, stream->end - offset);
	PD_TRY(pd_perf_source_read(stream->source, offset, window->data + window->end, size, got));
	window->end += *got;
	return NULL;
}

/* Trace data follows its record, outside of the record's size. */
static struct pd_error *skip(struct pd_perf_stream *stream, uint64_t size)
{
	for (size_t got = 1; size && got;) {
		const size_t step = PD_MIN(size, unread(&stream->file));
		stream->file.start += step;
		stream->offset += step;
		size -= step;
		if (size)
			PD_TRY(refill(stream, &got));
	}
	stream->is_cut |= size != 0;
	return NULL;
}

/* All compressed records of a file are one zstd stream, and records run across them. */
static struct pd_error *unpack(struct pd_perf_stream *stream)
{
	struct pd_perf_window *window = &stream->unpacked;
	if (!make_room(window) || (!stream->zstd && !(stream->zstd = ZSTD_createDStream())))
		return pd_no_memory();
	ZSTD_outBuffer out = { window->data, WINDOW_BYTES, window->end };
	const size_t status = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
	if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
		return pd_no_memory();
	if (ZSTD_isError(status))
		return pd_perf_damage(stream->source->path, stream->packed_offset,
				      "a compressed record cannot be unpacked");
	window->end = out.pos;
	stream->is_unpacking = stream->packed.pos < stream->packed.size || out.pos == out.size;
	return NULL;
}

/* Skips the trace data that follows a record, or starts to unpack a compressed record. */
static struct pd_error *open_payload(struct pd_perf_stream *stream, struct pd_perf_record *record)
{
	const struct pd_section body = pd_perf_section(record->body, stream->big_endian);
	struct pd_cursor cur = pd_cursor_at(&body, 0);
	const uint64_t size = record->type == PD_RECORD_COMPRESSED     ? body.size
			      : record->type == PD_RECORD_TRACING_DATA ? pd_cursor_u32(&cur)
								       : pd_cursor_u64(&cur);
	const bool is_packed = record->type >= PD_RECORD_COMPRESSED;
	if (cur.why || (is_packed && size > pd_cursor_left(&cur)))
		return pd_perf_damage(stream->source->path, record->offset,
				      "a record is shorter than its contents");
	record->body = (struct pd_bytes){ 0 };
	if (!is_packed)
		return skip(stream, size);
	stream->packed = (ZSTD_inBuffer){ cur.pos, size, 0 };
	stream->packed_offset = record->offset;
	stream->is_unpacking = true;
	return NULL;
}

struct pd_error *pd_perf_stream_next(struct pd_perf_stream *stream, struct pd_perf_record *ret)
{
	for (size_t got = 1; got;) {
		PD_TRY(take(stream, &stream->unpacked, stream->packed_offset, ret));
		if (ret->type)
			return NULL;
		if (stream->is_unpacking) {
			PD_TRY(unpack(stream));
			continue;
		}
		PD_TRY(take(stream, &stream->file, stream->offset, ret));
		if (!ret->type) {
			PD_TRY(refill(stream, &got));
			continue;
		}
		stream->offset += PD_RECORD_HEADER_BYTES + ret->body.size;
		const bool has_payload =
			ret->type == PD_RECORD_TRACING_DATA || ret->type == PD_RECORD_AUXTRACE ||
			ret->type == PD_RECORD_COMPRESSED || ret->type == PD_RECORD_COMPRESSED2;
		return has_payload ? open_payload(stream, ret) : NULL;
	}
	if (unread(&stream->file) && stream->offset + unread(&stream->file) == stream->end)
		return pd_perf_damage(stream->source->path, stream->offset,
				      "a record runs past the end of the data");
	stream->is_cut |= unread(&stream->file) || unread(&stream->unpacked) ||
			  (stream->end != UINT64_MAX && stream->offset < stream->end);
	return NULL;
}
