#include "object/elf/module.h"

bool pd_elf_is_module(const struct pd_elf *elf)
{
	return elf->is_object && pd_elf_find(elf, ".gnu.linkonce.this_module", NULL);
}

/* The section .modinfo is a row of C strings, such as "name=spin". `key` includes the '='. */
static struct pd_bytes module_info(const struct pd_elf *elf, const char *key)
{
	const struct pd_elf_section *section = pd_elf_find(elf, ".modinfo", NULL);
	struct pd_bytes rest = { 0 };
	if (section)
		rest = pd_elf_strings(pd_elf_stored(elf, section));
	while (rest.size) {
		const struct pd_bytes entry = pd_bytes_of((const char *)rest.data);
		if (pd_bytes_starts(entry, key))
			return pd_bytes_skip(entry, strlen(key));
		rest = pd_bytes_skip(rest, entry.size + 1);
	}
	return rest;
}

struct pd_bytes pd_module_name(const struct pd_elf *elf)
{
	const struct pd_bytes name = module_info(elf, "name=");
	return name.size ? name : pd_module_name_in(pd_bytes_of(elf->path));
}

struct pd_bytes pd_module_name_in(struct pd_bytes path)
{
	static const char *const suffixes[] = { ".ko", ".ko.gz", ".ko.xz", ".ko.zst" };
	if (pd_bytes_starts(path, "[") && path.data[path.size - 1] == ']')
		return (struct pd_bytes){ path.data + 1, path.size - 2 };
	struct pd_bytes folder, name;
	if (!pd_bytes_cut_last(path, '/', &folder, &name))
		name = path;
	for (size_t i = 0; i < PD_COUNT(suffixes); i++) {
		const size_t stem = name.size - strlen(suffixes[i]);
		if (pd_bytes_is(pd_bytes_skip(name, stem), suffixes[i]))
			return pd_bytes_head(name, stem);
	}
	return (struct pd_bytes){ 0 };
}

bool pd_is_compressed_module(const char *path)
{
	const char *suffix = strrchr(path, '.');
	return path[0] != '[' && pd_module_name_in(pd_bytes_of(path)).size &&
	       strcmp(suffix, ".ko") != 0;
}

static uint8_t without_dash(uint8_t character)
{
	return character == '-' ? '_' : character;
}

bool pd_is_same_module_name(struct pd_bytes a, struct pd_bytes b)
{
	size_t same = 0;
	while (same < a.size && same < b.size &&
	       without_dash(a.data[same]) == without_dash(b.data[same]))
		same++;
	return same && same == a.size && same == b.size;
}

/*
 * The kernel puts the sections of code one after another, in the order of the section table. It
 * puts those of .init elsewhere, to free them early, and those of .exit too if it cannot unload
 * modules.
 */
struct pd_error *pd_module_layout(const struct pd_elf *elf, struct pd_module_layout *ret)
{
	const bool keeps_exit = pd_bytes_contains(module_info(elf, "vermagic="), " mod_unload");
	bool follows_plt = false;
	uint64_t end = 0;
	pd_vec_each(section, &elf->sections) {
		const struct pd_bytes name = pd_bytes_of(section->name);
		/* On AArch64 the kernel makes .plt a section of code, as large as it sees fit. */
		if (pd_bytes_is(name, ".plt") || pd_bytes_is(name, ".text.ftrace_trampoline")) {
			follows_plt = true;
			continue;
		}
		GElf_Shdr header;
		if (!pd_elf_is_code(section) || !(section->flags & SHF_ALLOC) ||
		    pd_bytes_starts(name, ".init") ||
		    (!keeps_exit && pd_bytes_starts(name, ".exit")) ||
		    !gelf_getshdr(elf_getscn(elf->handle, section->index), &header))
			continue;
		if (follows_plt && !ret->count && section->size)
			return pd_error_create(
				PD_ERROR_REFUSED,
				"%s: its code follows .plt, whose size the kernel chooses, so the load address does not tell where the code is; link the module with GNU ld, or build it into the kernel",
				elf->path);
		if (follows_plt)
			continue;
		const uint64_t alignment = PD_MAX(header.sh_addralign, 1);
		const uint64_t start = (end + alignment - 1) & -alignment;
		if (start < end || start > UINT32_MAX || section->size > UINT32_MAX)
			return pd_error_create(
				PD_ERROR_MALFORMED,
				"%s: %s would lie past 4 GiB once loaded; the file is damaged",
				elf->path, section->name);
		end = start + section->size;
		if (section->size &&
		    !pd_vec_push(ret, (struct pd_loaded_section){ start, section }))
			return pd_no_memory();
	}
	return NULL;
}
