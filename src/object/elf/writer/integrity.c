#include "object/elf/writer/integrity.h"

#define MODULE_SIGNATURE "~Module signature appended~\n"

/* Where AppImage, Solaris's elfsign, bsign and older kernels' modules keep a signature. */
static const char *const signature_sections[] = { ".sha256_sig", ".SUNW_signature",
						  "signature",	 ".signature",
						  ".module_sig", ".note.module.sig" };

/* AppImage reserves its section, and leaves it zeroed until the file is signed. */
static bool has_signature_section(const struct pd_elf *elf)
{
	for (size_t i = 0; i < PD_COUNT(signature_sections); i++) {
		pd_elf_each(section, elf, signature_sections[i]) {
			const uint64_t size = pd_elf_stored(elf, section).size;
			/* A loaded section of that name is the program's own data. */
			if (!(section->flags & SHF_ALLOC) &&
			    !pd_is_zero_range(elf, section->offset, section->offset + size))
				return true;
		}
	}
	return false;
}

static bool has_module_signature(struct pd_bytes image)
{
	const size_t size = strlen(MODULE_SIGNATURE);
	return image.size >= size &&
	       pd_bytes_is(pd_bytes_skip(image, image.size - size), MODULE_SIGNATURE);
}

struct damage {
	/* Completes the sentence "the edit ...". NULL if there is no damage. */
	const char *what;
	const char *prevention, *cure;
};

/* A program finds its payload by its offset or from the end of the file, so both must stay. */
static struct damage find_damage(const struct pd_rewrite *rewrite)
{
	const struct pd_elf *elf = rewrite->elf;
	if (has_module_signature(elf->image) || has_signature_section(elf))
		return (struct damage){ "makes the file's signature invalid", "it is signed",
					"sign it again" };
	if (pd_elf_is_debug_only(elf))
		return (struct damage){
			"changes the CRC by which a program's .gnu_debuglink knows this debug file",
			"the debug file is split off",
			"replace the link with objcopy --add-gnu-debuglink"
		};
	if (rewrite->appended.size &&
	    (rewrite->appended.has_moved || rewrite->size != elf->image.size))
		return (struct damage){
			rewrite->appended.has_moved
				? "moves the data that was appended to the file, such as a payload or a signature"
				: "puts bytes after the data that was appended to the file, such as a payload or a signature",
			"that is appended", "append it again"
		};
	return (struct damage){ 0 };
}

struct pd_error *pd_check_integrity(const struct pd_rewrite *rewrite, bool is_forced,
				    const struct pd_reporter *reporter)
{
	const char *path = rewrite->elf->path;
	const struct damage damage = find_damage(rewrite);
	if (damage.what && !is_forced)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: the edit %s; edit before %s, or add --force and then %s", path,
			damage.what, damage.prevention, damage.cure);
	if (damage.what)
		pd_warn(reporter, "%s: the edit %s; %s", path, damage.what, damage.cure);
	else if (rewrite->appended.size)
		pd_warn(reporter,
			"%s: the %zu bytes that were appended to the file stay where they are; if they are a signature or a checksum, make it again",
			path, rewrite->appended.size);
	return NULL;
}
