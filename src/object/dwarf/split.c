#include "object/dwarf/split.h"

#include <dwarf.h>
#include <errno.h>
#include <unistd.h>

#include "object/dwarf/package.h"

/* What keeps one split unit's DIEs alive. */
struct opened_unit {
	struct pd_package *file; /* its .dwo file, or NULL if it is in the package */
	struct pd_memory_elf image;
	Dwarf *handle;
};

struct pd_split {
	struct pd_package *package; /* or NULL */
	PD_VEC(struct opened_unit) opened;
};

static void opened_unit_deinit(struct opened_unit *unit)
{
	dwarf_end(unit->handle);
	pd_memory_elf_deinit(&unit->image);
	pd_package_destroy(unit->file);
}

void pd_split_destroy(struct pd_split *split)
{
	if (!split)
		return;
	pd_vec_each(unit, &split->opened)
		opened_unit_deinit(unit);
	pd_vec_free(&split->opened);
	pd_package_destroy(split->package);
	free(split);
}

/* Opens the file whose path has been written to `path`, if it exists, and empties `path`. */
static struct pd_error *open_if_there(struct pd_sink *path, struct pd_package **ret)
{
	pd_put_char(path, '\0');
	path->size = 0;
	if (path->error)
		return pd_no_memory();
	const char *text = (const char *)path->data;
	return access(text, F_OK) ? NULL : pd_package_open(text, ret);
}

/* Opens FILE.dwp or, for app.debug, also app.dwp. */
static struct pd_error *open_package(const struct pd_elf *elf, struct pd_package **ret)
{
	struct pd_bytes stems[2] = { pd_bytes_of(elf->path) }, extension;
	pd_bytes_cut_last(stems[0], '.', &stems[1], &extension);
	PD_SCOPED(pd_sink) path = { 0 };
	for (size_t i = 0; !*ret && i <= pd_bytes_is(extension, "debug"); i++) {
		pd_put_bytes(&path, stems[i]);
		pd_put(&path, ".dwp");
		PD_TRY(open_if_there(&path, ret));
	}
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

/* Leaves `ret` alone if there is no such unit. A .dwo file has type units too. */
static void find_unit(Dwarf *handle, uint64_t wanted, Dwarf_Die *ret)
{
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(handle, unit, &unit, NULL, NULL, &die, NULL);) {
		uint64_t id = 0;
		dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
		if (die.cu && id == wanted) {
			*ret = die;
			return;
		}
	}
}

/*
 * Looks for the skeleton's split unit in `source`. If it is there, the contents of `opened` are
 * taken over.
 */
static struct pd_error *follow_into(struct pd_dwarf *dwarf, struct pd_unit *unit,
				    const struct pd_package *source, struct opened_unit *opened)
{
	uint64_t id = 0;
	dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	struct pd_section parts[PD_UNIT_PARTS];
	PD_TRY(pd_package_parts(source, id, parts));
	if (!parts[PD_PART_INFO].size)
		return NULL;
	PD_TRY(slice_program_section(dwarf, &unit->die, ".debug_addr",
				     (uint32_t[]){ DW_AT_addr_base, DW_AT_GNU_addr_base },
				     &parts[PD_PART_ADDRESSES]));
	PD_TRY(slice_program_section(dwarf, &unit->die, ".debug_ranges",
				     (uint32_t[]){ DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base },
				     &parts[PD_PART_RANGES]));
	PD_TRY(pd_dwarf_begin(dwarf, pd_package_elf(source), parts, PD_UNIT_PARTS, &opened->image,
			      &opened->handle));
	Dwarf_Die die = { 0 };
	errno = 0;
	find_unit(opened->handle, id, &die);
	if (!die.cu)
		return errno == ENOMEM ? pd_no_memory() : NULL;
	if (!pd_vec_push(&dwarf->split->opened, *opened))
		return pd_no_memory();
	*opened = (struct opened_unit){ 0 };
	dwarf_lowpc(&unit->die, &unit->base);
	unit->die = die;
	return NULL;
}

/* Whether the unit's DIE has been replaced by that of its split unit. */
static bool is_followed(const struct pd_dwarf *dwarf, const struct pd_unit *unit)
{
	return dwarf_cu_getdwarf(unit->die.cu) != dwarf->handle;
}

/*
 * Tries the path that joins three parts, starting from the last one that is absolute. The first two
 * may be empty.
 */
static struct pd_error *try_dwo(struct pd_dwarf *dwarf, struct pd_unit *unit,
				const struct pd_bytes parts[3])
{
	PD_SCOPED(pd_sink) path = { 0 };
	for (size_t i = 0; i < 3; i++) {
		path.size = pd_bytes_starts(parts[i], "/") ? 0 : path.size;
		pd_put(&path, path.size ? "/" : "");
		pd_put_bytes(&path, parts[i]);
	}
	PD_SCOPED(opened_unit) opened = { 0 };
	PD_TRY(open_if_there(&path, &opened.file));
	return opened.file ? follow_into(dwarf, unit, opened.file, &opened) : NULL;
}

/* Looks beside the program, and then where the unit was compiled, which may be a relative path. */
static struct pd_error *follow_into_dwo(struct pd_dwarf *dwarf, struct pd_unit *unit,
					struct pd_bytes name)
{
	PD_FREE char *real_path = realpath(dwarf->elf->path, NULL);
	if (!real_path && errno == ENOMEM)
		return pd_no_memory();
	struct pd_bytes home = { 0 }, base;
	if (real_path)
		pd_bytes_cut_last(pd_bytes_of(real_path), '/', &home, &base);
	const struct pd_bytes directory = pd_bytes_of(unit->directory ? unit->directory : "");
	const struct pd_bytes paths[][3] = { { home, { 0 }, name },
					     { home, directory, name },
					     { { 0 }, directory, name } };
	for (size_t i = 0; i < PD_COUNT(paths) && !is_followed(dwarf, unit); i++)
		PD_TRY(try_dwo(dwarf, unit, paths[i]));
	return NULL;
}

struct pd_error *pd_split_follow(struct pd_dwarf *dwarf, struct pd_unit *unit)
{
	if (!dwarf->split) {
		dwarf->split = calloc(1, sizeof(*dwarf->split));
		PD_TRY(dwarf->split ? open_package(dwarf->elf, &dwarf->split->package)
				    : pd_no_memory());
	}
	PD_SCOPED(opened_unit) opened = { 0 };
	if (dwarf->split->package)
		PD_TRY(follow_into(dwarf, unit, dwarf->split->package, &opened));
	const char *name = pd_dwo_name(&unit->die);
	if (name && !is_followed(dwarf, unit))
		PD_TRY(follow_into_dwo(dwarf, unit, pd_bytes_of(name)));
	if (is_followed(dwarf, unit))
		return NULL;
	return pd_error_create(
		PD_ERROR_ABSENT,
		"%s: cannot find this build's split DWARF in %s, so its lines come without functions and inlined calls; put its .dwp beside the file, or its .dwo files where they were compiled",
		dwarf->elf->path, name ? name : "a .dwo file");
}
