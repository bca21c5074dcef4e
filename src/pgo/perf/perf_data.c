/*
 * perf writes the buffer of one CPU after that of another, so a sample may come before the mmap
 * event that explains its address. The consumer must see each mapping change before any later
 * sample.
 *
 * A file is therefore read twice: first for the changes, which are sorted by time, and then for the
 * samples. A pipe can be read only once, so its samples are queued. perf ends each pass over the
 * buffers, a round, with a marker, and no record after a marker is older than the round before the
 * last. So at each marker the samples of the previous round can go to the consumer.
 */
#include "pgo/perf/read.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "base/sink.h"
#include "base/sort.h"
#include "pgo/perf/perf_records.h"

#define HEAD_BYTES 16
#define RECORDS_BETWEEN_PROGRESS 4096

/* The records that a pass over the data deals with. */
enum pass {
	CHANGES = 1,
	SAMPLES = 2,
	BOTH = CHANGES | SAMPLES
};

/* In a queue, this comes before the body of each sample. */
struct queued {
	uint64_t offset, order;
	uint16_t misc, size;
};

struct reader {
	struct pd_recording *recording;
	struct pd_perf_header header;
	struct pd_perf_scratch *scratch;
	PD_VEC(struct pd_mapping_change) changes; /* that the consumer has not yet seen */
	uint64_t order; /* the number of the current record, within the pass */
	uint64_t change_count, sample_count;
	uint64_t lost_records, lost_samples;

	/* For a pipe. */
	struct pd_sink queues[2]; /* the samples of the last round, and of this one */
	/* The latest time in all records so far, and what it was one and two markers ago. */
	uint64_t newest, newest_of_last_round, newest_emitted;
	uint64_t late_changes; /* that came after the consumer had seen later samples */
};

static void reader_deinit(struct reader *reader)
{
	pd_perf_header_deinit(&reader->header);
	free(reader->scratch);
	pd_vec_free(&reader->changes);
	pd_sink_deinit(&reader->queues[0]);
	pd_sink_deinit(&reader->queues[1]);
}

/* Passes the changes up to the time `until` to the consumer, oldest first. */
static struct pd_error *emit_changes(struct reader *reader, uint64_t until)
{
	const struct pd_recording_consumer *consumer = &reader->recording->consumer;
	if (!pd_vec_sort_by_key(&reader->changes))
		return pd_no_memory();
	const size_t count = pd_vec_count_up_to(&reader->changes, until);
	for (size_t i = 0; i < count; i++)
		PD_TRY(consumer->change(consumer->context, &reader->changes.items[i]));
	reader->changes.count -= count;
	if (count)
		memmove(reader->changes.items, reader->changes.items + count,
			reader->changes.count * sizeof(struct pd_mapping_change));
	return NULL;
}

static struct pd_error *emit_sample(struct reader *reader, const char *path,
				    const struct pd_perf_record *record, uint64_t order)
{
	struct pd_recording *recording = reader->recording;
	struct pd_raw_sample sample;
	PD_TRY(pd_decode_sample(&reader->header, path, record, order, reader->scratch, &sample));
	recording->malformed += !sample.repeat;
	return sample.repeat ? recording->consumer.sample(recording->consumer.context, &sample)
			     : NULL;
}

/* Emits the previous round, as perf's ordered_events__flush does with OE_FLUSH__ROUND. */
static struct pd_error *finish_round(struct reader *reader)
{
	reader->newest_emitted = reader->newest_of_last_round;
	reader->newest_of_last_round = reader->newest;
	PD_TRY(emit_changes(reader, reader->newest_emitted));
	struct queued queued;
	for (size_t at = 0; at < reader->queues[0].size; at += sizeof(queued) + queued.size) {
		memcpy(&queued, reader->queues[0].data + at, sizeof(queued));
		const struct pd_perf_record record = {
			PERF_RECORD_SAMPLE,
			queued.misc,
			{ reader->queues[0].data + at + sizeof(queued), queued.size },
			queued.offset,
		};
		PD_TRY(emit_sample(reader, reader->recording->path, &record, queued.order));
	}
	const struct pd_sink emptied = reader->queues[0];
	reader->queues[0] = reader->queues[1];
	reader->queues[1] = emptied;
	reader->queues[1].size = 0;
	return NULL;
}

