#include "object/elf/memory_elf.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Returns the new section's index, or 0. */
static size_t add_section(Elf *handle, size_t name_offset, uint32_t type, const void *bytes,
			  size_t size)
{
	/* When it cannot allocate the header, elf_newscn still returns the half-made section. */
	errno = 0;
	Elf_Scn *section = elf_newscn(handle);
	Elf_Data *data = section && errno != ENOMEM ? elf_newdata(section) : NULL;
	GElf_Shdr header = { .sh_name = (uint32_t)name_offset, .sh_type = type, .sh_size = size };
	if (!data || !gelf_update_shdr(section, &header))
		return 0;
	data->d_buf = (void *)bytes;
	data->d_size = size;
	return elf_ndxscn(section);
}

static bool fill(struct pd_memory_elf *image, const struct pd_elf *elf,
		 const struct pd_section *sections, size_t count)
{
	if (!gelf_newehdr(image->handle, elf->is_32 ? ELFCLASS32 : ELFCLASS64))
		return false;
	struct pd_sink *names = &image->names;
	pd_put_char(names, '\0');
	for (size_t i = 0; i < count; i++) {
		if (!add_section(image->handle, names->size, SHT_PROGBITS, sections[i].data,
				 sections[i].size))
			return false;
		pd_put_data(names, sections[i].name, strlen(sections[i].name) + 1);
	}
	GElf_Ehdr header = { .e_type = ET_EXEC, .e_machine = elf->header.e_machine };
	memcpy(header.e_ident, elf->header.e_ident, EI_NIDENT);
	header.e_shstrndx =
		(uint16_t)add_section(image->handle, 0, SHT_STRTAB, names->data, names->size);
	return !names->error && header.e_shstrndx && gelf_update_ehdr(image->handle, &header);
}

struct pd_error *pd_memory_elf_open(const struct pd_elf *elf, const struct pd_section *sections,
				    size_t count, struct pd_memory_elf *ret)
{
	*ret = (struct pd_memory_elf){ 0 };
	/*
	 * The descriptor is never read or written: libdw asks it for the directory in which to look
	 * for .dwo files. An archive's member has no path of its own.
	 */
	int fd = open(elf->path, O_PATH | O_CLOEXEC);
	if (fd < 0)
		fd = open("/", O_PATH | O_CLOEXEC);
	if (fd < 0)
		return pd_error_system(errno, "%s: cannot open it again to read DWARF", elf->path);
	ret->handle = elf_begin(fd, ELF_C_WRITE, NULL);
	if (!ret->handle) {
		close(fd);
		return pd_no_memory();
	}
	ret->fd = fd;
	return fill(ret, elf, sections, count) ? NULL : pd_no_memory();
}

void pd_memory_elf_close_path(struct pd_memory_elf *image)
{
	if (image->fd >= 0)
		close(image->fd);
	image->fd = -1;
}

void pd_memory_elf_deinit(struct pd_memory_elf *image)
{
	if (image->handle) {
		pd_memory_elf_close_path(image);
		elf_end(image->handle);
	}
	pd_sink_deinit(&image->names);
	image->handle = NULL;
}
