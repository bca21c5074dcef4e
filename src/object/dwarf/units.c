/* Opening DWARF, the index of units by address, and their line tables. */
#include <dwarf.h>
#include <errno.h>
#include <inttypes.h>

#include "base/bounds.h"
#include "base/paths.h"
#include "object/dwarf/offset_addresses.h"
#include "object/dwarf/split.h"
#include "object/elf/contents.h"
#include "object/elf/symtab.h"

#define NO_LINES UINT64_MAX

void pd_dwarf_report(struct pd_dwarf *dwarf, struct pd_error *error)
{
	if (!error)
		return;
	if (pd_error_is_no_memory(error)) {
		if (!dwarf->out_of_memory)
			pd_report_no_memory(dwarf->reporter);
		dwarf->out_of_memory = true;
		return;
	}
	if (dwarf->warnings < PD_MAX_DWARF_WARNINGS)
		pd_warn(dwarf->reporter, "%s; source positions from there are left out",
			pd_error_message(error));
	else if (dwarf->warnings == PD_MAX_DWARF_WARNINGS)
		pd_warn(dwarf->reporter,
			"%s: more of its DWARF is damaged; llvm-dwarfdump --verify lists it all",
			dwarf->elf->path);
	dwarf->warnings++;
	pd_error_destroy(error);
}

static void report_damage(struct pd_dwarf *dwarf, const char *what)
{
	pd_dwarf_report(dwarf, pd_error_create(PD_ERROR_MALFORMED, "%s: .debug_info: %s",
					       dwarf->elf->path, what));
}

static void report_no_memory(void *dwarf)
{
	pd_dwarf_report(dwarf, pd_no_memory());
}

struct pd_error *pd_dwarf_failure(const struct pd_dwarf *dwarf)
{
	return dwarf && dwarf->out_of_memory ? pd_no_memory() : NULL;
}

struct pd_error *pd_dwarf_require_whole(const struct pd_dwarf *dwarf)
{
	PD_TRY(pd_dwarf_failure(dwarf));
	if (!dwarf->warnings && !dwarf->missed_split_unit)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: the result would be incomplete, since part of the DWARF is %s",
		dwarf->elf->path,
		dwarf->warnings ? "damaged; build it again, or give a sound copy with --debug-file"
				: "in .dwo files or a .dwp that were not found; put them in place");
}

struct pd_error *pd_dwarf_error(const struct pd_elf *elf, const char *section, uint64_t offset)
{
	/* libdw's error codes are private, and it overwrites the one for lack of memory. */
	if (errno == ENOMEM)
		return pd_no_memory();
	const char *why = dwarf_errmsg(0);
	return pd_error_create(PD_ERROR_MALFORMED, "%s: %s+0x%" PRIx64 ": %s", elf->path, section,
			       offset, why ? why : "invalid DWARF");
}

struct pd_error *pd_dwarf_die_error(const struct pd_dwarf *dwarf, Dwarf_Die *die)
{
	const bool is_split = dwarf_cu_getdwarf(die->cu) != dwarf->handle;
	return pd_dwarf_error(dwarf->elf, is_split ? ".debug_info.dwo" : ".debug_info",
			      dwarf_dieoffset(die));
}

/* Linkers put discarded code at 0, 1 or -1, none of which is in an executable section. */
static bool is_live(const struct pd_elf *elf, uint64_t address)
{
	return pd_elf_is_code(pd_elf_section_at(elf, address));
}

static struct pd_error *add_range(const struct pd_dwarf *dwarf, struct pd_interval range,
				  struct pd_intervals *ranges)
{
	return range.start < range.end && is_live(dwarf->elf, range.start) &&
			       !pd_vec_push(ranges, range)
		       ? pd_no_memory()
		       : NULL;
}

struct pd_error *pd_dwarf_ranges(const struct pd_dwarf *dwarf, const struct pd_unit *unit,
				 Dwarf_Die *die, uint32_t value, struct pd_intervals *ranges)
{
	Dwarf_Addr base, start, end;
	if (pd_offset_address_range(die, &start, &end))
		return add_range(dwarf, (struct pd_interval){ start, end, value }, ranges);
	ptrdiff_t next = 0;
	const bool may_lack_base = unit->base && dwarf_hasattr(die, DW_AT_ranges);
	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		if (may_lack_base && !base) {
			start += unit->base;
			end += unit->base;
		}
		PD_TRY(add_range(dwarf, (struct pd_interval){ start, end, value }, ranges));
	}
	return next < 0 ? pd_dwarf_die_error(dwarf, die) : NULL;
}

