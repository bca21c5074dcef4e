/* Builds each table of the index in memory, and then joins them behind the header. See format.h. */
#include "probes/index/write.h"

#include <assert.h>
#include <zlib.h>

#include "base/numbering.h"
#include "probes/index/format.h"
#include "probes/records/probe_set.h"

#define MIN_SHIFT 10
#define ENTRIES_PER_BUCKET 4

/*
 * A small function can be inlined into thousands of records, and listing them all would make the
 * index large. So only short lists are stored. Their limit is halved until they take at most
 * FREE_COPY_WORDS, or .pseudo_probe is SECTION_TO_INDEX_RATIO times as large as the index.
 */
#define LONGEST_COPY_LIST 64
#define SECTION_TO_INDEX_RATIO 21
#define FREE_COPY_WORDS 16384

struct writer {
	const struct pd_probes *probes;
	uint32_t header[PD_INDEX_HEADER_WORDS];
	PD_VEC(uint32_t) tables[PD_INDEX_TABLES];
	PD_VEC(struct pd_keyed) entries; /* of the next hash table: a bucket and a word */
};

static void writer_deinit(struct writer *writer)
{
	for (size_t i = 0; i < PD_INDEX_TABLES; i++)
		pd_vec_free(&writer->tables[i]);
	pd_vec_free(&writer->entries);
}

static bool add_word(struct writer *writer, enum pd_index_table table, uint64_t word)
{
	return pd_vec_push(&writer->tables[table], (uint32_t)word);
}

static bool add_entry(struct writer *writer, uint64_t bucket, uint64_t word)
{
	return pd_vec_push(&writer->entries, (struct pd_keyed){ bucket, (uint32_t)word });
}

/* Turns writer->entries into the table `starts` and the one after it, and empties it. */
static bool fill_buckets(struct writer *writer, enum pd_index_table starts, uint64_t buckets)
{
	bool succeeded = pd_vec_sort_by_key(&writer->entries);
	for (size_t bucket = 0, i = 0; succeeded && bucket <= buckets; bucket++) {
		succeeded = add_word(writer, starts, i);
		for (; i < writer->entries.count && writer->entries.items[i].key == bucket; i++)
			succeeded &= add_word(writer, starts + 1, writer->entries.items[i].index);
	}
	assert(!succeeded || writer->tables[starts + 1].count == writer->entries.count);
	writer->entries.count = 0;
	return succeeded;
}

/* The same for entries whose keys are GUIDs, of about `functions` different ones. */
static bool fill_hashed(struct writer *writer, enum pd_index_table starts, size_t functions)
{
	const uint32_t buckets = (uint32_t)(functions / ENTRIES_PER_BUCKET + 1);
	pd_vec_each(entry, &writer->entries)
		entry->key = pd_index_bucket(entry->key, buckets);
	return fill_buckets(writer, starts, buckets);
}

static bool add_record(struct writer *writer, size_t number)
{
	const struct pd_probes *probes = writer->probes;
	const struct pd_place *place = &probes->places[number];
	const struct pd_symbol *symbol = pd_symbol_number(probes->symbols, place->symbol);
	uint32_t flags = place->reason | (place->is_relative ? PD_INDEXED_RELATIVE : 0);
	uint64_t anchor = 0;
	if (symbol) {
		anchor = symbol->entry;
		flags |=
			PD_INDEXED_SYMBOL |
			(symbol->guid == probes->records.items[number].key ? PD_INDEXED_BY_KEY : 0);
	} else if (place->base) {
		anchor = writer->tables[PD_RECORD_BASES].count / 2;
		flags |= PD_INDEXED_BASE;
		if (!add_word(writer, PD_RECORD_BASES, place->base) ||
		    !add_word(writer, PD_RECORD_BASES, place->base >> 32))
			return false;
	}
	if (number % 4 == 0 && !add_word(writer, PD_RECORD_FLAGS, 0))
		return false;
	writer->tables[PD_RECORD_FLAGS].items[number / 4] |= flags << number % 4 * 8;
	return add_word(writer, PD_RECORD_OFFSETS, probes->records.items[number].offset) &&
	       add_word(writer, PD_RECORD_ANCHORS, anchor);
}

