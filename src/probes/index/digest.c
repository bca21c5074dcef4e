/*
 * A change of one byte can move probes: in a symbol's name, in a record, or in the code or the
 * DWARF that told two functions of one name apart. So every byte is hashed, and that must take
 * little longer than reading it. Sections are cut into chunks, which all cores hash with XXH3. The
 * digest is the hash of a summary: the header fields that matter, and then the hash of each chunk.
 *
 * Whatever else placement comes to read must be added here.
 */
#include "probes/index/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/parallel.h"
#include "object/elf/producer.h"
#include "object/elf/section_names.h"
#include "object/elf/symtab.h"

/* It is part of the format, since the digest depends on it. */
#define CHUNK_BYTES ((size_t)2 << 20)

struct chunk {
	struct pd_section bytes;
	struct pd_digest digest;
};

struct summary {
	const struct pd_elf *elf;
	struct pd_sink text;
	PD_VEC(struct chunk) chunks;
	uint64_t file_bytes; /* how many bytes of the file the chunks cover */
	bool out_of_memory;
};

static void summary_deinit(struct summary *summary)
{
	pd_sink_deinit(&summary->text);
	pd_vec_free(&summary->chunks);
}

struct pd_digest pd_digest_of(struct pd_bytes bytes)
{
	XXH128_canonical_t hash;
	XXH128_canonicalFromHash(
		&hash, XXH3_128bits(bytes.size ? bytes.data : (const uint8_t *)"", bytes.size));
	struct pd_digest digest;
	memcpy(digest.bytes, hash.digest, sizeof(digest.bytes));
	return digest;
}

static void put_number(struct pd_sink *text, uint64_t number)
{
	number = htole64(number);
	pd_put_data(text, &number, sizeof(number));
}

static void put_string(struct pd_sink *text, struct pd_bytes string)
{
	put_number(text, string.size);
	pd_put_bytes(text, string);
}

/* Sections that overlap could make the work quadratic in the size of the file. */
static bool is_too_much(const struct summary *summary)
{
	return summary->file_bytes / 2 > summary->elf->image.size;
}

static void add_contents(struct summary *summary, const struct pd_elf_section *header)
{
	const struct pd_section section = pd_elf_stored(summary->elf, header);
	put_string(&summary->text, pd_bytes_head(pd_bytes_of(header->name), UINT8_MAX));
	put_number(&summary->text, header->flags & (SHF_COMPRESSED | SHF_ALLOC | SHF_GROUP));
	put_number(&summary->text, section.size);
	summary->file_bytes += header->is_overlaid ? 0 : section.size;
	for (size_t at = 0; at < section.size && !is_too_much(summary); at += CHUNK_BYTES) {
		struct chunk chunk = { .bytes = section };
		chunk.bytes.data += at;
		chunk.bytes.size = PD_MIN(section.size - at, CHUNK_BYTES);
		summary->out_of_memory |= !pd_vec_push(&summary->chunks, chunk);
	}
}

/* The machine, the tools that built the file, where its sections are loaded, and its code. */
static void add_program(struct summary *summary, struct pd_elf *elf)
{
	const struct pd_producer producer = pd_producer_of(elf);
	const uint64_t facts[] = { elf->is_32,
				   elf->big_endian,
				   elf->header.e_type,
				   elf->header.e_machine,
				   producer.clangs,
				   producer.is_bolt,
				   producer.ignores_link_order,
				   producer.has_symbols_in_link_order };
	for (size_t i = 0; i < PD_COUNT(facts); i++)
		put_number(&summary->text, facts[i]);
	pd_vec_each(section, &elf->sections) {
		if (!(section->flags & (SHF_ALLOC | SHF_EXECINSTR)))
			continue;
		const uint64_t layout[] = { section->index, section->type, section->flags,
					    section->address, section->size };
		for (size_t i = 0; i < PD_COUNT(layout); i++)
			put_number(&summary->text, layout[i]);
		if (pd_elf_is_code(section))
			add_contents(summary, section);
	}
}

/* An edit leaves out the empty sections of these names, so those do not count. */
static void add_probe_sections(struct summary *summary)
{
	static const char *const names[] = { PD_PROBE_SECTION, PD_DESC_SECTION };
	for (size_t i = 0; i < PD_COUNT(names); i++) {
		pd_elf_each(section, summary->elf, names[i]) {
			if (section->size)
				add_contents(summary, section);
		}
	}
}

