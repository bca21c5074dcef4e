#include "pgo/samples/identity.h"

#include <errno.h>

#include "object/elf/debug_file.h"
#include "object/elf/segments.h"
#include "pgo/perf/recording.h"

#define KERNEL_SPACE_32 0x80000000u

struct pd_error *pd_identity_init(const struct pd_elf *elf, const char *mapped_as,
				  struct pd_identity *ret)
{
	*ret = (struct pd_identity){
		.has_full_path = mapped_as && mapped_as[0] == '/',
		.build_id = pd_bytes_head(pd_elf_build_id(elf), PD_BUILD_ID_BYTES),
		.is_kernel = pd_elf_code_base(elf) >=
			     (elf->is_32 ? KERNEL_SPACE_32 : (uint64_t)INT64_MAX),
	};
	if (!mapped_as && !(ret->real_path = realpath(elf->path, NULL)) && errno == ENOMEM)
		return pd_no_memory();
	ret->names[0] = mapped_as ? mapped_as : elf->path;
	ret->names[1] = ret->real_path;
	return NULL;
}

void pd_identity_deinit(struct pd_identity *identity)
{
	free(identity->real_path);
}

static struct pd_bytes base_name(struct pd_bytes path)
{
	struct pd_bytes folder, name;
	return pd_bytes_cut_last(path, '/', &folder, &name) ? name : path;
}

static bool has_name(const struct pd_identity *identity, struct pd_bytes path)
{
	if (pd_bytes_starts(path, PD_KERNEL_PATH))
		return identity->is_kernel;
	struct pd_bytes rest;
	pd_bytes_cut(path, " (deleted)", &path, &rest);
	if (identity->has_full_path)
		return pd_bytes_is(path, identity->names[0]);
	for (size_t i = 0; i < PD_COUNT(identity->names) && identity->names[i]; i++) {
		if (pd_bytes_equal(base_name(path), base_name(pd_bytes_of(identity->names[i]))))
			return true;
	}
	return false;
}

/* As perf's is_anon_memory, with the names that perf script gives such memory. */
static bool is_anonymous(struct pd_bytes path)
{
	static const char *const starts[] = { "//anon", "/anon_hugepage", "/dev/zero", "/memfd:",
					      "/SYSV",	"[anon",	  "/tmp/perf-" };
	for (size_t i = 0; i < PD_COUNT(starts); i++) {
		if (pd_bytes_starts(path, starts[i]))
			return true;
	}
	return pd_bytes_contains(path, "/libhugetlbfs.tmp.");
}

static bool is_zero(struct pd_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		if (bytes.data[i])
			return false;
	}
	return true;
}

struct pd_bytes pd_recorded_build_id(const struct pd_recorded_names *files, uint32_t file)
{
	const struct pd_recorded_name *name = &files->items[file];
	if (!is_zero(name->mapped_id))
		return name->mapped_id;
	/* The kernel is mapped under its name and a symbol's, and listed under its name alone. */
	for (size_t i = 0; pd_bytes_starts(name->text, PD_KERNEL_PATH) && i < files->count; i++) {
		if (pd_bytes_is(files->items[i].text, PD_KERNEL_PATH) &&
		    files->items[i].listed_id.size)
			return files->items[i].listed_id;
	}
	return is_zero(name->listed_id) ? (struct pd_bytes){ 0 } : name->listed_id;
}

enum pd_file_kind pd_identify_file(const struct pd_identity *identity,
				   const struct pd_recorded_names *files, uint32_t file)
{
	const struct pd_bytes path = files->items[file].text, ours = identity->build_id;
	if (pd_bytes_starts(path, PD_KERNEL_PATH) && !identity->is_kernel)
		return PD_FILE_OTHER;
	const struct pd_bytes id = pd_recorded_build_id(files, file);
	/* Before 5.11, perf padded a short ID with zeros. */
	if (ours.size && pd_bytes_equal(pd_bytes_head(id, ours.size), ours) &&
	    is_zero(pd_bytes_skip(id, ours.size)))
		return PD_FILE_SAME_ID;
	if (has_name(identity, path))
		return ours.size && id.size ? PD_FILE_OTHER_BUILD : PD_FILE_SAME_NAME;
	return is_anonymous(path) ? PD_FILE_ANONYMOUS : PD_FILE_OTHER;
}
