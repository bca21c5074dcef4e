#include "object/elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <unistd.h>
#include <zlib.h>

#include "base/sink.h"
#include "object/elf/debuginfod.h"

/* The contents of .gnu_debuglink. */
struct debuglink {
	struct pd_bytes name; /* empty: there is none */
	uint32_t crc;
};

static struct debuglink read_debuglink(const struct pd_elf *elf)
{
	GElf_Word crc = 0;
	errno = 0;
	/*
	 * Only ask libdw if the section exists: it would decompress the table of section names,
	 * whatever size that claims.
	 */
	const char *name = pd_elf_find(elf, ".gnu_debuglink", NULL)
				   ? dwelf_elf_gnu_debuglink(elf->handle, &crc)
				   : NULL;
	if (!name && errno == ENOMEM)
		pd_report_no_memory(elf->reporter);
	return name && strlen(name) <= PATH_MAX ? (struct debuglink){ pd_bytes_of(name), crc }
						: (struct debuglink){ 0 };
}

/* Why `debug` cannot be the debug file of `binary`, or NULL if it can. */
static const char *why_mismatched(const struct pd_elf *binary, const struct pd_elf *debug)
{
	const struct pd_bytes id = binary->build_id;
	const struct pd_bytes debug_id = debug->build_id;
	/* In the debug file of BOLT's output, llvm-objcopy overwrites the build ID with zeros. */
	const bool has_lost_id = !debug_id.size && pd_elf_find(debug, ".note.gnu.build-id", NULL) &&
				 pd_elf_find(debug, ".note.bolt_info", NULL);
	if ((id.size || debug_id.size) && !has_lost_id) {
		if (!pd_bytes_equal(id, debug_id))
			return "their build IDs differ";
	} else {
		const struct debuglink link = read_debuglink(binary);
		if (link.name.size && crc32_z(0, debug->image.data, debug->image.size) != link.crc)
			return "its CRC is not the one in .gnu_debuglink";
	}
	/* A post-link optimiser can move the code and keep the build ID. */
	pd_vec_each(section, &binary->sections) {
		if (pd_elf_is_code(section) && section->size &&
		    !pd_elf_same_section(debug, section))
			return "their code sections differ";
	}
	return binary->header.e_entry == debug->header.e_entry ? NULL
							       : "their code sections differ";
}

/* Two builds can have the same layout, so that alone proves nothing. */
static bool is_provable(const struct pd_elf *binary, const struct pd_elf *debug)
{
	if (binary->build_id.size || read_debuglink(binary).name.size)
		return true;
	pd_vec_each(section, &binary->sections) {
		if (!pd_elf_is_code(section) || !section->size)
			continue;
		const struct pd_section own = pd_elf_stored(binary, section);
		const struct pd_section other =
			pd_elf_stored(debug, pd_elf_same_section(debug, section));
		if (!pd_bytes_equal((struct pd_bytes){ own.data, own.size },
				    (struct pd_bytes){ other.data, other.size }))
			return false;
	}
	return true;
}

struct pd_error *pd_debug_file_open(struct pd_elf *binary, const char *path,
				    struct pd_debug_file *ret)
{
	PD_SCOPED(pd_debug_file) file = { 0 };
	PD_TRY(pd_mapping_open(path, &file.mapping));
	PD_TRY(pd_elf_open(path, file.mapping.bytes, true, &file.elf));
	file.elf->reporter = binary->reporter;
	const char *why = why_mismatched(binary, file.elf);
	if (why)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: %s is not its debug file: %s; give --debug-file the one from the same build",
			binary->path, path, why);
	if (!is_provable(binary, file.elf))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: it has no build ID, so nothing shows that %s is of the same build; give the unstripped program or, if you are sure, tie the two with objcopy --add-gnu-debuglink",
			binary->path, path);
	*ret = file;
	file = (struct pd_debug_file){ 0 };
	return NULL;
}

/*
 * Passes an error on as a warning, and destroys it. A search itself never fails: whatever needs the
 * debug file reports that it is missing.
 */
