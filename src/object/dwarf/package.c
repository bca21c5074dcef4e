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
#include <stdio.h>
#include <unistd.h>

#include "base/mapping.h"
#include "object/elf/contents.h"

/*
 * The sections of one unit. Those before INDEXED_PARTS are sliced by the index, and those before
 * PACKED_PARTS are in the package.
 */
enum part {
	INFO,
	ABBREVIATIONS,
	STRING_OFFSETS,
	RANGE_LISTS,
	INDEXED_PARTS,
	STRINGS = INDEXED_PARTS,
	PACKED_PARTS,
	ADDRESSES = PACKED_PARTS, /* these two are in the program itself */
	RANGES,
	PARTS
};

static const char *const part_names[PARTS] = {
	".debug_info.dwo", ".debug_abbrev.dwo", ".debug_str_offsets.dwo", ".debug_rnglists.dwo",
	".debug_str.dwo",  ".debug_addr.dwo",	".debug_ranges.dwo",
};

static const uint32_t column_ids[INDEXED_PARTS] = { DW_SECT_INFO, DW_SECT_ABBREV,
						    DW_SECT_STR_OFFSETS, DW_SECT_RNGLISTS };

#define INDEX_HEADER_BYTES 16

struct opened_unit {
	struct pd_memory_elf image;
	Dwarf *handle;
};

struct pd_package {
	struct pd_mapping mapping;
	struct pd_elf *elf;
	struct pd_section index, parts[PACKED_PARTS];
	/*
	 * The index is GNU's version 2, from before DWARF 5. There, column 8 is macros, not range
	 * lists.
	 */
	bool is_gnu;
	uint32_t columns, rows, slots;
	struct pd_u64map row_by_id;
	PD_VEC(struct opened_unit) opened;
};

void pd_package_destroy(struct pd_package *package)
{
	if (!package)
		return;
	pd_vec_each(unit, &package->opened) {
		dwarf_end(unit->handle);
		pd_memory_elf_deinit(&unit->image);
	}
	pd_vec_free(&package->opened);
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
	PD_TRY(pd_elf_open(path, package->mapping.bytes, true, &package->elf));
	for (size_t i = 0; i < PACKED_PARTS; i++)
		PD_TRY(pd_dwarf_section(package->elf, part_names[i], &package->parts[i]));
	package->parts[STRINGS].size = pd_elf_strings(package->parts[STRINGS]).size;
	PD_TRY(pd_dwarf_section(package->elf, ".debug_cu_index", &package->index));
	return read_index(package);
}

/* Opens FILE.dwp or, for app.debug, also app.dwp. If there is none, the package stays empty. */
static struct pd_error *open_package(struct pd_dwarf *dwarf)
{
	dwarf->package = calloc(1, sizeof(*dwarf->package));
	if (!dwarf->package)
		return pd_no_memory();
	struct pd_bytes stems[2] = { pd_bytes_of(dwarf->elf->path) }, extension;
	pd_bytes_cut_last(stems[0], '.', &stems[1], &extension);
	for (size_t i = 0; i <= pd_bytes_is(extension, "debug"); i++) {
		PD_FREE char *path = NULL;
		if (asprintf(&path, "%.*s.dwp", PD_BYTES_ARG(stems[i])) < 0) {
			path = NULL;
			return pd_no_memory();
		}
		if (!access(path, F_OK))
			return load(dwarf->package, path);
	}
	return NULL;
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
		for (size_t i = 0; i < (package->is_gnu ? RANGE_LISTS : INDEXED_PARTS); i++) {
			if (id != column_ids[i] || !size)
				continue;
			if (offset + size > package->parts[i].size)
				pd_cursor_fail(&offsets, "a unit lies past the end of its section");
			PD_TRY(pd_cursor_error(&offsets));
			parts[i].data = package->parts[i].data + offset;
			parts[i].size = size;
		}
	}
	parts[STRINGS] = package->parts[STRINGS];
	return NULL;
}

/*
 * Points `ret` at the unit's entries in a section of the program itself. The skeleton says where
 * they start, in either of the two attributes `bases`.
 */
static struct pd_error *slice_program_section(struct pd_dwarf *dwarf, Dwarf_Die *skeleton,
					      const char *name, const uint32_t bases[2],
					      struct pd_section *ret)
{
	struct pd_section whole;
	PD_TRY(pd_dwarf_section(dwarf->elf, name, &whole));
	Dwarf_Attribute attribute;
	Dwarf_Word base = 0;
	if (dwarf_attr(skeleton, bases[0], &attribute) ||
	    dwarf_attr(skeleton, bases[1], &attribute))
		dwarf_formudata(&attribute, &base);
	if (base < whole.size) {
		ret->data = whole.data + base;
		ret->size = whole.size - base;
	}
	return NULL;
}

struct pd_error *pd_package_follow(struct pd_dwarf *dwarf, struct pd_unit *unit)
{
	if (!dwarf->package)
		PD_TRY(open_package(dwarf));
	struct pd_package *package = dwarf->package;
	uint64_t id = 0;
	dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	const uint32_t row = pd_u64map_get(&package->row_by_id, id);
	if (row == PD_NONE)
		return pd_error_create(PD_ERROR_ABSENT, "%s: no such unit", dwarf->elf->path);

	struct pd_section parts[PARTS];
	for (size_t i = 0; i < PARTS; i++)
		parts[i] = (struct pd_section){ .name = part_names[i] };
	PD_TRY(slice_parts(package, row, parts));
	PD_TRY(slice_program_section(dwarf, &unit->die, ".debug_addr",
				     (uint32_t[]){ DW_AT_addr_base, DW_AT_GNU_addr_base },
				     &parts[ADDRESSES]));
	PD_TRY(slice_program_section(dwarf, &unit->die, ".debug_ranges",
				     (uint32_t[]){ DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base },
				     &parts[RANGES]));
	if (!pd_vec_push(&package->opened, (struct opened_unit){ 0 }))
		return pd_no_memory();
	struct opened_unit *opened = pd_vec_last(&package->opened);
	PD_TRY(pd_dwarf_begin(package->elf, parts, PARTS, &opened->image, &opened->handle));

	Dwarf_CU *split = NULL;
	Dwarf_Die die = { 0 };
	if (dwarf_get_units(opened->handle, NULL, &split, NULL, NULL, &die, NULL) || !die.cu)
		return pd_dwarf_error(package->elf, part_names[INFO], 0);
	dwarf_lowpc(&unit->die, &unit->base);
	unit->die = die;
	return NULL;
}
