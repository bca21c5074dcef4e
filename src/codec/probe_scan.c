#include "codec/probe_scan.h"

#include "base/parallel.h"

#define SMALLEST_CHUNK ((size_t)256 << 10)
#define LARGEST_CHUNK ((size_t)8 << 20)

struct measure {
	uint64_t address;
	int64_t low, high;
	uint64_t calls; /* indirect ones in the low half, direct ones in the high */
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

/* Returns how far it read, on failure too. */
static __attribute__((noinline)) size_t scan_record(struct pd_cursor *shared,
						    enum pd_dialect dialect, struct pd_record *ret)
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

/*
 * Records have no markers, so a thread cannot know where the first one of its chunk starts. It
 * lists whatever parses as a record and slides on by a byte after a failure, which soon falls in
 * step with the true records. These are only guesses: one is used if it starts exactly where
 * the previous true record ends, and what no guess covers is scanned again in order.
 */
struct speculation {
	const struct pd_section *section;
	enum pd_dialect dialect;
	size_t chunk_size;
	struct pd_records *guesses; /* for each chunk */
};

static struct pd_error *guess_chunk(void *context, uint32_t worker, size_t chunk)
{
	(void)worker;
	const struct speculation *job = context;
	const size_t start = chunk * job->chunk_size;
	const size_t end = PD_MIN(start + job->chunk_size, job->section->size);
	struct pd_records guesses = { 0 };
	/* Failed attempts may cost as much as the chunk itself, and no more. */
	for (size_t offset = start, wasted = 0; offset < end && wasted < job->chunk_size;) {
		if (!pd_vec_reserve(&guesses, 1))
			break;
		struct pd_cursor cur = pd_cursor_at(job->section, offset);
		cur.end = job->section->data + end;
		const size_t size = scan_record(&cur, job->dialect, &guesses.items[guesses.count]);
		guesses.count += !cur.why;
		offset += cur.why ? 1 : size;
		wasted += cur.why ? size + 1 : 0;
	}
	job->guesses[chunk] = guesses;
	pd_section_evict(job->section, start, end - start);
	return NULL;
}

/* Appends the true records that start before `end`. */
static struct pd_error *confirm_chunk(struct pd_cursor *cur, enum pd_dialect dialect, size_t end,
				      const struct pd_records *guesses, struct pd_records *records)
{
	for (size_t next = 0; pd_cursor_offset(cur) < end; records->count++) {
		const size_t offset = pd_cursor_offset(cur);
		if (records->count >= PD_NONE - 1)
			return pd_section_error(cur->section, offset,
						"more top-level records than the limit of 2^32");
		if (!pd_vec_reserve(records, 1))
			return pd_no_memory();
		struct pd_record *record = &records->items[records->count];
		while (next < guesses->count && guesses->items[next].offset < offset)
			next++;
		if (next < guesses->count && guesses->items[next].offset == offset) {
			*record = guesses->items[next];
			cur->pos += record->size;
		} else {
			scan_record(cur, dialect, record);
			PD_TRY(pd_cursor_error(cur));
		}
	}
	return NULL;
}

struct pd_error *pd_scan_records(const struct pd_section *section, enum pd_dialect dialect,
				 uint32_t jobs, struct pd_records *records)
{
	const size_t share = section->size / ((size_t)PD_MAX(jobs, 1) * 16);
	const size_t chunk_size = PD_MIN(PD_MAX(share, SMALLEST_CHUNK), LARGEST_CHUNK);
	const size_t chunks = (section->size + chunk_size - 1) / chunk_size;
	PD_FREE struct pd_records *guesses = pd_alloc_array(chunks, sizeof(*guesses));
	if (!guesses)
		return pd_no_memory();
	struct speculation job = { section, dialect, chunk_size, guesses };
	struct pd_error *error = NULL;
	if (jobs > 1 && chunks > 1)
		error = pd_parallel_for(jobs, chunks, guess_chunk, &job);

	size_t expected = 0;
	for (size_t i = 0; i < chunks; i++)
		expected += guesses[i].count + 1;
	if (!error && !pd_vec_reserve(records, expected))
		error = pd_no_memory();
	struct pd_cursor cur = pd_cursor_at(section, 0);
	for (size_t i = 0; i < chunks; i++) {
		const size_t end = PD_MIN((i + 1) * chunk_size, section->size);
		if (!error)
			error = confirm_chunk(&cur, dialect, end, &guesses[i], records);
		if (!guesses[i].count)
			pd_section_evict(section, i * chunk_size, end - i * chunk_size);
		pd_vec_free(&guesses[i]);
	}
	return error;
}
