/*
 * Relocation gives each of up to tens of millions of probes its new address. Addresses are stored
 * as differences of variable length, so nothing can be patched in place: each record is decoded and
 * encoded again in one pass, without storing its probes. With the rule "1000-1100 2000":
 *
 *   read      f+0, +4, +9       where f is at 1000
 *   written   2000, +4, +9
 *
 * Every record is written with an absolute first address, so runs of records (chunks) are encoded
 * by separate threads and simply joined.
 *
 * Neighbouring probes nearly always move by the same distance. So after looking an address up (the
 * slow path), the range around it that moves alike is remembered, and a probe in that range costs
 * one comparison (the fast path).
 */
#include "edit/relocate.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>

#include "base/parallel.h"
#include "edit/past_end.h"
#include "probes/format/probe_encode.h"
#include "probes/records/probe_set.h"

#define MIN_CHUNK_BYTES ((size_t)128 << 10)
#define MAX_CHUNK_BYTES ((size_t)8 << 20)

/* The records from `first` up to, but not including, `end`, and what encoding them gave. */
struct chunk {
	size_t first, end, input_size;
	struct pd_sink sink;
	struct pd_relocation_counts counts;
	/* With PD_UNMAPPED_ERROR: how many probes have no rule, and the address of the first. */
	uint64_t unmapped, first_unmapped;
	/*
	 * The first new address that is in no code, and the first that does not fit a 32-bit file.
	 */
	uint64_t first_outside_code, too_wide;
	/* A probe had to be written relative to the one before it, which is in another chunk. */
	bool is_stranded;
};

struct job {
	const struct pd_relocation *relocation;
	const struct pd_reporter *reporter;
	PD_VEC(struct chunk) chunks;
	atomic_bool *rule_is_used;
};

/* The `length` old addresses from `first` on, which all move by `shift` and need no checks. */
struct fast_range {
	uint64_t first, length, shift;
};

/*
 * What the fast path uses. It is kept apart from the slow path's state, whose address is passed to
 * other functions, so that the compiler can hold it in registers.
 */
struct pass {
	const struct job *job;
	const struct pd_section *section;
	struct chunk *chunk;
	struct pd_encoder encoder;
	uint64_t address;
	struct pd_past_end past_end;
	bool is_placed;
	uint8_t flag_mask;
	struct fast_range fast_range;
	uint64_t kept, moved; /* probes that took the fast path */
};

/* What the slow path remembers between probes. */
struct search {
	const struct pd_map_span *block_span, *call_span;
	const struct pd_elf_section *code;
};

/* The slow path's answer for one probe. */
struct destinations {
	uint32_t count;
	uint64_t targets[PD_MAX_COPIES];
	struct fast_range fast_range;
};

/* Lists the new addresses of `address`, and returns how many. `span` is NULL if there is no map. */
static uint32_t list_targets(const struct pd_relocation *relocation,
			     const struct pd_address_map *map, const struct pd_map_span *span,
			     uint64_t address, uint64_t *ret)
{
	const struct pd_rule *rule = pd_span_rule(map, span);
	if (!rule) {
		ret[0] = address;
		return !span || relocation->unmapped != PD_UNMAPPED_DELETE;
	}
	for (uint32_t i = 0; i < rule->count; i++)
		ret[i] = pd_rule_target(map, rule, i, address);
	/* In a 32-bit file, 0xffffffff is the address that marks a deleted probe. */
	const bool is_narrow_deletion =
		relocation->destination->is_32 && rule->count == 1 && ret[0] == UINT32_MAX;
	return is_narrow_deletion ? 0 : rule->count;
}

static struct pd_past_end find_past_end(const struct pd_relocation *relocation, size_t record,
					const struct pd_map_span *near)
{
	if (!relocation->blocks)
		return (struct pd_past_end){ PD_DELETED_ADDRESS, NULL };
	return pd_past_end_find(relocation->probes, record, relocation->blocks,
				relocation->moves_functions, near);
}

uint32_t pd_relocation_targets(const struct pd_relocation *relocation, size_t record,
			       const struct pd_probe *probe, uint64_t ret[PD_MAX_COPIES])
{
	const struct pd_address_map *map =
		probe->type == PD_BLOCK ? relocation->blocks : relocation->calls;
	if (probe->placement != PD_EXACT)
		return 0;
	if (!map)
		return list_targets(relocation, NULL, NULL, probe->address, ret);
	const struct pd_past_end past_end =
		find_past_end(relocation, record, relocation->blocks->spans.items);
	const struct pd_map_span *span =
		probe->address == past_end.address
			? past_end.span
			: pd_address_map_find(map, probe->address, map->spans.items);
	return span ? list_targets(relocation, map, span, probe->address, ret) : 0;
}

