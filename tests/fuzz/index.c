/* A real program's index, changed and sealed again so that its checksums let the changes through.
 */
#include <zlib.h>

#include "binary/indexing.h"
#include "binary/probe_tables.h"
#include "fuzz/fuzz.h"
#include "lookup/filter.h"
#include "object/names/guid.h"
#include "report/listing/listing.h"

static struct pd_elf *copy_of(const struct pd_elf *elf)
{
	struct pd_elf *copy;
	if (!succeeds(pd_elf_open(elf->path, elf->image, false, &copy)))
		abort();
	return copy;
}

/* The input is pairs of a word's number and its new value. The tables are within one page. */
static void change(uint32_t *words, size_t count, const uint8_t *data, size_t size)
{
	const size_t body = PD_INDEX_HEADER_WORDS + 1, sealed = PD_AT_CHECKSUM + 1;
	count -= words[PD_AT_SOURCES_SIZE];
	if (count - body > PD_INDEX_PAGE_WORDS)
		abort();
	for (; size >= 6; data += 6, size -= 6)
		memcpy(&words[(data[0] | data[1] << 8) % count], data + 2, 4);
	words[body - 1] = crc32_z(0, (uint8_t *)&words[body], (count - body) * 4);
	words[PD_AT_CHECKSUM] = crc32_z(0, (uint8_t *)&words[sealed], (body - sealed) * 4);
}

static void ask(struct pd_binary *binary)
{
	PD_SCOPED(pd_probe_tables) tables = { 0 };
	PD_SCOPED(pd_probe_set) set = { 0 };
	PD_SCOPED(pd_filter) filter = { 0 };
	PD_SCOPED(pd_sink) sink = discarding_sink();
	const struct pd_range everywhere = { 0, UINT64_MAX };
	const struct pd_symbols *symbols;
	const struct pd_out out = { .sink = &sink, .file = "app" };
	const struct pd_listing listing = { &tables.probes, &tables.names, &filter, .jobs = 1 };
	if (!succeeds(pd_probe_tables_open(binary, &tables)) ||
	    !succeeds(pd_probe_tables_symbols_named(&tables, pd_guid(pd_bytes_of("main")),
						    &symbols)) ||
	    !succeeds(pd_probe_tables_select(&tables, (struct pd_selection){ &everywhere, 1 }, true,
					     &set)))
		abort();
	if (succeeds(pd_filter_add(&filter, binary, "work")) &&
	    succeeds(pd_probe_tables_load_matching(&tables, &filter)))
		succeeds(pd_render_probes(&out, &listing));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pd_binary_options options = { .jobs = 1 };
	const struct pd_elf *program = pd_binary_elf(fixed_program("build/fuzz/index/app"));
	PD_SCOPED(pd_sink) index = { 0 };
	if (!succeeds(pd_make_index(copy_of(program), &options, &index)))
		abort();
	change((uint32_t *)index.data, index.size / 4, data, size);
	const struct pd_bytes bytes = pd_sink_bytes(&index);
	struct pd_elf *elf = copy_of(program);
	PD_AUTO(pd_binary) *binary = NULL;
	if (!succeeds(pd_elf_overlay(elf, PD_INDEX_SECTION, &bytes, 1)) ||
	    !succeeds(pd_binary_create(elf, &options, &binary)))
		abort();
	ask(binary);
	return 0;
}