/*
 * Whether buckets of 2^shift bytes would outnumber the spans, or a span would on average be in more
 * than three of them.
 */
static bool is_too_fine(const struct pd_probes *probes, struct pd_range all, uint32_t shift)
{
	pd_u128 entries = 0;
	pd_vec_each(span, &probes->spans)
		entries +=
			((span->last - all.first) >> shift) - ((span->first - all.first) >> shift);
	return (all.last - all.first) >> shift > probes->spans.count ||
	       entries > 2 * (pd_u128)probes->spans.count;
}

/* Builds the table from addresses to records, with the smallest buckets that are not too fine. */
static bool add_code(struct writer *writer)
{
	const struct pd_probes *probes = writer->probes;
	struct pd_range all = { probes->spans.count ? probes->spans.items[0].first : 0, 0 };
	pd_vec_each(span, &probes->spans)
		all.last = PD_MAX(all.last, span->last);
	uint32_t shift = MIN_SHIFT;
	while (shift < 63 && is_too_fine(probes, all, shift))
		shift++;
	writer->header[PD_AT_ORIGIN] = (uint32_t)all.first;
	writer->header[PD_AT_ORIGIN + 1] = (uint32_t)(all.first >> 32);
	writer->header[PD_AT_SHIFT] = shift;
	const uint64_t mask = (1u << PD_INDEX_PART_BITS) - 1;
	pd_vec_each(span, &probes->spans) {
		const uint64_t last = (span->last - all.first) >> (shift - PD_INDEX_PART_BITS);
		for (uint64_t part = (span->first - all.first) >> (shift - PD_INDEX_PART_BITS);
		     part <= last; part = (part | mask) + 1) {
			const uint64_t parts = (PD_MIN(last, part | mask) & mask)
						       << PD_INDEX_PART_BITS |
					       (part & mask);
			if (!add_entry(writer, part >> PD_INDEX_PART_BITS,
				       parts << PD_INDEX_RECORD_BITS | span->record))
				return false;
		}
	}
	return fill_buckets(writer, PD_CODE_STARTS, ((all.last - all.first) >> shift) + 1);
}

/* Builds the tables of symbols and of descriptors. */
static bool add_names(struct writer *writer, const struct pd_descriptors *names)
{
	const struct pd_symbols *symbols = writer->probes->symbols;
	bool succeeded = true;
	pd_vec_each(sorted, &symbols->by_address)
		succeeded &= add_word(writer, PD_SYMBOLS_BY_ADDRESS,
				      symbols->list.items[sorted->index].entry);
	pd_vec_each(symbol, &symbols->list)
		succeeded &= add_entry(writer, symbol->guid, symbol->entry);
	succeeded &= fill_hashed(writer, PD_NAME_STARTS, symbols->list.count);
	pd_vec_each(descriptor, &names->list)
		succeeded &= add_entry(writer, descriptor->desc.guid, descriptor->offset);
	return fill_hashed(writer, PD_DESCRIPTOR_STARTS, names->list.count) && succeeded;
}

/* A function, with how many records it is in so far and the last of them. */
struct function {
	uint64_t guid;
	uint32_t records, last_record;
};

/* The records that each function is in. A list stops one past the longest that is ever stored. */
struct copies {
	struct pd_u64map by_guid;
	PD_VEC(struct function) functions;
	PD_VEC(struct pd_keyed) pairs; /* a function's number, and a record */
};

static void copies_deinit(struct copies *copies)
{
	pd_u64map_deinit(&copies->by_guid);
	pd_vec_free(&copies->functions);
	pd_vec_free(&copies->pairs);
}

