#include "object/elf/identify.h"

#include <gelf.h>

#define BITCODE \
	"is LLVM bitcode, as -flto makes, not ELF; probes get addresses at the link, so read the linked file"
#define MACH_O "is a Mach-O file; probedump reads only ELF"
#define COFF "is a COFF or PE (Windows) file; probedump reads only ELF"
#define MAGIC(bytes, meaning)              \
	{                                  \
		PD_LITERAL(bytes), meaning \
	}

static const struct {
	struct pd_bytes bytes;
	const char *meaning;
} magics[] = {
	MAGIC("BC\xc0\xde", BITCODE),
	MAGIC("\xde\xc0\x17\x0b", BITCODE),
	MAGIC("\xcf\xfa\xed\xfe", MACH_O),
	MAGIC("\xce\xfa\xed\xfe", MACH_O),
	MAGIC("\xfe\xed\xfa\xcf", MACH_O),
	MAGIC("\xfe\xed\xfa\xce", MACH_O),
	MAGIC("\xca\xfe\xba\xbe", MACH_O),
	MAGIC("MZ", COFF),
	MAGIC("\x64\x86", COFF),
	MAGIC("\x64\xaa", COFF),
	MAGIC("\x4c\x01", COFF),
	MAGIC("\xc4\x01", COFF),
	MAGIC("\0\0\xff\xff", COFF),
	MAGIC("\0asm", "is WebAssembly; probedump reads only ELF"),
	MAGIC("#!", "is a script, not ELF; if it wraps a program, name that program"),
	MAGIC("\x1f\x8b", "is compressed with gzip, not ELF; decompress it first"),
	MAGIC("\xfd\x37zXZ", "is compressed with xz, not ELF; decompress it first"),
	MAGIC("\x28\xb5\x2f\xfd", "is compressed with zstd, not ELF; decompress it first"),
	MAGIC("!<arch>\n", "is an archive, where a single ELF file is needed; extract the member"),
	MAGIC("!<thin>\n", "is a thin archive, where a single ELF file is needed; name the member"),
};

const char *pd_identify_non_elf(struct pd_bytes image)
{
	/* A file that ends inside the magic number is ELF, and truncated. */
	if (image.size && !memcmp(image.data, ELFMAG, PD_MIN(image.size, SELFMAG)))
		return NULL;
	for (size_t i = 0; i < PD_COUNT(magics); i++) {
		if (pd_bytes_equal(pd_bytes_head(image, magics[i].bytes.size), magics[i].bytes))
			return magics[i].meaning;
	}
	return "is not an ELF file; name an executable, a shared library, an object or an archive";
}

bool pd_is_plain_elf(int fd)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	bool is_plain = elf_kind(elf) == ELF_K_ELF;
	/*
	 * In a program, the only allocated sections without bytes are writable ones such as .bss.
	 */
	for (Elf_Scn *section = NULL; is_plain && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		is_plain = gelf_getshdr(section, &header) &&
			   (header.sh_type != SHT_NOBITS ||
			    (header.sh_flags & (SHF_WRITE | SHF_EXECINSTR)) == SHF_WRITE);
	}
	elf_end(elf);
	return is_plain;
}
