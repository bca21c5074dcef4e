#include "object/elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <zlib.h>

#include "object/elf/contents.h"
#include "object/elf/file_search.h"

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
	return binary->build_id.size || read_debuglink(binary).name.size ||
	       pd_elf_has_same_code(binary, debug);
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
	struct pd_file_search places;
	struct pd_elf *binary;
	struct pd_debug_file *found;
	const char *real_path;	      /* of the binary */
	int directory_size;	      /* of that path, without its last slash */
	const char *link;	      /* the name in .gnu_debuglink, or NULL */
	struct pd_error *first_error; /* about a file that was found and does not belong */
};

static struct pd_error *try_file(void *context, const char *path)
{
	struct search *search = context;
	if (search->found->elf || !strcmp(path, search->real_path))
		return NULL;
	PD_AUTO(pd_error) *error = pd_debug_file_open(search->binary, path, search->found);
	if (pd_error_is_no_memory(error))
		return PD_TAKE(error);
	if (!search->first_error)
		search->first_error = PD_TAKE(error);
	return NULL;
}

/* Tries the concatenation of `root`, the binary's directory, `folder` and the link's name. */
static struct pd_error *try_link(const struct search *search, const char *root, const char *folder)
{
	return search->link ? pd_search_path(&search->places, "%s%.*s%s/%s", root,
					     search->directory_size, search->real_path, folder,
					     search->link)
			    : NULL;
}

static struct pd_error *try_link_under(void *search, const char *directory)
{
	return try_link(search, directory, "");
}

static struct pd_error *try_all(const struct search *search, const char *directories)
{
	PD_TRY(try_link(search, "", ""));
	PD_TRY(try_link(search, "", "/.debug"));
	return pd_search_directories(&search->places, directories);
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
	const struct pd_bytes link = read_debuglink(binary).name;
	struct search search = {
		.places = { PD_BUILD_DEBUG_FILE, binary->build_id, try_file, try_link_under,
			    &search },
		.binary = binary,
		.found = ret,
		.real_path = real_path,
		.directory_size = (int)(strrchr(real_path, '/') - real_path),
		.link = link.size ? (const char *)link.data : NULL,
	};
	report(reporter, try_all(&search, directories));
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
