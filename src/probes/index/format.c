#include "probes/index/format.h"

#include "object/elf/contents.h"

struct pd_error *pd_index_sole_section(struct pd_elf *elf, const char *name, struct pd_section *ret)
{
	*ret = (struct pd_section){ .path = elf->path, .name = name };
	pd_elf_each(header, elf, name) {
		if (header->size && ret->size)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: it has several %s sections, and an index is of one", elf->path,
				name);
		if (header->size)
			PD_TRY(pd_elf_contents(elf, header, ret));
	}
	return NULL;
}
