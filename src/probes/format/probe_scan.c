/*
 * Cuts the section into top-level records, on several threads.
 *
 * Records have no marker and no length, so where one starts is known only by parsing the one before
 * it. To parse in parallel all the same, the section is cut into chunks of equal size, and a thread
 * guesses the records of each: it lists whatever parses, and moves on by one byte after a failure.
 * It soon falls in step with the true records.
 *
 * The guesses are then confirmed in order. One is taken only if it starts exactly where the
 * previous true record ends, and whatever no guess covers is parsed again. So the result never
 * depends on a guess. With records at 0, 90, 130 and 170, and chunks of 100 bytes:
 *
 *   chunk 0 guesses   0               the record at 90 does not end in the chunk
 *   chunk 1 guesses   104, 130, 170   104 parses only by chance
 *   confirmed         0, 90 (parsed again), 130, 170
 */
#include "probes/format/probe_scan.h"

#include <assert.h>
#include <errno.h>

#include "base/parallel.h"

#define SMALLEST_CHUNK ((size_t)256 << 10)
#define LARGEST_CHUNK ((size_t)8 << 20)
#define TYPICAL_RECORD_BYTES 256

/* The state of the visitor that measures one record. */
struct measure {
	uint64_t address;
	int64_t low, high;
	uint64_t calls; /* two counts, so that no branch is needed: direct << 32 | indirect */
	uint32_t probes, nodes, depth;
	struct pd_record *record;
};

PD_INLINE void measure_node(void *context, const struct pd_raw_node *node)
{
	struct measure *measure = context;
	if (!node->depth)
		measure->record->guid = measure->record->key = node->guid;
	measure->nodes++;
	measure->depth = PD_MAX(measure->depth, node->depth);
}

PD_INLINE void measure_sentinel(void *context, uint64_t guid)
{
	struct measure *measure = context;
	measure->record->key = guid;
	measure->record->anchor = PD_ANCHOR_SENTINEL;
}

PD_INLINE void measure_probe(void *context, const struct pd_raw_probe *probe)
{
	static const uint64_t call_counts[PD_FLAG_TYPE + 1] = {
		[PD_INDIRECT_CALL] = 1,
		[PD_DIRECT_CALL] = (uint64_t)1 << 32,
	};
	struct measure *measure = context;
	if (pd_unlikely(!(probe->flags & PD_FLAG_DELTA))) {
		measure->record->has_absolute = true;
		if (!measure->probes)
			measure->record->anchor = PD_ANCHOR_ABSOLUTE;
	}
	measure->address = pd_advance(measure->address, probe);
	measure->low = PD_MIN(measure->low, (int64_t)measure->address);
	measure->high = PD_MAX(measure->high, (int64_t)measure->address);
	measure->calls += call_counts[probe->flags & PD_FLAG_TYPE];
	measure->probes++;
}

__attribute__((noinline)) size_t pd_scan_record(struct pd_cursor *shared, enum pd_dialect dialect,
						struct pd_record *ret)
{
	static const struct pd_probe_visitor visitor = { measure_node, measure_sentinel,
							 measure_probe };
	struct pd_cursor cur = { shared->pos, shared->end, shared->section, NULL, NULL };
	*ret = (struct pd_record){ .offset = pd_cursor_offset(&cur) };
	struct measure measure = { .low = INT64_MAX, .high = INT64_MIN, .record = ret };
	pd_walk_record(&cur, dialect, visitor, &measure);
	const size_t size = (size_t)((cur.why ? cur.why_pos : cur.pos) - shared->pos);
	if (size > UINT32_MAX)
		pd_cursor_fail_at(&cur, shared->pos,
				  "the record is larger than the limit of 4 GiB");

	ret->low = measure.probes ? measure.low : 0;
	ret->high = measure.probes ? measure.high : 0;
	ret->last = measure.address;
	ret->size = (uint32_t)size;
	ret->probes = measure.probes;
	ret->nodes = measure.nodes;
	ret->indirect_calls = (uint32_t)measure.calls;
	ret->direct_calls = (uint32_t)(measure.calls >> 32);
	ret->depth = (uint16_t)measure.depth;
	*shared = cur;
	return size;
}

struct scan {
	const struct pd_section *section;
	enum pd_dialect dialect;
	size_t chunk_size;

	/*
	 * Only the thread that is confirming writes these. They have their own cache line, so that
	 * it does not slow the threads that read the members above.
	 */
	_Alignas(128) struct pd_cursor cur; /* after the last true record */
	struct pd_records *records;
	struct pd_error *error;
};