/*
 * There may be more sections of this name, which hold type units: in groups in an object, and
 * before the one that is wanted in GCC's .dwo files.
 */
struct pd_error *pd_dwarf_section(struct pd_elf *elf, const char *name, struct pd_section *ret)
{
	const struct pd_elf_section *wanted = NULL;
	pd_elf_each(section, elf, name)
		wanted = section->flags & SHF_GROUP ? wanted : section;
	*ret = (struct pd_section){ .path = elf->path };
	if (wanted)
		PD_TRY(pd_elf_contents(elf, wanted, ret));
	ret->name = name; /* which for .zdebug_info is the name that libdw needs */
	return NULL;
}

const char *pd_dwo_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(dwarf_attr(die, DW_AT_dwo_name, &attribute));
	return name ? name : dwarf_formstring(dwarf_attr(die, DW_AT_GNU_dwo_name, &attribute));
}

/* Reads a string section up to its last NUL, because libdw would read past the end to find one. */
static struct pd_error *read_strings(struct pd_elf *elf, const char *name, struct pd_section *ret)
{
	PD_TRY(pd_dwarf_section(elf, name, ret));
	ret->size = pd_elf_strings(*ret).size;
	return NULL;
}

struct pd_error *pd_dwarf_begin(struct pd_dwarf *dwarf, const struct pd_elf *elf,
				struct pd_section *sections, size_t count,
				struct pd_memory_elf *image, Dwarf **ret)
{
	PD_TRY(pd_spell_out_offset_addresses(elf, &dwarf->arena, &sections[0], &sections[1]));
	PD_TRY(pd_memory_elf_open(elf, sections, count, image));
	*ret = dwarf_begin_elf(image->handle, DWARF_C_READ, NULL);
	struct pd_error *error = *ret ? NULL : pd_dwarf_error(elf, sections[0].name, 0);
	pd_memory_elf_close_path(image);
	return error;
}

/* Gives the file's debug sections to libdw. Without .debug_info, dwarf->handle stays NULL. */
static struct pd_error *begin(struct pd_dwarf *dwarf)
{
	static const char *const others[] = {
		".debug_addr",	      ".debug_ranges",	   ".debug_rnglists",
		".debug_str_offsets", ".gnu_debugaltlink",
	};
	enum {
		INFO,
		ABBREVIATIONS,
		LINES,
		STRINGS,
		LINE_STRINGS,
		OTHERS
	};
	struct pd_section sections[OTHERS + PD_COUNT(others)];
	PD_TRY(pd_dwarf_section(dwarf->elf, ".debug_info", &sections[INFO]));
	if (!sections[INFO].size)
		return NULL;
	PD_TRY(pd_dwarf_section(dwarf->elf, ".debug_abbrev", &sections[ABBREVIATIONS]));
	PD_TRY(pd_dwarf_section(dwarf->elf, ".debug_line", &sections[LINES]));
	PD_TRY(read_strings(dwarf->elf, ".debug_str", &sections[STRINGS]));
	PD_TRY(read_strings(dwarf->elf, ".debug_line_str", &sections[LINE_STRINGS]));
	for (size_t i = 0; i < PD_COUNT(others); i++)
		PD_TRY(pd_dwarf_section(dwarf->elf, others[i], &sections[OTHERS + i]));
	dwarf->line_reporter =
		(struct pd_reporter){ .no_memory = report_no_memory, .context = dwarf };
	dwarf->line_input = (struct pd_line_input){
		.lines = sections[LINES],
		.strings = { sections[STRINGS].data, sections[STRINGS].size },
		.line_strings = { sections[LINE_STRINGS].data, sections[LINE_STRINGS].size },
		.is_live = is_live,
		.elf = dwarf->elf,
		.reporter = &dwarf->line_reporter,
	};
	return pd_dwarf_begin(dwarf, dwarf->elf, sections, PD_COUNT(sections), &dwarf->image,
			      &dwarf->handle);
}

