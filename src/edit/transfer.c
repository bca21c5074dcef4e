#include "edit/transfer.h"

#include "edit/bolt.h"
#include "edit/bolt_note.h"
#include "object/elf/contents.h"
#include "object/elf/producer.h"

/* Whether both have build IDs and these differ, but for the last bit, which BOLT flips. */
static bool ids_differ(const struct pd_elf *original, const struct pd_elf *file)
{
	const struct pd_bytes a = original->build_id, b = file->build_id;
	return a.size && b.size &&
	       (a.size != b.size || memcmp(a.data, b.data, a.size - 1) != 0 ||
		(a.data[a.size - 1] ^ b.data[a.size - 1]) > 1);
}

/*
 * Whether `holder` has every code section of `other`, with the same address and bytes. A debug file
 * has no bytes to compare, so for it an equal build ID is enough.
 */
static bool has_code_of(const struct pd_elf *holder, const struct pd_elf *other, bool has_same_id)
{
	pd_vec_each(section, &other->sections) {
		if (!pd_elf_is_code(section) || !section->size)
			continue;
		const struct pd_elf_section *counterpart = pd_elf_same_section(holder, section);
		if (!counterpart)
			return false;
		const struct pd_section a = pd_elf_stored(other, section);
		const struct pd_section b = pd_elf_stored(holder, counterpart);
		if (a.size && b.size ? memcmp(a.data, b.data, a.size) != 0 : !has_same_id)
			return false;
	}
	return true;
}

static struct pd_error *check_same_code(const struct pd_elf *original, struct pd_elf *file)
{
	const struct pd_bytes id = original->build_id;
	const bool has_same_id = id.size && pd_bytes_equal(id, file->build_id);
	if (file->sections.count > 1 && has_code_of(file, original, has_same_id) &&
	    has_code_of(original, file, has_same_id))
		return NULL;
	if (pd_producer_of(file).is_bolt)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: BOLT rewrote it, and there is no " PD_BAT_SECTION
			" to say where the code went; run BOLT with --enable-bat and, if strip removed the note, name the debug file with --debug-file",
			file->path);
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: it was not made from %s by strip or a rename: the code differs; after BOLT it needs --enable-bat, and for any other tool --relocate takes a map",
		file->path, original->path);
}

/* Why `file` cannot come from `original` by any tool, or NULL. */
static const char *why_unrelated(struct pd_elf *original, struct pd_elf *file)
{
	if (original->header.e_machine != file->header.e_machine ||
	    original->big_endian != file->big_endian || original->is_32 != file->is_32)
		return "the machines differ";
	if (ids_differ(original, file))
		return "the build IDs differ";
	const struct pd_bytes descriptors = pd_elf_peek(file, PD_DESC_SECTION);
	if (descriptors.size &&
	    !pd_bytes_equal(descriptors, pd_elf_peek(original, PD_DESC_SECTION)))
		return "their functions or checksums differ";
	return NULL;
}

/*
 * BOLT misplaces and drops probes. --verify looks for that only in probes that are in BOLT's form,
 * which a copy would not keep.
 */
static struct pd_error *require_not_bolts(struct pd_binary *original)
{
	const struct pd_probes *probes;
	PD_TRY(pd_binary_probes(original, &probes));
	if (!pd_probes_are_bolts(probes))
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: BOLT wrote its probes, and may have misplaced or dropped some; give --probes-from the linker's output, which BOLT was run on",
		pd_binary_elf(original)->path);
}

struct pd_error *pd_transfer_plan(struct pd_binary *original, struct pd_binary *file,
				  struct pd_transfer *ret)
{
	*ret = (struct pd_transfer){ .blocks.path = PD_BAT_SECTION, .calls.path = PD_BAT_SECTION };
	struct pd_elf *before = pd_binary_elf(original), *after = pd_binary_elf(file);
	const char *why = why_unrelated(before, after);
	if (why)
		return pd_not_made_from(before, after, why, (struct pd_bytes){ 0 });
	PD_TRY(require_not_bolts(original));

	/*
	 * The original may still be BOLT's output, with probes that an edit has put right. BOLT
	 * refuses its own output, so then only strip can have run since.
	 */
	ret->is_bolt = pd_binary_holder(file, PD_BAT_SECTION) && !pd_producer_of(before).is_bolt;
	return ret->is_bolt ? pd_bolt_maps(original, file, ret) : check_same_code(before, after);
}