/* Notes a new address that does not fit the file or is outside its code. */
static void check_target(const struct pd_elf *elf, struct chunk *chunk, struct search *search,
			 uint64_t target)
{
	if (elf->is_32 && target >= UINT32_MAX && !chunk->too_wide)
		chunk->too_wide = target;
	if (search->code && target - search->code->address < search->code->size)
		return;
	search->code = pd_elf_section_at(elf, target);
	if (pd_elf_is_code(search->code))
		return;
	search->code = NULL;
	if (!chunk->counts.outside_code++)
		chunk->first_outside_code = target;
}

/*
 * The widest range around `address` that moves as it does: it stays in `span`, leaves out
 * PD_DELETED_ADDRESS, and lands inside `code`. Both `span` and `code` may be NULL, for no limit.
 */
static struct fast_range fast_range_around(const struct pd_map_span *span, uint64_t address,
					   uint64_t target, const struct pd_elf_section *code)
{
	uint64_t below = span ? address - span->first : address;
	uint64_t above = (span ? span->last : UINT64_MAX) - address;
	if (address > PD_DELETED_ADDRESS)
		below = PD_MIN(below, address - PD_DELETED_ADDRESS - 1);
	else
		above = PD_MIN(above, PD_DELETED_ADDRESS - 1 - address);
	if (code && target - code->address >= code->size)
		return (struct fast_range){ 0 };
	if (code) {
		below = PD_MIN(below, target - code->address);
		above = PD_MIN(above, code->address + code->size - 1 - target);
	}
	return (struct fast_range){ address - below, below + above + 1, target - address };
}

/*
 * The slow path: finds the new addresses of one probe, checks them and counts it. If `span` is not
 * NULL, it applies in place of the span that holds `address`.
 */
static __attribute__((noinline)) void look_up_targets(const struct job *job, struct chunk *chunk,
						      struct search *search, uint64_t address,
						      bool is_call, const struct pd_map_span *span,
						      struct destinations *ret)
{
	const struct pd_relocation *relocation = job->relocation;
	const struct pd_address_map *map = is_call ? relocation->calls : relocation->blocks;
	const struct pd_map_span **latest = is_call ? &search->call_span : &search->block_span;
	if (map && (address < (*latest)->first || address > (*latest)->last))
		*latest = pd_address_map_find(map, address, *latest);
	span = span ? span : *latest;
	const struct pd_rule *rule = pd_span_rule(map, span);
	if (rule && map == relocation->blocks &&
	    !atomic_load_explicit(&job->rule_is_used[span->rule], memory_order_relaxed))
		atomic_store_explicit(&job->rule_is_used[span->rule], true, memory_order_relaxed);
	const bool is_missing = span && !rule && relocation->unmapped == PD_UNMAPPED_ERROR;
	if (is_missing && !chunk->unmapped++)
		chunk->first_unmapped = address;

	ret->count = list_targets(relocation, map, span, address, ret->targets);
	for (uint32_t i = 0; i < ret->count; i++) {
		if (ret->targets[i] != address)
			check_target(relocation->destination, chunk, search, ret->targets[i]);
	}
	const bool stays = ret->count == 1 && ret->targets[0] == address;
	struct pd_relocation_counts *counts = &chunk->counts;
	counts->kept += stays;
	counts->moved += ret->count == 1 && !stays;
	counts->copied += ret->count > 1;
	counts->deleted += !ret->count;
	counts->written += ret->count;

	ret->fast_range = (struct fast_range){ 0 };
	const bool is_uniform = relocation->blocks == relocation->calls && ret->count == 1 &&
				!is_missing && (!rule || rule->kind != PD_GATHER_RANGE);
	if (is_uniform && (stays || (search->code && !relocation->destination->is_32)))
		ret->fast_range = fast_range_around(span, address, ret->targets[0],
						    stays ? NULL : search->code);
}

struct visit {
	struct pass pass;
	struct search *search;
	struct destinations *destinations;
};

PD_INLINE void visit_node(void *context, const struct pd_raw_node *node)
{
	pd_encode_node(&((struct visit *)context)->pass.encoder, node);
}

