#include "probes/index/read.h"

#include <zlib.h>

#include "probes/format/desc.h"

#define WORD sizeof(uint32_t)

static uint32_t load(const uint8_t *words, size_t at)
{
	uint32_t word;
	memcpy(&word, words + at * WORD, WORD);
	return le32toh(word);
}

uint32_t pd_index_header(const struct pd_index *index, size_t at)
{
	return load(index->bytes.data, at);
}

static enum pd_index_failure read_header(struct pd_index *index)
{
	const size_t words = index->bytes.size / WORD;
	if (words <= PD_AT_VERSION || memcmp(index->bytes.data, PD_INDEX_MAGIC, WORD) != 0)
		return PD_INDEX_DAMAGED;
	index->version = pd_index_header(index, PD_AT_VERSION);
	if (!index->version || index->version > PD_INDEX_VERSION)
		return PD_INDEX_UNKNOWN_VERSION;
	if (words < PD_INDEX_HEADER_WORDS)
		return PD_INDEX_DAMAGED;
	uint64_t total = 0;
	for (size_t i = 0; i < PD_INDEX_TABLES; i++) {
		total += pd_index_header(index, PD_AT_SIZES + i);
		index->starts[i + 1] = (size_t)total;
	}
	const uint64_t body =
		PD_INDEX_HEADER_WORDS + (total + PD_INDEX_PAGE_WORDS - 1) / PD_INDEX_PAGE_WORDS;
	const uint32_t shift = pd_index_header(index, PD_AT_SHIFT);
	const bool has_sources = index->version > 1;
	const uint32_t sources = has_sources ? pd_index_header(index, PD_AT_SOURCES_SIZE) : 0;
	if ((has_sources && sources < PD_AT_SPLIT_UNITS) ||
	    (body + total + sources) * WORD != index->bytes.size || shift < PD_INDEX_PART_BITS ||
	    shift > 63 ||
	    pd_index_header(index, PD_AT_CHECKSUM) !=
		    crc32_z(0, index->bytes.data + (PD_AT_CHECKSUM + 1) * WORD,
			    (body - PD_AT_CHECKSUM - 1) * WORD))
		return PD_INDEX_DAMAGED;
	index->body = index->bytes.data + body * WORD;
	return PD_INDEX_SOUND;
}

/* False when memory runs out. */
static bool read_sources(struct pd_index *index)
{
	struct pd_index_sources *sources = &index->sources;
	const uint8_t *words = index->body + index->starts[PD_INDEX_TABLES] * WORD;
	sources->has_dwarf = load(words, PD_AT_HAS_DWARF);
	memcpy(&sources->file, words + PD_AT_FILE_DIGEST * WORD, sizeof(sources->file));
	memcpy(&sources->split, words + PD_AT_SPLIT_DIGEST * WORD, sizeof(sources->split));
	for (size_t reason = 0; reason < PD_REASON_COUNT; reason++)
		sources->dead[reason] = load(words, PD_AT_DEAD_RECORDS + reason);
	for (size_t at = PD_AT_SPLIT_UNITS; at < pd_index_header(index, PD_AT_SOURCES_SIZE); at++) {
		if (!pd_vec_push(&sources->split_units, load(words, at)))
			return false;
	}
	return true;
}

/* An error here means that the file could not be indexed now, so it has changed since it was. */
static struct pd_error *read_sections(struct pd_index *index)
{
	PD_TRY(pd_index_sole_section(index->elf, PD_PROBE_SECTION, &index->probes));
	PD_TRY(pd_index_sole_section(index->elf, PD_DESC_SECTION, &index->descriptors));
	return pd_elf_symtab(index->elf, &index->symbols);
}

struct pd_error *pd_index_open(struct pd_elf *elf, struct pd_index *ret)
{
	*ret = (struct pd_index){ .elf = elf };
	PD_AUTO(pd_error) *error = pd_index_sole_section(elf, PD_INDEX_SECTION, &ret->bytes);
	ret->failure = error ? PD_INDEX_DAMAGED : read_header(ret);
	if (!ret->failure)
		error = read_sections(ret);
	if (pd_error_is_no_memory(error))
		return PD_TAKE(error);
	if (!ret->failure && (error || elf->is_object))
		ret->failure = PD_INDEX_STALE;
	if (ret->failure)
		return NULL;
	ret->is_checked = pd_alloc_array(ret->starts[PD_INDEX_TABLES] / PD_INDEX_PAGE_WORDS + 1, 1);
	return ret->is_checked && (ret->version == 1 || read_sources(ret)) ? NULL : pd_no_memory();
}

void pd_index_deinit(struct pd_index *index)
{
	free(PD_TAKE(index->is_checked));
	pd_index_sources_deinit(&index->sources);
}