static bool add_copy(struct copies *copies, uint64_t guid, uint32_t record)
{
	const uint32_t number = pd_u64map_number(&copies->by_guid, guid);
	if (number == PD_NONE ||
	    (number == copies->functions.count &&
	     !pd_vec_push(&copies->functions, (struct function){ guid, 0, PD_NONE })))
		return false;
	struct function *function = &copies->functions.items[number];
	if (function->last_record == record || function->records > LONGEST_COPY_LIST)
		return true;
	function->last_record = record;
	function->records++;
	return pd_vec_push(&copies->pairs, (struct pd_keyed){ number, record });
}

/* The length up to which a function's list of records is stored. */
static uint32_t longest_list(const struct writer *writer, const struct copies *copies,
			     size_t section_bytes)
{
	size_t others = copies->functions.count / ENTRIES_PER_BUCKET;
	for (size_t i = 0; i < PD_INDEX_TABLES; i++)
		others += writer->tables[i].count;
	uint32_t longest = LONGEST_COPY_LIST;
	for (; longest > 1; longest /= 2) {
		size_t words = 0;
		pd_vec_each(function, &copies->functions)
			words += function->records <= longest ? function->records : 1;
		if (words <= FREE_COPY_WORDS ||
		    (others + words) * 4 * SECTION_TO_INDEX_RATIO <= section_bytes)
			break;
	}
	return longest;
}

/* Builds the table from a GUID to the records that have it as a node or as their key. */
static struct pd_error *add_copies(struct writer *writer, size_t section_bytes)
{
	const struct pd_probes *probes = writer->probes;
	PD_SCOPED(copies) copies = { 0 };
	PD_SCOPED(pd_probe_set) set = { 0 };
	bool succeeded = true;
	for (uint32_t record = 0; succeeded && record < probes->records.count; record++) {
		pd_probe_set_clear(&set);
		PD_TRY(pd_probe_set_decode(&set, probes, record));
		succeeded = add_copy(&copies, probes->records.items[record].key, record);
		pd_vec_each(node, &set.nodes)
			succeeded &= add_copy(&copies, node->guid, record);
	}
	const uint32_t longest = longest_list(writer, &copies, section_bytes);
	pd_vec_each(pair, &copies.pairs) {
		const struct function *function = &copies.functions.items[pair->key];
		if (function->records <= longest)
			succeeded &= add_entry(writer, function->guid, pair->index);
	}
	pd_vec_each(function, &copies.functions) {
		if (function->records > longest)
			succeeded &= add_entry(writer, function->guid,
					       function->guid | PD_INDEX_WIDESPREAD);
	}
	return succeeded && fill_hashed(writer, PD_COPY_STARTS, copies.functions.count)
		       ? NULL
		       : pd_no_memory();
}

static void add_totals(uint32_t *header, const struct pd_probe_totals *totals)
{
	for (size_t i = 0; i < PD_PROBE_TYPES; i++)
		header[PD_AT_TYPES + i] = (uint32_t)totals->by_type[i];
	for (size_t i = 0; i < PD_REASON_COUNT; i++)
		header[PD_AT_REASONS + i] = (uint32_t)totals->by_reason[i];
	header[PD_AT_NODES] = (uint32_t)totals->nodes;
	header[PD_AT_DELETED] = (uint32_t)totals->deleted;
	header[PD_AT_UNRESOLVED_PROBES] = (uint32_t)totals->unresolved_probes;
	header[PD_AT_RELATIVE] = (uint32_t)totals->relative;
	header[PD_AT_ABSOLUTE] = (uint32_t)totals->absolute;
	header[PD_AT_DEPTH] = totals->depth;
}

static uint32_t checksum_of(const uint32_t *words, size_t count)
{
	return htole32((uint32_t)crc32_z(0, (const uint8_t *)words, count * sizeof(*words)));
}