PD_INLINE void visit_probe(void *context, const struct pd_raw_probe *raw)
{
	struct visit *visit = context;
	struct pass *pass = &visit->pass;
	struct pd_relocation_counts *counts = &pass->chunk->counts;
	pass->address = pd_advance(pass->address, raw);
	const uint64_t address = pd_fit_address(pass->section, pass->address);
	struct pd_raw_probe probe = *raw;
	if (pd_unlikely(probe.flags & ~pass->flag_mask))
		counts->lost_discriminators++;
	probe.flags &= pass->flag_mask;

	if (pd_likely(address - pass->fast_range.first < pass->fast_range.length)) {
		pass->moved += pass->fast_range.shift != 0;
		pass->kept += pass->fast_range.shift == 0;
		pd_encode_probe(&pass->encoder, &probe, address + pass->fast_range.shift);
		return;
	}
	struct destinations *destinations = visit->destinations;
	destinations->count = 0;
	if (address == PD_DELETED_ADDRESS) {
		counts->already_deleted++;
	} else if (!pass->is_placed) {
		counts->unplaced++;
	} else if (address == pass->past_end.address && !pass->past_end.span) {
		counts->deleted++;
	} else {
		look_up_targets(pass->job, pass->chunk, visit->search, address,
				(probe.flags & PD_FLAG_TYPE) != PD_BLOCK,
				address == pass->past_end.address ? pass->past_end.span : NULL,
				destinations);
		if (pass->past_end.address == PD_DELETED_ADDRESS)
			pass->fast_range = destinations->fast_range;
	}
	if (!destinations->count && pass->job->relocation->drop_deleted) {
		counts->dropped++;
	} else if (!destinations->count) {
		destinations->targets[destinations->count++] = PD_DELETED_ADDRESS;
		counts->written++;
	}
	for (uint32_t i = 0; i < destinations->count; i++)
		pd_encode_probe(&pass->encoder, &probe, destinations->targets[i]);
}

PD_INLINE void relocate_record(struct visit *visit, size_t record)
{
	static const struct pd_probe_visitor visitor = { visit_node, pd_ignore_sentinel,
							 visit_probe };
	struct pass *pass = &visit->pass;
	const struct pd_probes *probes = pass->job->relocation->probes;
	const size_t start = pass->encoder.sink->size;
	const uint64_t dropped = pass->chunk->counts.dropped;
	struct pd_cursor cur = pd_record_cursor(probes, record);
	pass->section = cur.section;
	pass->address = probes->places[record].base;
	pass->is_placed = probes->places[record].reason == PD_NO_REASON;
	pass->past_end = find_past_end(pass->job->relocation, record, visit->search->block_span);
	if (!pass->is_placed || pass->past_end.address != PD_DELETED_ADDRESS)
		pass->fast_range.length = 0;
	/* The records were validated when they were loaded. */
	pd_walk_record(&cur, probes->dialect, visitor, visit);
	pd_encode_end(&pass->encoder);
	/* Leave the record out if all of its probes were dropped. */
	const uint32_t count = probes->records.items[record].probes;
	if (count && pass->chunk->counts.dropped - dropped == count)
		pass->encoder.sink->size = start;
}

static struct pd_error *relocate_chunk(void *context, uint32_t worker, size_t index)
{
	const struct job *job = context;
	const struct pd_relocation *relocation = job->relocation;
	/* A copy, so that threads do not write to neighbouring memory. */
	struct chunk chunk = job->chunks.items[index];
	struct destinations destinations;
	struct search search = {
		.block_span = relocation->blocks ? relocation->blocks->spans.items : NULL,
		.call_span = relocation->calls ? relocation->calls->spans.items : NULL,
	};
	struct visit visit = {
		.pass = { .job = job,
			  .chunk = &chunk,
			  .encoder = { .sink = &chunk.sink,
				       .big_endian = relocation->destination->big_endian,
				       .is_32 = relocation->destination->is_32 },
			  .flag_mask = relocation->probes->dialect == PD_DIALECT_LLVM
					       ? UINT8_MAX
					       : (uint8_t)~PD_FLAG_DISCRIMINATOR },
		.search = &search,
		.destinations = &destinations,
	};
	pd_sink_room(&chunk.sink, chunk.input_size + 8 * (chunk.end - chunk.first) + 64);
	for (size_t record = chunk.first; record < chunk.end && !chunk.sink.error; record++)
		relocate_record(&visit, record);
	chunk.counts.kept += visit.pass.kept;
	chunk.counts.moved += visit.pass.moved;
	chunk.counts.written += visit.pass.kept + visit.pass.moved;
	chunk.is_stranded = visit.pass.encoder.is_stranded;
	job->chunks.items[index] = chunk;

	pd_records_evict(relocation->probes, chunk.first, chunk.end - 1);
	/* Worker 0 is the caller's thread. */
	if (!worker)
		pd_progress(job->reporter, "encoding probes", index, job->chunks.count);
	if (chunk.sink.error)
		return pd_error_system(chunk.sink.error, "%s: cannot encode the probes",
				       relocation->destination->path);
	return NULL;
}

static void drop_chunks(struct job *job)
{
	pd_vec_each(chunk, &job->chunks)
		pd_sink_deinit(&chunk->sink);
	pd_vec_free(&job->chunks);
}

static void job_deinit(struct job *job)
{
	drop_chunks(job);
	free(job->rule_is_used);
}

