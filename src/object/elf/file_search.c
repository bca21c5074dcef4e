#include "object/elf/file_search.h"

#include <unistd.h>

#include "base/sink.h"

struct pd_error *pd_search_path(const struct pd_file_search *search, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	PD_FREE char *path = pd_format_text(format, arguments);
	va_end(arguments);
	if (!path)
		return pd_no_memory();
	return access(path, F_OK) ? NULL : search->try_file(search->context, path);
}

/* Tries ROOT, FOLDER, "/.build-id/ab/cdef..." and each suffix that such a file may have. */
static struct pd_error *try_build_id(const struct pd_file_search *search, const char *root,
				     const char *folder)
{
	if (!root || !*root || search->build_id.size < 2)
		return NULL;
	PD_SCOPED(pd_sink) stem = { 0 };
	pd_put_format(&stem, "%s%s/.build-id/", root, folder);
	for (size_t i = 0; i < search->build_id.size; i++) {
		pd_put(&stem, i == 1 ? "/" : "");
		pd_put_hex_digits(&stem, search->build_id.data[i], 2);
	}
	pd_put_char(&stem, '\0');
	if (stem.error)
		return pd_no_memory();
	/* perf has "/elf" since 4.8. Packages have a link to the program beside its debug file. */
	if (search->kind == PD_BUILD_EXECUTABLE) {
		PD_TRY(pd_search_path(search, "%s/elf", (const char *)stem.data));
		PD_TRY(pd_search_path(search, "%s", (const char *)stem.data));
	}
	return pd_search_path(search, "%s.debug", (const char *)stem.data);
}

struct pd_error *pd_search_directories(const struct pd_file_search *search, const char *directories)
{
	if (search->kind == PD_BUILD_EXECUTABLE) {
		PD_TRY(try_build_id(search, getenv("PERF_BUILDID_DIR"), ""));
		PD_TRY(try_build_id(search, getenv("HOME"), "/.debug"));
	}
	PD_FREE char *list = strdup(directories ? directories : "");
	if (!list)
		return pd_no_memory();
	char *rest = NULL;
	for (const char *directory = strtok_r(list, ":", &rest); directory;
	     directory = strtok_r(NULL, ":", &rest)) {
		PD_TRY(try_build_id(search, directory, ""));
		PD_TRY(search->try_names(search->context, directory));
	}
	return NULL;
}
