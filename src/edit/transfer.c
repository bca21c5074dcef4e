#include "edit/transfer.h"

#include "edit/bolt.h"
#include "edit/bolt_note.h"
#include "object/elf/contents.h"
#include "object/elf/producer.h"

/* BOLT flips the last bit of the build ID. */
static bool ids_differ(const struct pd_elf *original, const struct pd_elf *file)
{
	const struct pd_bytes a = pd_elf_build_id(original), b = pd_elf_build_id(file);
	return a.size && b.size &&
	       (a.size != b.size || memcmp(a.data, b.data, a.size - 1) != 0 ||
		(a.data[a.size - 1] ^ b.data[a.size - 1]) > 1);
}

/* A debug file has the layout and no bytes, so its build ID must vouch for those. */
static bool has_code_of(const struct pd_elf *holder, const struct pd_elf *other, bool is_vouched)
{
	pd_vec_each(section, &other->sections) {
		if (!pd_elf_is_code(section) || !section->size)
			continue;
		const struct pd_elf_section *twin = pd_elf_section_at(holder, section->address);
		if (!twin || twin->address != section->address || twin->size != section->size)
			return false;
		const struct pd_section a = pd_elf_stored(other, section);
		const struct pd_section b = pd_elf_stored(holder, twin);
		if (a.size && b.size ? memcmp(a.data, b.data, a.size) != 0 : !is_vouched)
			return false;
	}
	return true;
}

static struct pd_error *check_same_code(const struct pd_elf *original, struct pd_elf *file)
{
	const struct pd_bytes id = pd_elf_build_id(original);
	const bool is_vouched = id.size && pd_bytes_equal(id, pd_elf_build_id(file));
	if (file->sections.count > 1 && has_code_of(file, original, is_vouched) &&
	    has_code_of(original, file, is_vouched))
		return NULL;
	if (pd_producer_of(file).is_bolt)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: BOLT rewrote it, and there is no " PD_BAT_SECTION
			" to say where the code went; run BOLT with --enable-bat and strip only afterwards, or give a map with --relocate",
			file->path);
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: it was not made from %s by strip or a rename: the code differs; after BOLT it needs --enable-bat, and for any other tool --relocate takes a map",
		file->path, original->path);
}

struct pd_error *pd_transfer_plan(struct pd_binary *original, struct pd_binary *file,
				  struct pd_transfer *ret)
{
	const struct pd_bytes none = { 0 };
	*ret = (struct pd_transfer){ .blocks.path = PD_BAT_SECTION, .calls.path = PD_BAT_SECTION };
	if (pd_binary_elf(original)->header.e_machine != pd_binary_elf(file)->header.e_machine ||
	    pd_binary_elf(original)->big_endian != pd_binary_elf(file)->big_endian ||
	    pd_binary_elf(original)->is_32 != pd_binary_elf(file)->is_32)
		return pd_not_made_from(pd_binary_elf(original), pd_binary_elf(file),
					"the machines differ", none);
	if (ids_differ(pd_binary_elf(original), pd_binary_elf(file)))
		return pd_not_made_from(pd_binary_elf(original), pd_binary_elf(file),
					"the build IDs differ", none);
	const struct pd_bytes descriptors = pd_elf_peek(pd_binary_elf(file), PD_DESC_SECTION);
	if (descriptors.size &&
	    !pd_bytes_equal(descriptors, pd_elf_peek(pd_binary_elf(original), PD_DESC_SECTION)))
		return pd_not_made_from(pd_binary_elf(original), pd_binary_elf(file),
					"their functions or checksums differ", none);

	/* BOLT refuses its own output, so an original that it wrote can only have been stripped. */
	ret->is_bolt = pd_elf_find(pd_binary_elf(file), PD_BAT_SECTION, NULL) &&
		       !pd_producer_of(pd_binary_elf(original)).is_bolt;
	return ret->is_bolt ? pd_bolt_maps(original, file, ret)
			    : check_same_code(pd_binary_elf(original), pd_binary_elf(file));
}