static struct pd_error *add_symbols(struct summary *summary)
{
	const struct pd_elf *elf = summary->elf;
	struct pd_elf_symtab table;
	PD_TRY(pd_elf_symtab(elf, &table));
	if (!table.section)
		return NULL;
	put_number(&summary->text, table.section->type);
	add_contents(summary, table.section);
	add_contents(summary, &elf->sections.items[table.section->link]);
	pd_vec_each(section, &elf->sections) {
		if (section->type == SHT_SYMTAB_SHNDX && section->link == table.section->index)
			add_contents(summary, section);
	}
	return NULL;
}

static void add_dwarf(struct summary *summary)
{
	put_string(&summary->text, pd_bytes_of("DWARF"));
	pd_vec_each(section, &summary->elf->sections) {
		if (!strncmp(section->name, ".debug_", strlen(".debug_")) ||
		    !strncmp(section->name, ".zdebug_", strlen(".zdebug_")))
			add_contents(summary, section);
	}
}

static struct pd_error *hash_chunk(void *context, uint32_t worker, size_t index)
{
	(void)worker;
	struct chunk *chunk = &((struct summary *)context)->chunks.items[index];
	chunk->digest = pd_digest_of((struct pd_bytes){ chunk->bytes.data, chunk->bytes.size });
	pd_section_evict(&chunk->bytes, 0, chunk->bytes.size);
	return NULL;
}

struct pd_error *pd_digest_file(struct pd_elf *elf, bool with_dwarf, uint32_t jobs,
				struct pd_digest *ret)
{
	PD_SCOPED(summary) summary = { .elf = elf };
	add_program(&summary, elf);
	add_probe_sections(&summary);
	PD_TRY(add_symbols(&summary));
	if (with_dwarf)
		add_dwarf(&summary);
	if (is_too_much(&summary))
		return pd_error_create(PD_ERROR_MALFORMED,
				       "%s: its sections overlap; the file is damaged", elf->path);
	PD_TRY(pd_parallel_for(summary.file_bytes < CHUNK_BYTES ? 1 : jobs, summary.chunks.count,
			       hash_chunk, &summary));
	pd_vec_each(chunk, &summary.chunks)
		pd_put_data(&summary.text, chunk->digest.bytes, sizeof(chunk->digest.bytes));
	*ret = pd_digest_of(pd_sink_bytes(&summary.text));
	return summary.out_of_memory || summary.text.error ? pd_no_memory() : NULL;
}

static struct pd_error *put_definition(void *text, const struct pd_definition *definition)
{
	put_string(text, definition->function->name);
	put_number(text, definition->range_count);
	for (size_t i = 0; i < definition->range_count; i++) {
		put_number(text, definition->ranges[i].start);
		put_number(text, definition->ranges[i].end);
	}
	return NULL;
}

struct pd_error *pd_digest_split_units(struct pd_dwarf *dwarf, const struct pd_unit_numbers *units,
				       struct pd_digest *ret)
{
	PD_SCOPED(pd_sink) text = { 0 };
	uint32_t next = 0;
	pd_vec_each(unit, units) {
		put_number(&text, *unit);
		/* The unit numbers come from the index. In an undamaged one, they ascend. */
		if (*unit < next || *unit >= pd_dwarf_unit_count(dwarf))
			continue;
		next = *unit + 1;
		PD_TRY(pd_dwarf_each_definition(dwarf, *unit, put_definition, &text));
		put_string(&text, pd_dwarf_unit_producer(dwarf, *unit));
	}
	*ret = pd_digest_of(pd_sink_bytes(&text));
	return text.error ? pd_no_memory() : pd_dwarf_failure(dwarf);
}

struct pd_error *pd_index_sources_of(struct pd_elf *elf, struct pd_dwarf *dwarf, uint32_t jobs,
				     struct pd_index_sources *ret)
{
	*ret = (struct pd_index_sources){ .has_dwarf = dwarf };
	for (uint32_t unit = 0; dwarf && unit < pd_dwarf_unit_count(dwarf); unit++) {
		if (pd_dwarf_sought_split_unit(dwarf, unit) &&
		    !pd_vec_push(&ret->split_units, unit))
			return pd_no_memory();
	}
	PD_TRY(pd_digest_split_units(dwarf, &ret->split_units, &ret->split));
	return pd_digest_file(elf, ret->has_dwarf, jobs, &ret->file);
}