static struct pd_error *encode_chunks(struct job *job, uint32_t jobs, size_t chunk_size)
{
	const struct pd_records *records = &job->relocation->probes->records;
	drop_chunks(job);
	for (size_t next = 0; next < records->count;) {
		struct chunk chunk = { .first = next };
		while (next < records->count && chunk.input_size < chunk_size)
			chunk.input_size += records->items[next++].size;
		chunk.end = next;
		if (!pd_vec_push(&job->chunks, chunk))
			return pd_no_memory();
	}
	return pd_parallel_for(jobs, job->chunks.count, relocate_chunk, job);
}

static bool is_stranded(const struct job *job)
{
	pd_vec_each(chunk, &job->chunks) {
		if (chunk->is_stranded)
			return true;
	}
	return false;
}

static struct pd_error *check_chunks(const struct job *job)
{
	const char *path = job->relocation->destination->path;
	uint64_t unmapped = 0, first_unmapped = 0;
	pd_vec_each(chunk, &job->chunks) {
		first_unmapped = unmapped ? first_unmapped : chunk->first_unmapped;
		unmapped += chunk->unmapped;
		if (chunk->too_wide)
			return pd_error_create(PD_ERROR_REFUSED,
					       "%s: the new address 0x%" PRIx64
					       " does not fit a 32-bit file; correct the map",
					       path, chunk->too_wide);
	}
	if (unmapped)
		return pd_error_create(PD_ERROR_REFUSED,
				       "%s: no rule covers %" PRIu64
				       " probe%s, the first at 0x%" PRIx64
				       "; add rules, or use --unmapped=keep or --unmapped=delete",
				       path, unmapped, pd_plural(unmapped), first_unmapped);
	if (is_stranded(job))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the first probe has the obsolete \"dangling\" attribute, which rules out an absolute address; build with a released clang",
			path);
	return NULL;
}

static void add_counts(struct pd_relocation_counts *sum, const struct pd_relocation_counts *part)
{
	sum->kept += part->kept;
	sum->moved += part->moved;
	sum->copied += part->copied;
	sum->deleted += part->deleted;
	sum->unplaced += part->unplaced;
	sum->already_deleted += part->already_deleted;
	sum->written += part->written;
	sum->dropped += part->dropped;
	sum->lost_discriminators += part->lost_discriminators;
	sum->outside_code += part->outside_code;
}

static struct pd_error *join_chunks(struct job *job, struct pd_relocated *ret)
{
	if (!pd_vec_reserve(&ret->parts, job->chunks.count))
		return pd_no_memory();
	pd_vec_each(chunk, &job->chunks) {
		if (!ret->counts.outside_code)
			ret->first_outside_code = chunk->first_outside_code;
		add_counts(&ret->counts, &chunk->counts);
		ret->parts.items[ret->parts.count++] = pd_sink_bytes(&chunk->sink);
		chunk->sink.data = NULL;
	}
	const struct pd_address_map *map = job->relocation->blocks;
	for (size_t i = 0; map && i < map->rules.count; i++) {
		const uint64_t line = map->rules.items[i].line;
		if (!job->rule_is_used[i] && (!ret->idle_rules++ || line < ret->first_idle_line))
			ret->first_idle_line = line;
	}
	return NULL;
}

struct pd_error *pd_relocate(const struct pd_relocation *relocation, uint32_t jobs,
			     const struct pd_reporter *reporter, struct pd_relocated *ret)
{
	*ret = (struct pd_relocated){ 0 };
	PD_SCOPED(job) job = {
		.relocation = relocation,
		.reporter = reporter,
		.rule_is_used =
			pd_alloc_array(relocation->blocks ? relocation->blocks->rules.count : 0,
				       sizeof(atomic_bool)),
	};
	if (!job.rule_is_used)
		return pd_no_memory();
	size_t size = 0;
	pd_vec_each(section, &relocation->probes->sections)
		size += section->bytes.size;
	const size_t share = size / ((size_t)jobs * 8);
	PD_TRY(encode_chunks(&job, jobs, PD_MIN(PD_MAX(share, MIN_CHUNK_BYTES), MAX_CHUNK_BYTES)));
	/*
	 * A probe with the obsolete "dangling" attribute cannot have an absolute address. If one
	 * starts a chunk, encode everything again as one chunk, so that the address before it is
	 * known.
	 */
	if (job.chunks.count > 1 && is_stranded(&job))
		PD_TRY(encode_chunks(&job, 1, SIZE_MAX));
	PD_TRY(check_chunks(&job));
	return join_chunks(&job, ret);
}

void pd_relocated_deinit(struct pd_relocated *relocated)
{
	pd_vec_each(part, &relocated->parts)
		free((void *)part->data);
	pd_vec_free(&relocated->parts);
}