bool pd_index_is_old(const struct pd_index *index)
{
	return index->version < PD_INDEX_VERSION;
}

bool pd_index_agrees(const struct pd_index *index, struct pd_bytes fresh)
{
	const struct pd_bytes stored = { index->bytes.data, index->bytes.size };
	if (!pd_index_is_old(index))
		return pd_bytes_equal(stored, fresh);
	/* The versions differ only in the first words and in the sources. */
	const size_t sources = load(fresh.data, PD_AT_SOURCES_SIZE), start = PD_AT_ORIGIN * WORD;
	const size_t end =
		(size_t)(index->body - stored.data) + index->starts[PD_INDEX_TABLES] * WORD;
	return sources == PD_AT_SPLIT_UNITS &&
	       pd_bytes_equal(
		       pd_bytes_skip(pd_bytes_head(stored, end), start),
		       pd_bytes_skip(pd_bytes_head(fresh, fresh.size - sources * WORD), start));
}

const char *pd_index_failure_text(enum pd_index_failure failure)
{
	static const char *const texts[] = {
		[PD_INDEX_SOUND] = "is sound",
		[PD_INDEX_UNKNOWN_VERSION] = "is of a version that this probedump does not know",
		[PD_INDEX_STALE] = "is of the file as it was before another tool changed it",
		[PD_INDEX_OUTDATED] =
			"is from an earlier probedump, and may not fit the file as it is",
		[PD_INDEX_OTHER_SPLIT_DWARF] =
			"was made with other .dwo or .dwp files than are here",
		[PD_INDEX_DAMAGED] = "is damaged",
	};
	return texts[failure];
}

uint32_t pd_index_fail(struct pd_index *index, enum pd_index_failure failure)
{
	index->failure = index->failure ? index->failure : failure;
	return 0;
}

struct pd_probe_totals pd_index_totals(const struct pd_index *index)
{
	struct pd_probe_totals totals = {
		.nodes = pd_index_header(index, PD_AT_NODES),
		.deleted = pd_index_header(index, PD_AT_DELETED),
		.unresolved_probes = pd_index_header(index, PD_AT_UNRESOLVED_PROBES),
		.relative = pd_index_header(index, PD_AT_RELATIVE),
		.absolute = pd_index_header(index, PD_AT_ABSOLUTE),
		.depth = pd_index_header(index, PD_AT_DEPTH),
	};
	for (size_t i = 0; i < PD_PROBE_TYPES; i++)
		totals.probes += totals.by_type[i] = pd_index_header(index, PD_AT_TYPES + i);
	for (enum pd_reason reason = PD_NO_SYMBOL; reason < PD_REASON_COUNT; reason++) {
		totals.by_reason[reason] = pd_index_header(index, PD_AT_REASONS + reason);
		*(pd_reason_placement(reason) == PD_GUESS ? &totals.guessed : &totals.unresolved) +=
			totals.by_reason[reason];
	}
	return totals;
}

uint32_t pd_index_word(struct pd_index *index, enum pd_index_table table, size_t at)
{
	if (pd_unlikely(index->failure || at >= pd_index_size(index, table)))
		return pd_index_fail(index, PD_INDEX_DAMAGED);
	at += index->starts[table];
	const size_t page = at / PD_INDEX_PAGE_WORDS;
	if (pd_unlikely(!index->is_checked[page])) {
		const size_t first = page * PD_INDEX_PAGE_WORDS;
		const size_t count =
			PD_MIN(index->starts[PD_INDEX_TABLES] - first, PD_INDEX_PAGE_WORDS);
		if (crc32_z(0, index->body + first * WORD, count * WORD) !=
		    pd_index_header(index, PD_INDEX_HEADER_WORDS + page))
			return pd_index_fail(index, PD_INDEX_DAMAGED);
		index->is_checked[page] = true;
	}
	return load(index->body, at);
}

struct pd_slice pd_index_bucket_at(struct pd_index *index, enum pd_index_table starts,
				   size_t bucket)
{
	const struct pd_slice slice = { pd_index_word(index, starts, bucket),
					pd_index_word(index, starts, bucket + 1) };
	if (slice.first > slice.end || slice.end > pd_index_size(index, starts + 1))
		pd_index_fail(index, PD_INDEX_DAMAGED);
	return index->failure ? (struct pd_slice){ 0 } : slice;
}

struct pd_slice pd_index_bucket_of(struct pd_index *index, enum pd_index_table starts,
				   uint64_t guid)
{
	const uint32_t buckets = (uint32_t)pd_index_size(index, starts) - 1;
	return pd_index_bucket_at(index, starts, pd_index_bucket(guid, buckets));
}