/* Adds a unit and its address ranges, unless it has no code. */
static struct pd_error *add_unit(struct pd_dwarf *dwarf, Dwarf_Die *die, bool is_skeleton)
{
	/*
	 * Finding the first child reads past every attribute, and so proves that they are in
	 * bounds.
	 */
	Dwarf_Die child;
	if (dwarf_tag(die) == DW_TAG_invalid || dwarf_child(die, &child) < 0)
		return pd_dwarf_die_error(dwarf, die);
	Dwarf_Attribute attribute;
	struct pd_unit unit = {
		.die = *die,
		.is_skeleton = is_skeleton,
		.lines_offset = NO_LINES,
		.directory = dwarf_formstring(dwarf_attr(die, DW_AT_comp_dir, &attribute)),
	};
	if (dwarf_attr(die, DW_AT_stmt_list, &attribute) &&
	    dwarf_formudata(&attribute, &unit.lines_offset))
		pd_dwarf_report(dwarf, pd_dwarf_die_error(dwarf, die));

	const size_t before = dwarf->by_address.count;
	struct pd_error *error = pd_dwarf_ranges(dwarf, &unit, die, (uint32_t)dwarf->units.count,
						 &dwarf->by_address);
	if (!error && dwarf->by_address.count > before && !pd_vec_push(&dwarf->units, unit))
		error = pd_no_memory();
	if (error)
		dwarf->by_address.count = before;
	return error;
}

/*
 * Lists the units. Their addresses come from their own DIEs, since clang writes no .debug_aranges.
 */
static void list_units(struct pd_dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;
	int status;
	while (!(status = dwarf_get_units(dwarf->handle, unit, &unit, NULL, &type, &die, NULL))) {
		/* libdw keeps a unit whose table of abbreviations it could not allocate. */
		if (errno == ENOMEM)
			break;
		if (!die.cu)
			report_damage(dwarf, "a unit of an unknown version or type");
		/*
		 * libdw takes a skeleton of DWARF 4 for a split unit if -fsplit-dwarf-inlining
		 * filled it.
		 */
		else if (type == DW_UT_compile || type == DW_UT_skeleton ||
			 type == DW_UT_split_compile)
			pd_dwarf_report(dwarf, add_unit(dwarf, &die, type != DW_UT_compile));
	}
	if (errno == ENOMEM)
		pd_dwarf_report(dwarf, pd_no_memory());
	else if (status < 0)
		report_damage(dwarf, "a unit's header is damaged");
}

/*
 * Finds the directory that holds those in which the units were compiled. The first and last units
 * may be the system's, such as crt1.o. So the search starts from the middle one, and passes over
 * any that shares no directory with it.
 */
static struct pd_error *find_folder(struct pd_dwarf *dwarf)
{
	const char *middle =
		dwarf->units.count ? dwarf->units.items[dwarf->units.count / 2].directory : NULL;
	if (!middle)
		return NULL;
	struct pd_bytes folder = pd_bytes_of(middle);
	pd_vec_each(unit, &dwarf->units) {
		const size_t shared =
			unit->directory
				? pd_shared_directories(folder, pd_bytes_of(unit->directory))
				: 0;
		folder.size = shared ? shared : folder.size;
	}
	dwarf->folder = (const char *)pd_arena_copy(&dwarf->arena, folder).data;
	return dwarf->folder ? NULL : pd_no_memory();
}

struct pd_error *pd_dwarf_open(struct pd_elf *elf, const struct pd_reporter *reporter,
			       struct pd_dwarf **ret)
{
	PD_AUTO(pd_dwarf) *dwarf = calloc(1, sizeof(*dwarf));
	if (!dwarf)
		return pd_no_memory();
	dwarf->elf = elf;
	dwarf->reporter = reporter;
	errno = 0;
	if (elf)
		pd_dwarf_report(dwarf, begin(dwarf));
	if (dwarf->handle)
		list_units(dwarf);
	PD_TRY(find_folder(dwarf));
	/* GNU ld points a discarded copy of an inline function at the kept one, the first. */
	if (!pd_intervals_flatten(&dwarf->by_address, PD_LOWEST_WINS))
		return pd_no_memory();
	PD_TRY(pd_dwarf_failure(dwarf));
	*ret = PD_TAKE(dwarf);
	return NULL;
}

