#include "pgo/samples/search.h"

#include <sys/stat.h>
#include <unistd.h>

#include "object/elf/debuginfod.h"
#include "object/elf/module.h"

struct pd_error *pd_open_if_binary(const char *path, const struct pd_binary_options *options,
				   struct pd_binary **ret)
{
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode) || access(path, R_OK))
		return NULL;
	struct pd_binary_options own = *options;
	own.debug_file = NULL;
	PD_AUTO(pd_binary) *binary = NULL;
	PD_AUTO(pd_error) *error = pd_binary_open(path, &own, &binary);
	if (error)
		return pd_error_kind(error) == PD_ERROR_SYSTEM ? PD_TAKE(error) : NULL;
	if (!pd_elf_is_debug_only(pd_binary_elf(binary)))
		*ret = PD_TAKE(binary);
	return NULL;
}

/* A stripped copy of a binary has its build ID too, so the search goes on past one. */
enum fullness {
	NOT_FOUND,
	WITHOUT_PROBES,
	WITHOUT_SYMBOLS,
	WHOLE,
};

struct search {
	const struct pd_build_id *id;
	const struct pd_binary_options *options;
	struct pd_found_file *found;
	enum fullness best;  /* of the file that was found */
	bool is_other_build; /* of the last file that was tried */
};

static PD_PRINTF(2, 3) struct pd_error *try_path(struct search *search, const char *format, ...)
{
	if (search->best == WHOLE)
		return NULL;
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *path = pd_format_text(format, arguments);
	va_end(arguments);
	if (!path)
		return pd_no_memory();
	PD_AUTO(pd_binary) *binary = NULL;
	PD_TRY(pd_open_if_binary(path, search->options, &binary));
	if (!binary)
		return NULL;
	const struct pd_build_id id = pd_build_id_of(pd_binary_elf(binary)->build_id);
	search->is_other_build = !pd_is_same_build_id(&id, search->id);
	if (search->is_other_build)
		return NULL;
	const enum fullness fullness = !pd_binary_holder(binary, PD_PROBE_SECTION) ? WITHOUT_PROBES
				       : pd_binary_holder(binary, ".symtab")	   ? WHOLE
									     : WITHOUT_SYMBOLS;
	if (fullness > search->best) {
		search->best = fullness;
		free(search->found->path);
		search->found->path = PD_TAKE(path);
	}
	return NULL;
}

/* Tries ROOT, FOLDER, "/.build-id/ab/cdef..." and each suffix that such a file may have. */
static struct pd_error *try_build_id(struct search *search, struct pd_bytes root,
				     const char *folder)
{
	/* perf has "/elf" since 4.8, and packages have a link to the program beside its debug file.
	 */
	static const char *const suffixes[] = { "/elf", "", ".debug" };
	const struct pd_build_id_text id = pd_build_id_text(search->id);
	for (size_t i = 0; i < PD_COUNT(suffixes); i++)
		PD_TRY(try_path(search, "%.*s%s/.build-id/%.2s/%s%s", (int)root.size, root.data,
				folder, id.digits, id.digits + 2, suffixes[i]));
	return NULL;
}

static struct pd_error *try_directory(struct search *search, struct pd_bytes root, const char *path)
{
	PD_TRY(try_build_id(search, root, ""));
	if (pd_bytes_starts(pd_bytes_of(path), PD_KERNEL_PATH))
		return try_path(search, "%.*s/vmlinux", (int)root.size, root.data);
	if (path[0] != '/') {
		const struct pd_bytes module = pd_module_name_in(pd_bytes_of(path));
		return module.size ? try_path(search, "%.*s/%.*s.ko", (int)root.size, root.data,
					      PD_BYTES_ARG(module))
				   : NULL;
	}
	PD_TRY(try_path(search, "%.*s%s", (int)root.size, root.data, path));
	return try_path(search, "%.*s%s", (int)root.size, root.data, strrchr(path, '/'));
}

struct pd_error *pd_search_by_build_id(const char *path, const struct pd_build_id *id,
				       const struct pd_binary_options *options,
				       struct pd_found_file *ret)
{
	struct search search = { .id = id, .options = options, .found = ret };
	if (path[0] == '/')
		PD_TRY(try_path(&search, "%s", path));
	ret->has_other_build = search.is_other_build;
	const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	if (cache && *cache)
		PD_TRY(try_build_id(&search, pd_bytes_of(cache), ""));
	if (home && *home)
		PD_TRY(try_build_id(&search, pd_bytes_of(home), "/.debug"));
	const char *directories = options->debug_directories ? options->debug_directories : "";
	for (struct pd_bytes rest = pd_bytes_of(directories), root; rest.size;) {
		pd_bytes_cut(rest, ":", &root, &rest);
		if (root.size)
			PD_TRY(try_directory(&search, root, path));
	}
	if (ret->path || !options->debug_directories)
		return NULL;
	PD_FREE char *fetched =
		pd_debuginfod_fetch(PD_BUILD_EXECUTABLE, (struct pd_bytes){ id->bytes, id->size },
				    path, options->reporter);
	return fetched ? try_path(&search, "%s", fetched) : NULL;
}
