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

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/sort.h"
#include "pgo/perf/perf_samples.h"

#define HEAD_BYTES 16
#define RECORDS_BETWEEN_PROGRESS 4096

/* The records that a pass over the data deals with. */
enum pass {
	CHANGES = 1,
	SAMPLES = 2,
	BOTH = CHANGES | SAMPLES
};

struct reader {
	struct pd_recording *recording;
	struct pd_perf_header header;
	struct pd_sample_emitter emitter;
	PD_VEC(struct pd_mapping_change) changes; /* that the consumer has not yet seen */
	PD_VEC(uint64_t) thread_files;		  /* the numbers of data.0, data.1 and so on */
	uint64_t order; /* the number of the current record, within the pass */
	uint64_t change_count, sample_count;
	uint64_t lost_records, lost_samples;

	/* For a pipe. */
	struct pd_sink queues[2]; /* the samples of the last round, and of this one */
	/* The latest time in all records so far, and what it was at the last marker. */
	uint64_t newest, newest_of_last_round;
};

static void reader_deinit(struct reader *reader)
{
	pd_perf_header_deinit(&reader->header);
	pd_sample_emitter_deinit(&reader->emitter);
	pd_vec_free(&reader->thread_files);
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

/* Emits the previous round, as perf's ordered_events__flush does with OE_FLUSH__ROUND. */
static struct pd_error *finish_round(struct reader *reader)
{
	PD_TRY(emit_changes(reader, reader->newest_of_last_round));
	reader->newest_of_last_round = reader->newest;
	for (size_t at = 0; at < reader->queues[0].size;) {
		uint64_t order;
		const struct pd_perf_record record =
			pd_stored_record(&reader->queues[0], &at, &order);
		PD_TRY(pd_emit_samples(&reader->emitter, reader->recording->path, &record, order));
	}
	const struct pd_sink emptied = reader->queues[0];
	reader->queues[0] = reader->queues[1];
	reader->queues[1] = emptied;
	reader->queues[1].size = 0;
	return NULL;
}

static struct pd_error *queue_sample(struct reader *reader, const struct pd_perf_record *record)
{
	if (record->type == PERF_RECORD_SAMPLE) {
		struct pd_perf_sample sample;
		PD_TRY(pd_decode_sample(&reader->header, reader->recording->path, record,
					reader->order, (struct pd_bytes){ 0 },
					reader->emitter.scratch, &sample));
		reader->newest = PD_MAX(reader->newest, sample.raw.time);
	}
	pd_store_record(&reader->queues[1], record, reader->order);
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
	if (change.time && change.time < pd_latest_sample_time(&reader->emitter, change.pid))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: offset 0x%" PRIx64
			": an mmap, fork or exec event comes long after samples that it explains, and a pipe cannot be read again; save the recording, and give the file",
			path, record->offset);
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
	if (record->type == PERF_RECORD_SAMPLE || record->type == PD_RECORD_CALLCHAIN_DEFERRED) {
		reader->sample_count += record->type == PERF_RECORD_SAMPLE;
		return pass == CHANGES ? NULL
		       : pass == BOTH
			       ? queue_sample(reader, record)
			       : pd_emit_samples(&reader->emitter, path, record, reader->order);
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

/*
 * A file that is shorter than its header says has lost samples since perf wrote it. Where perf was
 * stopped as it wrote, nothing is lost: the recording only ends early.
 */
static struct pd_error *report_cut(const struct reader *reader, const struct pd_perf_stream *stream,
				   uint64_t start)
{
	const bool was_finished = !reader->header.is_unfinished &&
				  (stream->end != UINT64_MAX || reader->header.is_folder);
	char share[48] = "";
	if (stream->end != UINT64_MAX)
		snprintf(share, sizeof(share), ", %.1f%% of its data",
			 100.0 * (double)(stream->offset - start) / (double)(stream->end - start));
	if (was_finished && !reader->recording->allows_partial)
		return pd_error_create(PD_ERROR_MALFORMED,
				       "%s: the recording is cut short at offset 0x%" PRIx64
				       "%s; " PD_USE_WHAT_IS_LEFT,
				       stream->source->path, stream->offset, share);
	pd_warn(reader->recording->remarks,
		"%s: the recording is cut short at offset 0x%" PRIx64 "; using the %" PRIu64
		" sample%s before that%s",
		stream->source->path, stream->offset, reader->sample_count,
		pd_plural(reader->sample_count), share);
	return NULL;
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
		if (pass == CHANGES)
			reader->order += pd_perf_stream_skip_samples(&stream);
		PD_TRY(pd_perf_stream_next(&stream, &record));
		if (!record.type)
			break;
		PD_TRY(take_record(reader, source->path, pass, &record));
		if (pass != CHANGES && reader->order % RECORDS_BETWEEN_PROGRESS == 0)
			pd_progress(reader->recording->reporter, "reading samples", stream.offset,
				    source->size);
	}
	const bool is_cut = stream.is_cut || (start && reader->header.is_unfinished);
	return pass != CHANGES && is_cut ? report_cut(reader, &stream, start) : NULL;
}

static void close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

/* Lists the N of each file "data.N" beside the file `data`, in order. */
static struct pd_error *list_thread_files(struct reader *reader, const char *data)
{
	struct pd_bytes before, name;
	if (!pd_bytes_cut_last(pd_bytes_of(data), '/', &before, &name))
		name = before;
	PD_FREE char *path = strndup(data, strlen(data) - name.size);
	if (!path)
		return pd_no_memory();
	__attribute__((cleanup(close_folder))) DIR *folder = opendir(*path ? path : ".");
	if (!folder)
		return pd_error_system(errno, "%s: cannot list the files beside it", data);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		struct pd_bytes stem, digits;
		uint64_t number;
		if (pd_bytes_cut_last(pd_bytes_of(entry->d_name), '.', &stem, &digits) &&
		    pd_bytes_equal(stem, name) && pd_parse_decimal(digits, &number) &&
		    !pd_vec_push(&reader->thread_files, number))
			return pd_no_memory();
	}
	if (!reader->thread_files.count)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: perf record --threads wrote the samples beside it, in data.0 and so on, and those are missing; give the whole directory",
			data);
	if (!pd_vec_sort_by_key(&reader->thread_files))
		return pd_no_memory();
	const uint64_t last = *pd_vec_last(&reader->thread_files);
	if (last >= reader->thread_files.count)
		pd_warn(reader->recording->remarks,
			"%s: only %zu of the files up to %s.%" PRIu64
			" are there, so the samples of some CPUs may be missing",
			reader->recording->path, reader->thread_files.count, data, last);
	return NULL;
}