void pd_dwarf_destroy(struct pd_dwarf *dwarf)
{
	if (!dwarf)
		return;
	pd_vec_each(unit, &dwarf->units)
		pd_unit_drop_scopes(unit);
	pd_vec_each(table, &dwarf->tables)
		pd_line_table_deinit(*table);
	pd_vec_free(&dwarf->units);
	pd_vec_free(&dwarf->by_address);
	pd_vec_free(&dwarf->tables);
	pd_vec_free(&dwarf->functions);
	pd_vec_free(&dwarf->frames);
	pd_u64map_deinit(&dwarf->table_by_offset);
	pd_u64map_deinit(&dwarf->function_by_die);
	pd_split_destroy(dwarf->split);
	dwarf_end(dwarf->handle);
	pd_memory_elf_deinit(&dwarf->image);
	pd_arena_deinit(&dwarf->arena);
	free(dwarf);
}

uint32_t pd_dwarf_unit_count(const struct pd_dwarf *dwarf)
{
	return (uint32_t)dwarf->units.count;
}

uint32_t pd_dwarf_unit_at(const struct pd_dwarf *dwarf, uint64_t address)
{
	return pd_intervals_find(&dwarf->by_address, address);
}

const struct pd_interval *pd_dwarf_units_from(const struct pd_dwarf *dwarf, uint64_t address,
					      size_t *ret_count)
{
	const struct pd_intervals *parts = &dwarf->by_address;
	size_t first = pd_vec_count_up_to(parts, address);
	first -= first && address < parts->items[first - 1].end;
	*ret_count = parts->count - first;
	return *ret_count ? &parts->items[first] : NULL;
}

struct pd_bytes pd_dwarf_unit_producer(struct pd_dwarf *dwarf, uint32_t index)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(
		dwarf_attr(&dwarf->units.items[index].die, DW_AT_producer, &attribute));
	return pd_bytes_of(text ? text : "");
}

bool pd_dwarf_unit_has_discriminators(const struct pd_dwarf *dwarf, uint32_t index)
{
	Dwarf_Half version = 0;
	dwarf_cu_info(dwarf->units.items[index].die.cu, &version, NULL, NULL, NULL, NULL, NULL,
		      NULL);
	return version >= 4;
}

bool pd_dwarf_is_damaged(const struct pd_dwarf *dwarf)
{
	return dwarf->warnings;
}

/* A table is read once, however many units name it. */
static struct pd_error *read_lines(struct pd_dwarf *dwarf, struct pd_unit *unit)
{
	uint32_t *known = pd_u64map_at(&dwarf->table_by_offset, unit->lines_offset);
	if (known && *known != PD_NONE) {
		unit->lines = dwarf->tables.items[*known];
		return NULL;
	}
	struct pd_line_table *table = pd_arena_alloc(&dwarf->arena, sizeof(*table));
	if (!known || !table || !pd_vec_push(&dwarf->tables, table))
		return pd_no_memory();
	*known = (uint32_t)dwarf->tables.count - 1;
	unit->lines = table;
	struct pd_error *error =
		pd_line_table_read(&dwarf->line_input, unit->lines_offset, unit->directory, table);
	table->folder = dwarf->folder;
	return error;
}

struct pd_line_table *pd_dwarf_lines(struct pd_dwarf *dwarf, uint32_t index)
{
	struct pd_unit *unit = &dwarf->units.items[index];
	if (!unit->lines) {
		unit->lines = &dwarf->no_lines;
		if (unit->lines_offset != NO_LINES)
			pd_dwarf_report(dwarf, read_lines(dwarf, unit));
	}
	return unit->lines;
}

const struct pd_line_row *pd_dwarf_row(struct pd_dwarf *dwarf, uint64_t address)
{
	const uint32_t unit = pd_dwarf_unit_at(dwarf, address);
	return unit == PD_NONE ? NULL : pd_line_table_find(pd_dwarf_lines(dwarf, unit), address);
}
