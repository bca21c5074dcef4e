/*
 * A package concatenates each section of all the .dwo files. Its .debug_cu_index says which slice
 * of each belongs to which unit (DWARF 5, section 7.3.5):
 *
 *   header     version, and the numbers of columns, rows and slots, 4 bytes each
 *   slots      the 8-byte ID of each slot's unit, and then the 4-byte number of its row
 *   columns    which section each column is about, 4 bytes each
 *   offsets    rows x columns, 4 bytes each
 *   sizes      the same
 */
#include "object/dwarf/package.h"

#include <dwarf.h>
#include <unistd.h>

#include "base/mapping.h"
#include "object/dwarf/internal.h"

static const char *const part_names[PD_UNIT_PARTS] = {
	".debug_info.dwo", ".debug_abbrev.dwo", ".debug_str_offsets.dwo", ".debug_rnglists.dwo",
	".debug_str.dwo",  ".debug_addr.dwo",	".debug_ranges.dwo",
};

static const uint32_t column_ids[PD_INDEXED_PARTS] = { DW_SECT_INFO, DW_SECT_ABBREV,
						       DW_SECT_STR_OFFSETS, DW_SECT_RNGLISTS };

#define INDEX_HEADER_BYTES 16

struct pd_package {
	struct pd_mapping mapping;
	struct pd_elf *elf;
	struct pd_section index, parts[PD_PACKED_PARTS];
	/*
	 * The index is GNU's version 2, from before DWARF 5. There, column 8 is macros, not range
	 * lists.
	 */
	bool is_gnu;
	uint32_t columns, rows, slots;
	struct pd_u64map row_by_id;
};

void pd_package_destroy(struct pd_package *package)
{
	if (!package)
		return;
	pd_u64map_deinit(&package->row_by_id);
	pd_elf_destroy(package->elf);
	pd_mapping_deinit(&package->mapping);
	free(package);
}

static struct pd_error *read_index(struct pd_package *package)
{
	struct pd_cursor ids = pd_cursor_at(&package->index, 0);
	package->is_gnu = pd_cursor_u32(&ids) == 2;
	package->columns = pd_cursor_u32(&ids);
	package->rows = pd_cursor_u32(&ids);
	package->slots = pd_cursor_u32(&ids);
	const uint64_t cells = (uint64_t)package->columns * package->rows;
	if (package->columns > DW_SECT_RNGLISTS ||
	    package->slots * 12ull + package->columns * 4ull + cells * 8 > pd_cursor_left(&ids))
		pd_cursor_fail(&ids, "the tables of the index do not fit in it");
	PD_TRY(pd_cursor_error(&ids));
	struct pd_cursor rows =
		pd_cursor_at(&package->index, INDEX_HEADER_BYTES + package->slots * 8ull);
	for (uint32_t i = 0; i < package->slots; i++) {
		const uint64_t id = pd_cursor_u64(&ids);
		const uint32_t row = pd_cursor_u32(&rows);
		if (!row || row > package->rows)
			continue;
		uint32_t *slot = pd_u64map_at(&package->row_by_id, id);
		if (!slot)
			return pd_no_memory();
		*slot = row - 1;
	}
	return NULL;
}

static struct pd_error *load(struct pd_package *package, const char *path)
{
	PD_TRY(pd_mapping_open(path, &package->mapping));
	/*
	 * Close the file now, or a program with thousands of .dwo files would run out of
	 * descriptors.
	 */
	close(package->mapping.fd);
	package->mapping.fd = -1;
	PD_TRY(pd_elf_open(path, package->mapping.bytes, true, &package->elf));
	for (size_t i = 0; i < PD_PACKED_PARTS; i++)
		PD_TRY(pd_dwarf_section(package->elf, part_names[i], &package->parts[i]));
	package->parts[PD_PART_STRINGS].size = pd_elf_strings(package->parts[PD_PART_STRINGS]).size;
	PD_TRY(pd_dwarf_section(package->elf, ".debug_cu_index", &package->index));
	return package->index.size ? read_index(package) : NULL;
}

struct pd_error *pd_package_open(const char *path, struct pd_package **ret)
{
	PD_AUTO(pd_package) *package = calloc(1, sizeof(*package));
	PD_TRY(package ? load(package, path) : pd_no_memory());
	*ret = PD_TAKE(package);
	return NULL;
}

const struct pd_elf *pd_package_elf(const struct pd_package *package)
{
	return package->elf;
}

/* Points `parts` at the slices of the package's sections that belong to the unit in `row`. */
static struct pd_error *slice_parts(const struct pd_package *package, uint32_t row,
				    struct pd_section *parts)
{
	const size_t row_bytes = package->columns * 4ull;
	const size_t start = INDEX_HEADER_BYTES + package->slots * 12ull;
	struct pd_cursor ids = pd_cursor_at(&package->index, start);
	struct pd_cursor offsets = pd_cursor_at(&package->index, start + (1ull + row) * row_bytes);
	struct pd_cursor sizes =
		pd_cursor_at(&package->index, start + (1ull + package->rows + row) * row_bytes);
	for (uint32_t column = 0; column < package->columns; column++) {
		const uint32_t id = pd_cursor_u32(&ids);
		const uint64_t offset = pd_cursor_u32(&offsets), size = pd_cursor_u32(&sizes);
		for (size_t i = 0; i < (package->is_gnu ? PD_PART_RANGE_LISTS : PD_INDEXED_PARTS);
		     i++) {
			if (id != column_ids[i] || !size)
				continue;
			if (offset + size > package->parts[i].size)
				pd_cursor_fail(&offsets, "a unit lies past the end of its section");
			PD_TRY(pd_cursor_error(&offsets));
			parts[i].data = package->parts[i].data + offset;
			parts[i].size = size;
		}
	}
	parts[PD_PART_STRINGS] = package->parts[PD_PART_STRINGS];
	return NULL;
}

struct pd_error *pd_package_parts(const struct pd_package *package, uint64_t id,
				  struct pd_section ret[PD_UNIT_PARTS])
{
	for (size_t i = 0; i < PD_UNIT_PARTS; i++) {
		ret[i] = (struct pd_section){ .name = part_names[i] };
		if (i < PD_PACKED_PARTS && !package->index.size)
			ret[i] = package->parts[i];
	}
	const uint32_t row = pd_u64map_get(&package->row_by_id, id);
	return row == PD_NONE ? NULL : slice_parts(package, row, ret);
}