static struct pd_error *queue_sample(struct reader *reader, const struct pd_perf_record *record)
{
	struct pd_raw_sample sample;
	PD_TRY(pd_decode_sample(&reader->header, reader->recording->path, record, reader->order,
				reader->scratch, &sample));
	reader->newest = PD_MAX(reader->newest, sample.time);
	const struct queued queued = { record->offset, reader->order, record->misc,
				       (uint16_t)record->body.size };
	pd_put_data(&reader->queues[1], &queued, sizeof(queued));
	pd_put_bytes(&reader->queues[1], record->body);
	if (reader->queues[1].error)
		return pd_no_memory();
	return reader->queues[1].size > PD_MAX_ROUND_BYTES ? finish_round(reader) : NULL;
}

static struct pd_error *queue_change(struct reader *reader, const char *path,
				     const struct pd_perf_record *record)
{
	struct pd_mapping_change change;
	bool is_change;
	PD_TRY(pd_decode_change(&reader->header, path, record, reader->order, &change, &is_change));
	if (!is_change)
		return NULL;
	if (++reader->change_count > PD_MAX_PROCESS_EVENTS)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: it has over %u mmap, fork and exec events; record fewer processes, or in parts",
			path, PD_MAX_PROCESS_EVENTS);
	reader->late_changes += change.time && change.time < reader->newest_emitted;
	reader->newest = PD_MAX(reader->newest, change.time);
	return pd_vec_push(&reader->changes, change) ? NULL : pd_no_memory();
}

/* Counts what the kernel had to drop because perf's buffers were full. */
static void note_loss(struct reader *reader, const struct pd_perf_record *record)
{
	const struct pd_section body = pd_perf_section(record->body, reader->header.big_endian);
	const bool has_id = record->type == PERF_RECORD_LOST;
	struct pd_cursor cur = pd_cursor_at(&body, has_id ? sizeof(uint64_t) : 0);
	pd_saturating_add(has_id ? &reader->lost_records : &reader->lost_samples,
			  pd_cursor_u64(&cur));
}

static struct pd_error *take_record(struct reader *reader, const char *path, enum pass pass,
				    const struct pd_perf_record *record)
{
	reader->order++;
	if (record->type == PERF_RECORD_SAMPLE) {
		reader->sample_count++;
		return pass == CHANGES ? NULL
		       : pass == BOTH  ? queue_sample(reader, record)
				       : emit_sample(reader, path, record, reader->order);
	}
	if (pass == SAMPLES)
		return NULL;
	if (record->type == PD_RECORD_FINISHED_ROUND)
		return pass == BOTH ? finish_round(reader) : NULL;
	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
		note_loss(reader, record);
	reader->recording->has_hardware_trace |= record->type == PD_RECORD_AUXTRACE;
	return record->type >= PD_RECORD_ATTR ? pd_perf_header_take(&reader->header, path, record)
					      : queue_change(reader, path, record);
}

static void warn_of_cut(const struct reader *reader, const struct pd_perf_stream *stream,
			uint64_t start)
{
	char share[48] = "";
	if (stream->end != UINT64_MAX)
		snprintf(share, sizeof(share), ", %.1f%% of its data",
			 100.0 * (double)(stream->offset - start) / (double)(stream->end - start));
	pd_warn(reader->recording->reporter,
		"%s: the recording is cut short at offset 0x%" PRIx64 "; using the %" PRIu64
		" sample%s before that%s",
		stream->source->path, stream->offset, reader->sample_count,
		pd_plural(reader->sample_count), share);
}

