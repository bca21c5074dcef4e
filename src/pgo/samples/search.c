#include "pgo/samples/search.h"

#include <sys/stat.h>
#include <unistd.h>

#include "object/elf/file_search.h"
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
	struct pd_file_search places;
	const char *recorded_path;
	const struct pd_build_id *id;
	const struct pd_binary_options *options;
	struct pd_found_file *found;
	enum fullness best;  /* of the file that was found */
	bool is_other_build; /* of the last file that was tried */
};

static struct pd_error *try_file(void *context, const char *path)
{
	struct search *search = context;
	if (search->best == WHOLE)
		return NULL;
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
	if (fullness <= search->best)
		return NULL;
	search->best = fullness;
	free(search->found->path);
	search->found->path = strdup(path);
	return search->found->path ? NULL : pd_no_memory();
}

static struct pd_error *try_names(void *context, const char *directory)
{
	const struct search *search = context;
	const char *path = search->recorded_path;
	if (pd_bytes_starts(pd_bytes_of(path), PD_KERNEL_PATH))
		return pd_search_path(&search->places, "%s/vmlinux", directory);
	if (path[0] != '/') {
		const struct pd_bytes module = pd_module_name_in(pd_bytes_of(path));
		return module.size ? pd_search_path(&search->places, "%s/%.*s.ko", directory,
						    PD_BYTES_ARG(module))
				   : NULL;
	}
	PD_TRY(pd_search_path(&search->places, "%s%s", directory, path));
	return pd_search_path(&search->places, "%s%s", directory, strrchr(path, '/'));
}

struct pd_error *pd_search_by_build_id(const char *path, const struct pd_build_id *id,
				       const struct pd_binary_options *options,
				       struct pd_found_file *ret)
{
	const struct pd_bytes id_bytes = { id->bytes, id->size };
	struct search search = {
		.places = { PD_BUILD_EXECUTABLE, id_bytes, try_file, try_names, &search },
		.recorded_path = path,
		.id = id,
		.options = options,
		.found = ret,
	};
	if (path[0] == '/')
		PD_TRY(try_file(&search, path));
	ret->has_other_build = search.is_other_build;
	PD_TRY(pd_search_directories(&search.places, options->debug_directories));
	if (ret->path || !options->debug_directories)
		return NULL;
	PD_FREE char *fetched =
		pd_debuginfod_fetch(PD_BUILD_EXECUTABLE, id_bytes, path, options->reporter);
	return fetched ? try_file(&search, fetched) : NULL;
}