/* Writes a pd_record to `guesses` for everything in the chunk that parses as one. */
static struct pd_error *guess_chunk(void *context, uint32_t worker, size_t chunk,
				    struct pd_sink *guesses)
{
	(void)worker;
	const struct scan *scan = context;
	const size_t start = chunk * scan->chunk_size;
	const size_t end = PD_MIN(start + scan->chunk_size, scan->section->size);
	/* It gives up once failed attempts have read a chunk's worth, which keeps it linear. */
	for (size_t offset = start, wasted = 0; offset < end && wasted < scan->chunk_size;) {
		struct pd_cursor cur = pd_cursor_at(scan->section, offset);
		cur.end = scan->section->data + end;
		struct pd_record guess;
		const size_t size = pd_scan_record(&cur, scan->dialect, &guess);
		if (!cur.why)
			pd_put_data(guesses, &guess, sizeof(guess));
		offset += cur.why ? 1 : size;
		wasted += cur.why ? size + 1 : 0;
	}
	/*
	 * Give back the pages of earlier chunks too, because confirming has read parts of them
	 * again.
	 */
	const size_t behind = PD_MIN(start, 2 * scan->chunk_size);
	pd_section_evict(scan->section, start - behind, behind + end - start);
	return NULL;
}

/* Appends the record at the cursor: `guess` or, if that is NULL, the result of parsing it. */
static struct pd_error *add_record(struct scan *scan, const struct pd_record *guess)
{
	struct pd_records *records = scan->records;
	if (records->count >= PD_NONE - 1)
		return pd_section_error(scan->section, pd_cursor_offset(&scan->cur),
					"more top-level records than the limit of 2^32");
	if (!pd_vec_reserve(records, 1))
		return pd_no_memory();
	if (guess) {
		assert(guess->offset == pd_cursor_offset(&scan->cur));
		records->items[records->count] = *guess;
		scan->cur.pos += guess->size;
	} else {
		pd_scan_record(&scan->cur, scan->dialect, &records->items[records->count]);
	}
	records->count += !scan->cur.why;
	return pd_cursor_error(&scan->cur);
}

static struct pd_error *scan_up_to(struct scan *scan, size_t offset)
{
	while (pd_cursor_offset(&scan->cur) < offset)
		PD_TRY(add_record(scan, NULL));
	return NULL;
}

/* Takes the guesses that are true. They arrive in order, while later chunks are still guessed. */
static int confirm(void *context, struct pd_bytes guesses)
{
	struct scan *scan = context;
	for (struct pd_record guess; guesses.size && !scan->error;) {
		memcpy(&guess, guesses.data, sizeof(guess));
		guesses = pd_bytes_skip(guesses, sizeof(guess));
		scan->error = scan_up_to(scan, guess.offset);
		if (!scan->error && pd_cursor_offset(&scan->cur) == guess.offset)
			scan->error = add_record(scan, &guess);
	}
	return scan->error ? ECANCELED : 0;
}

struct pd_error *pd_scan_records_in_chunks(const struct pd_section *section,
					   enum pd_dialect dialect, uint32_t jobs,
					   size_t chunk_size, struct pd_records *records)
{
	assert(chunk_size);
	struct scan scan = {
		.section = section,
		.dialect = dialect,
		.chunk_size = chunk_size,
		.cur = pd_cursor_at(section, 0),
		.records = records,
	};
	const size_t chunks = (section->size + scan.chunk_size - 1) / scan.chunk_size;
	if (!pd_vec_reserve(records, section->size / TYPICAL_RECORD_BYTES))
		return pd_no_memory();
	/* A failure of the guessing only leaves more to scan below. */
	PD_SCOPED(pd_sink) confirmer = { .drain = confirm, .context = &scan };
	if (jobs > 1 && chunks > 1)
		pd_error_destroy(pd_parallel_write(jobs, chunks, guess_chunk, &scan, &confirmer));
	PD_TRY(scan.error);
	while (pd_cursor_left(&scan.cur)) {
		const size_t start = pd_cursor_offset(&scan.cur);
		PD_TRY(scan_up_to(&scan, PD_MIN(start + LARGEST_CHUNK, section->size)));
		pd_section_evict(section, start, pd_cursor_offset(&scan.cur) - start);
	}
	return NULL;
}

struct pd_error *pd_scan_records(const struct pd_section *section, enum pd_dialect dialect,
				 uint32_t jobs, struct pd_records *records)
{
	const size_t share = section->size / ((size_t)PD_MAX(jobs, 1) * 16);
	const size_t chunk_size = PD_MIN(PD_MAX(share, SMALLEST_CHUNK), LARGEST_CHUNK);
	return pd_scan_records_in_chunks(section, dialect, jobs, chunk_size, records);
}