/* The files of perf record --threads have records but no header. */
static struct pd_error *read_thread_file(struct reader *reader, const char *data, uint64_t number,
					 enum pass pass)
{
	PD_SCOPED(pd_sink) path = { 0 };
	pd_put_format(&path, "%s.%" PRIu64 "%c", data, number, 0);
	if (path.error)
		return pd_no_memory();
	PD_SCOPED(pd_lines) input = { 0 };
	PD_TRY(pd_lines_open((const char *)path.data, &input));
	const struct pd_perf_source source = pd_perf_source_of(&input);
	return source.size ? read_records(reader, &source, pass, 0, UINT64_MAX) : NULL;
}

static struct pd_error *read_pass(struct reader *reader, const struct pd_perf_source *source,
				  enum pass pass)
{
	reader->order = 0;
	PD_TRY(read_records(reader, source, pass, reader->header.data_start,
			    reader->header.data_end));
	pd_vec_each(number, &reader->thread_files)
		PD_TRY(read_thread_file(reader, source->path, *number, pass));
	if (pass == BOTH) {
		PD_TRY(finish_round(reader));
		PD_TRY(finish_round(reader));
	}
	return emit_changes(reader, UINT64_MAX);
}

static struct pd_error *report_gaps(const struct reader *reader)
{
	const struct pd_recording *recording = reader->recording;
	if (reader->header.is_cut && !recording->allows_partial)
		return pd_error_create(
			PD_ERROR_MALFORMED,
			"%s: its end is cut off, with its build IDs or the names of its events; " PD_USE_WHAT_IS_LEFT,
			recording->path);
	/* perf 6 reports the same loss in both ways. */
	const uint64_t lost = PD_MAX(reader->lost_records, reader->lost_samples);
	if (lost)
		pd_warn(recording->remarks,
			"%s: perf lost %" PRIu64
			" record%s while recording; lower its -F, or raise its -m",
			recording->path, lost, pd_plural(lost));
	return NULL;
}

struct pd_error *pd_read_perf_data(struct pd_recording *recording, struct pd_lines *input)
{
	struct pd_bytes head;
	PD_TRY(pd_lines_peek(input, HEAD_BYTES, &head));
	PD_SCOPED(pd_perf_source) source = pd_perf_source_of(input);
	PD_SCOPED(reader) reader = { .recording = recording, .header.recording = recording };
	PD_TRY(pd_sample_emitter_init(&reader.header, &reader.emitter));
	PD_TRY(pd_perf_header_read(&reader.header, &source));
	if (reader.header.is_folder && !input->owns_fd)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: it is one file of those that perf record --threads wrote; name their directory",
			input->path);
	if (reader.header.is_folder)
		PD_TRY(list_thread_files(&reader, source.path));
	reader.emitter.keeps_times = !source.size;
	if (source.size)
		PD_TRY(read_pass(&reader, &source, CHANGES));
	PD_TRY(read_pass(&reader, &source, source.size ? SAMPLES : BOTH));
	PD_TRY(pd_emit_waiting_samples(&reader.emitter));
	return report_gaps(&reader);
}