static struct pd_error *read_records(struct reader *reader, const struct pd_perf_source *source,
				     enum pass pass, uint64_t start, uint64_t end)
{
	PD_SCOPED(pd_perf_stream) stream = { .source = source,
					     .big_endian = reader->header.big_endian,
					     .offset = start,
					     .end = end };
	reader->sample_count = 0;
	for (struct pd_perf_record record;;) {
		PD_TRY(pd_perf_stream_next(&stream, &record));
		if (!record.type)
			break;
		PD_TRY(take_record(reader, source->path, pass, &record));
		if (pass != CHANGES && reader->order % RECORDS_BETWEEN_PROGRESS == 0)
			pd_progress(reader->recording->reporter, "reading samples", stream.offset,
				    source->size);
	}
	if (pass != CHANGES && (stream.is_cut || (start && reader->header.is_unfinished)))
		warn_of_cut(reader, &stream, start);
	return NULL;
}

/*
 * perf record --threads writes "data.0" and so on beside "data". They have records but no header.
 */
static struct pd_error *read_thread_files(struct reader *reader, const char *data, enum pass pass)
{
	for (uint32_t number = 0;; number++) {
		PD_SCOPED(pd_sink) path = { 0 };
		pd_put_format(&path, "%s.%" PRIu32 "%c", data, number, 0);
		if (path.error)
			return pd_no_memory();
		if (number && access((const char *)path.data, F_OK))
			return NULL;
		PD_SCOPED(pd_lines) input = { 0 };
		PD_TRY(pd_lines_open((const char *)path.data, &input));
		const struct pd_perf_source source = pd_perf_source_of(&input);
		if (source.size)
			PD_TRY(read_records(reader, &source, pass, 0, UINT64_MAX));
	}
}

static struct pd_error *read_pass(struct reader *reader, const struct pd_perf_source *source,
				  enum pass pass)
{
	reader->order = 0;
	PD_TRY(read_records(reader, source, pass, reader->header.data_start,
			    reader->header.data_end));
	if (reader->header.is_folder)
		PD_TRY(read_thread_files(reader, source->path, pass));
	if (pass == BOTH) {
		PD_TRY(finish_round(reader));
		PD_TRY(finish_round(reader));
	}
	return emit_changes(reader, UINT64_MAX);
}

static void warn_of_gaps(const struct reader *reader)
{
	const struct pd_recording *recording = reader->recording;
	if (reader->header.lacks_features)
		pd_warn(recording->reporter,
			"%s: %s, so its list of build IDs or of event names is lost; check that this very build ran",
			recording->path,
			reader->header.is_unfinished ? "perf did not finish it"
						     : "its end is cut off");
	/* perf 6 reports the same loss in both ways. */
	const uint64_t lost = PD_MAX(reader->lost_records, reader->lost_samples);
	if (lost)
		pd_warn(recording->reporter,
			"%s: perf lost %" PRIu64
			" record%s while recording; lower its -F, or raise its -m",
			recording->path, lost, pd_plural(lost));
	if (reader->late_changes)
		pd_warn(recording->reporter,
			"%s: %" PRIu64
			" mmap, fork or exec event%s came too late for earlier samples; save the recording, and give the file",
			recording->path, reader->late_changes, pd_plural(reader->late_changes));
}

struct pd_error *pd_read_perf_data(struct pd_recording *recording, struct pd_lines *input)
{
	struct pd_bytes head;
	PD_TRY(pd_lines_peek(input, HEAD_BYTES, &head));
	PD_SCOPED(pd_perf_source) source = pd_perf_source_of(input);
	PD_SCOPED(reader) reader = { .recording = recording,
				     .header.recording = recording,
				     .scratch = malloc(sizeof(struct pd_perf_scratch)) };
	if (!reader.scratch)
		return pd_no_memory();
	PD_TRY(pd_perf_header_read(&reader.header, &source));
	if (reader.header.is_folder && !input->owns_fd)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: it is one file of those that perf record --threads wrote; name their directory",
			input->path);
	if (source.size)
		PD_TRY(read_pass(&reader, &source, CHANGES));
	PD_TRY(read_pass(&reader, &source, source.size ? SAMPLES : BOTH));
	warn_of_gaps(&reader);
	return NULL;
}