static void report(const struct pd_reporter *reporter, struct pd_error *error)
{
	if (pd_error_is_no_memory(error))
		pd_report_no_memory(reporter);
	else if (error)
		pd_warn(reporter, "%s", pd_error_message(error));
	pd_error_destroy(error);
}

struct search {
	struct pd_elf *binary;
	const struct pd_reporter *reporter;
	struct pd_debug_file *found;
	const char *real_path; /* of the binary */
	struct pd_sink path;
	struct pd_error *first_error; /* about a file that was found and does not belong */
};

/*
 * Opens search->path unless a debug file has been found already, and empties it for the next try.
 */
static void try_path(struct search *search)
{
	pd_put_char(&search->path, '\0');
	const char *path = (const char *)search->path.data;
	search->path.size = 0;
	if (search->found->elf || search->path.error || !strcmp(path, search->real_path) ||
	    access(path, F_OK))
		return;
	PD_AUTO(pd_error) *error = pd_debug_file_open(search->binary, path, search->found);
	if (pd_error_is_no_memory(error))
		pd_report_no_memory(search->reporter);
	else if (!search->first_error)
		search->first_error = PD_TAKE(error);
}

/* Tries ROOT/.build-id/ab/cdef....debug. */
static void try_build_id(struct search *search, struct pd_bytes root, struct pd_bytes id)
{
	pd_put_bytes(&search->path, root);
	pd_put(&search->path, "/.build-id/");
	for (size_t i = 0; i < id.size; i++) {
		pd_put(&search->path, i == 1 ? "/" : "");
		pd_put_hex_digits(&search->path, id.data[i], 2);
	}
	pd_put(&search->path, ".debug");
	try_path(search);
}

/* Tries the concatenation of `root`, the binary's directory, `between` and `name`. */
static void try_link(struct search *search, struct pd_bytes root, const char *between,
		     struct pd_bytes name)
{
	struct pd_bytes directory;
	struct pd_bytes base;
	pd_bytes_cut_last(pd_bytes_of(search->real_path), '/', &directory, &base);
	pd_put_bytes(&search->path, root);
	pd_put_bytes(&search->path, directory);
	pd_put(&search->path, between);
	pd_put_bytes(&search->path, name);
	try_path(search);
}

void pd_debug_file_find(struct pd_elf *binary, const char *directories,
			const struct pd_reporter *reporter, struct pd_debug_file *ret)
{
	*ret = (struct pd_debug_file){ 0 };
	PD_FREE char *real_path = realpath(binary->path, NULL);
	if (!real_path && errno == ENOMEM)
		pd_report_no_memory(reporter);
	if (!real_path)
		return;
	struct search search = { binary, reporter, ret, real_path, { 0 }, NULL };
	const struct pd_bytes id = binary->build_id;
	const struct pd_bytes name = read_debuglink(binary).name;
	if (name.size) {
		try_link(&search, pd_bytes_of(""), "/", name);
		try_link(&search, pd_bytes_of(""), "/.debug/", name);
	}
	for (struct pd_bytes rest = pd_bytes_of(directories), root; rest.size;) {
		pd_bytes_cut(rest, ":", &root, &rest);
		if (root.size && id.size > 1)
			try_build_id(&search, root, id);
		if (root.size && name.size)
			try_link(&search, root, "/", name);
	}
	if (search.path.error)
		pd_report_no_memory(reporter);
	pd_sink_deinit(&search.path);
	if (ret->elf)
		pd_error_destroy(search.first_error);
	else
		report(reporter, search.first_error);
}

void pd_debug_file_fetch(struct pd_elf *binary, const struct pd_reporter *reporter,
			 struct pd_debug_file *ret)
{
	PD_FREE char *path =
		pd_debuginfod_fetch(PD_BUILD_DEBUG_FILE, binary->build_id, binary->path, reporter);
	if (path)
		report(reporter, pd_debug_file_open(binary, path, ret));
}

void pd_debug_file_deinit(struct pd_debug_file *file)
{
	pd_elf_destroy(file->elf);
	pd_mapping_deinit(&file->mapping);
	file->elf = NULL;
}