/* Appends the header, the checksums and the tables to `memory`, in little-endian order. */
static struct pd_error *join(struct writer *writer, struct pd_sink *memory)
{
	size_t body_words = 0;
	for (size_t i = 0; i < PD_INDEX_TABLES; i++) {
		writer->header[PD_AT_SIZES + i] = (uint32_t)writer->tables[i].count;
		body_words += writer->tables[i].count;
	}
	const size_t pages = (body_words + PD_INDEX_PAGE_WORDS - 1) / PD_INDEX_PAGE_WORDS;
	const size_t body = PD_INDEX_HEADER_WORDS + pages;
	PD_FREE uint32_t *words = pd_alloc_array(body + body_words, sizeof(*words));
	if (!words)
		return pd_no_memory();
	for (size_t i = 0; i < PD_INDEX_HEADER_WORDS; i++)
		words[i] = htole32(writer->header[i]);
	memcpy(&words[PD_AT_MAGIC], PD_INDEX_MAGIC, sizeof(*words));
	for (size_t i = 0, at = body; i < PD_INDEX_TABLES; i++) {
		pd_vec_each(word, &writer->tables[i])
			words[at++] = htole32(*word);
	}
	for (size_t page = 0, at = 0; page < pages; page++, at += PD_INDEX_PAGE_WORDS)
		words[PD_INDEX_HEADER_WORDS + page] = checksum_of(
			&words[body + at], PD_MIN(body_words - at, PD_INDEX_PAGE_WORDS));
	words[PD_AT_CHECKSUM] = checksum_of(&words[PD_AT_CHECKSUM + 1], body - PD_AT_CHECKSUM - 1);
	pd_put_data(memory, words, (body + body_words) * sizeof(*words));
	return memory->error ? pd_no_memory() : NULL;
}

static void put_word(struct pd_sink *memory, uint32_t word)
{
	word = htole32(word);
	pd_put_data(memory, &word, sizeof(word));
}

static struct pd_error *put_sources(const struct pd_index_sources *sources, struct pd_sink *memory)
{
	put_word(memory, sources->has_dwarf);
	pd_put_data(memory, &sources->file, sizeof(sources->file));
	pd_put_data(memory, &sources->split, sizeof(sources->split));
	for (size_t reason = 0; reason < PD_REASON_COUNT; reason++)
		put_word(memory, (uint32_t)sources->dead[reason]);
	pd_vec_each(unit, &sources->split_units)
		put_word(memory, *unit);
	return memory->error ? pd_no_memory() : NULL;
}

struct pd_error *pd_index_write(const struct pd_probes *probes, const struct pd_descriptors *names,
				const struct pd_index_sources *sources, struct pd_sink *memory)
{
	struct pd_elf *elf = probes->elf;
	struct pd_section section, descriptors;
	PD_TRY(pd_index_sole_section(elf, PD_PROBE_SECTION, &section));
	PD_TRY(pd_index_sole_section(elf, PD_DESC_SECTION, &descriptors));
	if (section.size > UINT32_MAX || descriptors.size > UINT32_MAX ||
	    probes->records.count >> PD_INDEX_RECORD_BITS)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: past the limits of an index, which are sections of 4 GiB and 16 million top-level records; give --remove-index",
			elf->path);
	PD_SCOPED(writer) writer = { .probes = probes, .header[PD_AT_VERSION] = PD_INDEX_VERSION };
	writer.header[PD_AT_SOURCES_SIZE] =
		(uint32_t)(PD_AT_SPLIT_UNITS + sources->split_units.count);
	add_totals(writer.header, &probes->totals);
	for (size_t i = 0; i < probes->records.count; i++) {
		if (!add_record(&writer, i))
			return pd_no_memory();
	}
	if (!add_code(&writer) || !add_names(&writer, names))
		return pd_no_memory();
	PD_TRY(add_copies(&writer, section.size));
	PD_TRY(join(&writer, memory));
	return put_sources(sources, memory);
}
