#include "pgo/samples/binaries.h"

#include <errno.h>

#include "object/elf/contents.h"
#include "object/elf/module.h"
#include "object/elf/segments.h"
#include "pgo/samples/search.h"

void pd_binaries_deinit(struct pd_binaries *binaries)
{
	pd_vec_each(entry, &binaries->list) {
		pd_samples_destroy(entry->samples);
		pd_error_destroy(entry->unusable);
		if (!entry->is_borrowed)
			pd_binary_destroy(entry->binary);
	}
	pd_vec_free(&binaries->list);
	pd_vec_free(&binaries->files);
	pd_stacks_deinit(&binaries->stacks);
	pd_arena_deinit(&binaries->text);
	*binaries = (struct pd_binaries){ 0 };
}

static const char *copy_of(struct pd_binaries *binaries, struct pd_bytes text)
{
	return (const char *)pd_arena_copy(&binaries->text, text).data;
}

/* Appends to the list what a binary is recognised by, so that it need not stay open. */
static struct pd_error *describe(struct pd_binaries *binaries, struct pd_binary *binary)
{
	const struct pd_elf *elf = pd_binary_elf(binary);
	PD_FREE char *real_path = realpath(elf->path, NULL);
	if (!real_path && errno == ENOMEM)
		return pd_no_memory();
	const struct pd_sampled_binary entry = {
		.path = copy_of(binaries, pd_bytes_of(elf->path)),
		.real_path = copy_of(binaries, pd_bytes_of(real_path ? real_path : elf->path)),
		.module_name = copy_of(binaries, pd_elf_is_module(elf) ? pd_module_name(elf)
								       : pd_bytes_of("")),
		.build_id = pd_build_id_of(elf->build_id),
		.is_kernel = pd_elf_is_kernel(elf),
		.has_probes = pd_binary_holder(binary, PD_PROBE_SECTION),
		.has_dwarf = pd_binary_holder(binary, ".debug_info"),
		.is_stripped = !pd_elf_find(elf, ".symtab", NULL),
	};
	return entry.path && entry.real_path && entry.module_name &&
			       pd_vec_push(&binaries->list, entry)
		       ? NULL
		       : pd_no_memory();
}

static struct pd_error *open_entry(const struct pd_binaries *binaries,
				   struct pd_sampled_binary *entry)
{
	struct pd_binary_options options = *binaries->binary_options;
	options.debug_file = entry->is_given ? options.debug_file : NULL;
	return entry->binary ? NULL : pd_binary_open(entry->path, &options, &entry->binary);
}

/* Makes a binary ready for samples to be counted on it. */
static struct pd_error *start_counting(struct pd_binaries *binaries, uint32_t number)
{
	struct pd_sampled_binary *entry = &binaries->list.items[number];
	if (entry->samples)
		return NULL;
	PD_TRY(open_entry(binaries, entry));
	PD_AUTO(pd_samples) *samples = calloc(1, sizeof(*samples));
	if (!samples)
		return pd_no_memory();
	samples->binaries = binaries;
	samples->number = number;
	PD_TRY(pd_instructions_init(entry->binary, &samples->code));
	if (entry->has_probes)
		PD_TRY(pd_require_live_records_placed(entry->binary));
	binaries->counts_kernel |= pd_has_patches(&samples->code.patches);
	entry->samples = PD_TAKE(samples);
	return NULL;
}

struct pd_error *pd_binaries_give_only(struct pd_binaries *binaries, struct pd_binary *binary)
{
	PD_TRY(describe(binaries, binary));
	struct pd_sampled_binary *entry = &binaries->list.items[binaries->given++];
	entry->binary = binary;
	entry->is_borrowed = entry->is_given = entry->is_named = entry->is_counted = true;
	return start_counting(binaries, 0);
}

struct pd_error *pd_binaries_give(struct pd_binaries *binaries, const char *path, bool is_named)
{
	PD_AUTO(pd_binary) *binary = NULL;
	PD_TRY((is_named ? pd_binary_open : pd_open_if_binary)(path, binaries->binary_options,
							       &binary));
	if (!binary)
		return NULL;
	PD_TRY(describe(binaries, binary));
	struct pd_sampled_binary *entry = &binaries->list.items[binaries->given++];
	entry->is_given = true;
	entry->is_named = is_named;
	return NULL;
}

void pd_binaries_choose(struct pd_binaries *binaries)
{
	bool needs_probes = false;
	pd_vec_each(entry, &binaries->list)
		needs_probes |= entry->has_probes && !binaries->options->by_lines;
	pd_vec_each(entry, &binaries->list)
		entry->is_counted = entry->has_probes || (entry->has_dwarf && !needs_probes);
}

struct pd_error *pd_binaries_add_file(struct pd_binaries *binaries, struct pd_bytes path)
{
	const struct pd_recorded_file file = {
		.path = copy_of(binaries, path),
		.is_kernel = pd_bytes_starts(path, PD_KERNEL_PATH),
		.is_anonymous = pd_is_anonymous(path),
		.bare = (uint32_t)binaries->files.count,
		.first_mapped = PD_NONE,
		.last_mapped = PD_NONE,
		.binary = PD_NONE,
		.counted = PD_NONE,
		.namesake = PD_NONE,
	};
	return file.path && binaries->files.count < PD_NONE && pd_vec_push(&binaries->files, file)
		       ? NULL
		       : pd_no_memory();
}

static bool is_chosen(const struct pd_binaries *binaries, const struct pd_recorded_file *file)
{
	const struct pd_u64map *inodes = binaries->options->inodes;
	return inodes && pd_u64map_get(inodes, file->inode.number) != PD_NONE;
}

static struct pd_error *tie(struct pd_binaries *binaries, struct pd_recorded_file *file,
			    uint32_t number, enum pd_file_evidence evidence)
{
	struct pd_sampled_binary *entry = &binaries->list.items[number];
	file->binary = number;
	file->evidence =
		evidence < PD_FILE_CHOSEN && is_chosen(binaries, file) ? PD_FILE_CHOSEN : evidence;
	if (!entry->is_counted)
		return NULL;
	struct pd_error *error = start_counting(binaries, number);
	if (error && (entry->is_given || pd_error_kind(error) == PD_ERROR_SYSTEM))
		return error;
	if (error) {
		entry->unusable = error;
		entry->is_counted = false;
		return NULL;
	}
	file->counted = number;
	file->shift = pd_offset_shift(pd_binary_elf(entry->binary), file->mapping);
	return NULL;
}

/*
 * A stripped copy of a binary has its build ID too, so one that is counted, or else one with DWARF,
 * is preferred.
 */
static int fullness(const struct pd_sampled_binary *entry)
{
	return 2 * entry->is_counted + entry->has_dwarf;
}

static struct pd_error *match_by_id(struct pd_binaries *binaries, struct pd_recorded_file *file,
				    size_t candidates)
{
	uint32_t best = PD_NONE;
	for (uint32_t i = 0; i < candidates; i++) {
		const struct pd_sampled_binary *entry = &binaries->list.items[i];
		if (pd_is_same_build_id(&entry->build_id, &file->build_id) &&
		    (entry->is_kernel || !file->is_kernel) &&
		    (best == PD_NONE || fullness(entry) > fullness(&binaries->list.items[best])))
			best = i;
	}
	return best == PD_NONE ? NULL
			       : tie(binaries, file, best,
				     file->has_mapped_id ? PD_FILE_MAPPED_ID : PD_FILE_LISTED_ID);
}

/* How well the file's path fits a given binary: 0 if not at all. */
static size_t likeness(const struct pd_binaries *binaries, const struct pd_recorded_file *file,
		       const struct pd_sampled_binary *entry)
{
	const struct pd_bytes path = pd_bytes_of(file->path);
	const char *name = binaries->options->mapped_as;
	if (file->is_kernel)
		return entry->is_kernel;
	if (file->is_module != (entry->module_name[0] != 0))
		return 0;
	if (file->is_module)
		return pd_is_same_module_name(pd_module_name_in(path),
					      name ? pd_bytes_of(name)
						   : pd_bytes_of(entry->module_name));
	if (name && name[0] == '/')
		return pd_bytes_starts(path, name) &&
		       (!file->path[strlen(name)] ||
			!strcmp(file->path + strlen(name), " (deleted)"));
	if (name)
		return pd_shared_names(path, name);
	const size_t given = pd_shared_names(path, entry->path);
	const size_t real = pd_shared_names(path, entry->real_path);
	return PD_MAX(given, real);
}

/* The given binary whose path is most like the file's, or PD_NONE. */
static struct pd_error *find_namesake(const struct pd_binaries *binaries,
				      const struct pd_recorded_file *file, uint32_t *ret)
{
	const struct pd_sampled_binary *list = binaries->list.items;
	uint32_t tied = *ret = PD_NONE;
	size_t best = 0;
	for (uint32_t i = 0; i < binaries->given; i++) {
		const size_t fit = list[i].is_counted ? likeness(binaries, file, &list[i]) : 0;
		if (fit > best) {
			best = fit;
			*ret = i;
			tied = PD_NONE;
		} else if (fit && fit == best &&
			   !pd_is_same_build_id(&list[i].build_id, &list[*ret].build_id)) {
			tied = i;
		}
	}
	if (tied == PD_NONE || file->build_id.size)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: the recording has no build ID for it, so it may be %s or %s; give only the one that ran",
		file->path, list[*ret].path, list[tied].path);
}

/* Compares a given binary with the file that ran, which is known to be still at its path. */
static struct pd_error *compare_with_original(struct pd_binaries *binaries,
					      const struct pd_recorded_file *file,
					      struct pd_sampled_binary *entry,
					      enum pd_file_evidence *ret)
{
	PD_AUTO(pd_binary) *original = NULL;
	PD_TRY(pd_open_if_binary(file->path, binaries->binary_options, &original));
	PD_TRY(open_entry(binaries, entry));
	if (original)
		*ret = pd_elf_has_same_code(pd_binary_elf(original), pd_binary_elf(entry->binary))
			       ? PD_FILE_SAME_INODE
			       : PD_FILE_OTHER_BUILD;
	return NULL;
}

static struct pd_error *match_by_name(struct pd_binaries *binaries, struct pd_recorded_file *file)
{
	uint32_t number;
	PD_TRY(find_namesake(binaries, file, &number));
	if (number == PD_NONE)
		return NULL;
	struct pd_sampled_binary *entry = &binaries->list.items[number];
	/*
	 * perf lists only one build ID for a path. If the path had several inodes, that ID cannot
	 * be right for all of them.
	 */
	const bool is_id_unreliable = !file->has_mapped_id && is_chosen(binaries, file) &&
				      binaries->files.items[file->bare].has_several_inodes;
	const bool is_at_its_path = !strcmp(file->path, entry->real_path);
	const enum pd_inode_check inode =
		pd_check_inode(file->path, file->inode, file->recorded_at);
	enum pd_file_evidence evidence = PD_FILE_SAME_NAME;
	if (file->build_id.size && entry->build_id.size && !is_id_unreliable)
		evidence = PD_FILE_OTHER_BUILD;
	else if (inode >= PD_INODE_SAME && is_at_its_path)
		evidence = inode == PD_INODE_SAME ? PD_FILE_SAME_INODE : PD_FILE_REPLACED;
	else if (inode == PD_INODE_SAME)
		PD_TRY(compare_with_original(binaries, file, entry, &evidence));
	if (evidence != PD_FILE_OTHER_BUILD)
		return tie(binaries, file, number, evidence);
	file->evidence = evidence;
	file->namesake = number;
	return NULL;
}

/* Ties the file to the binary at `path`. */
static struct pd_error *tie_found(struct pd_binaries *binaries, struct pd_recorded_file *file,
				  const char *path, enum pd_file_evidence evidence)
{
	for (uint32_t i = 0; i < binaries->list.count; i++) {
		if (!strcmp(binaries->list.items[i].path, path))
			return tie(binaries, file, i, evidence);
	}
	PD_AUTO(pd_binary) *binary = NULL;
	PD_TRY(pd_open_if_binary(path, binaries->binary_options, &binary));
	if (!binary)
		return NULL;
	PD_TRY(describe(binaries, binary));
	struct pd_sampled_binary *entry = pd_vec_last(&binaries->list);
	entry->is_counted = entry->has_probes && binaries->options->scope == PD_COUNT_FOUND;
	return tie(binaries, file, (uint32_t)binaries->list.count - 1, evidence);
}

static struct pd_error *seek(struct pd_binaries *binaries, struct pd_recorded_file *file)
{
	const bool is_open = !file->is_sought && file->evidence == PD_FILE_NOT_FOUND;
	file->is_sought = true;
	if (!is_open || file->is_anonymous)
		return NULL;
	if (!file->build_id.size) {
		const enum pd_inode_check inode =
			pd_check_inode(file->path, file->inode, file->recorded_at);
		if (file->path[0] == '/')
			file->evidence = PD_FILE_UNCHECKABLE;
		if (inode != PD_INODE_SAME && inode != PD_INODE_PLAUSIBLE)
			return NULL;
		return tie_found(binaries, file, file->path,
				 inode == PD_INODE_SAME ? PD_FILE_SAME_INODE : PD_FILE_SAME_NAME);
	}
	PD_TRY(match_by_id(binaries, file, binaries->list.count));
	if (file->binary != PD_NONE)
		return NULL;
	struct pd_found_file found = { 0 };
	struct pd_error *error = pd_search_by_build_id(file->path, &file->build_id,
						       binaries->binary_options, &found);
	PD_FREE char *path = found.path;
	if (found.has_other_build)
		file->evidence = PD_FILE_OTHER_BUILD;
	if (error || !path)
		return error;
	return tie_found(binaries, file, path,
			 file->has_mapped_id ? PD_FILE_MAPPED_ID : PD_FILE_LISTED_ID);
}

struct pd_error *pd_binaries_match(struct pd_binaries *binaries, uint32_t number)
{
	struct pd_recorded_file *file = &binaries->files.items[number];
	if (file->is_matched)
		return NULL;
	file->is_matched = true;
	/* With several binaries, --inode need not list one whose path had only one inode. */
	const bool needs_choice =
		binaries->given == 1 || binaries->files.items[file->bare].has_several_inodes;
	if (binaries->options->inodes && needs_choice && file->inode.number &&
	    !is_chosen(binaries, file)) {
		file->evidence = PD_FILE_NOT_CHOSEN;
		return NULL;
	}
	if (binaries->options->scope == PD_COUNT_FOUND)
		return seek(binaries, file);
	PD_TRY(match_by_id(binaries, file, binaries->given));
	return file->binary == PD_NONE ? match_by_name(binaries, file) : NULL;
}

struct pd_error *pd_binaries_find(struct pd_binaries *binaries, uint32_t file)
{
	PD_TRY(pd_binaries_match(binaries, file));
	return seek(binaries, &binaries->files.items[file]);
}

/* The address of a file offset, or 0 if no segment loads it. */
static uint64_t address_at(const struct pd_elf *elf, uint64_t offset)
{
	GElf_Phdr segment;
	for (uint32_t i = 0; pd_elf_next_load(elf, &i, &segment);) {
		if (offset - segment.p_offset < segment.p_filesz)
			return segment.p_vaddr + (offset - segment.p_offset);
	}
	return 0;
}

struct pd_error *pd_binaries_locate(struct pd_binaries *binaries, struct pd_file_place place,
				    struct pd_located *ret)
{
	*ret = (struct pd_located){ .number = PD_NONE };
	if (place.file == PD_NONE)
		return NULL;
	PD_TRY(pd_binaries_find(binaries, place.file));
	const struct pd_recorded_file *file = &binaries->files.items[place.file];
	/*
	 * A file that is counted has passed the checks. The kernel and its modules have offsets
	 * only if they are.
	 */
	const bool is_unconfirmed = file->is_kernel || file->is_module ||
				    file->evidence < PD_FILE_LISTED_ID ||
				    (file->evidence == PD_FILE_LISTED_ID &&
				     binaries->files.items[file->bare].has_several_inodes);
	if (file->binary == PD_NONE || (file->counted == PD_NONE && is_unconfirmed))
		return NULL;
	struct pd_sampled_binary *entry = &binaries->list.items[file->binary];
	PD_TRY(open_entry(binaries, entry));
	const struct pd_elf *elf = pd_binary_elf(entry->binary);
	const uint64_t shift =
		file->counted == PD_NONE ? pd_offset_shift(elf, file->mapping) : file->shift;
	const uint64_t address = file->is_module
					 ? pd_address_of_offset(&entry->samples->code, place.offset)
					 : address_at(elf, place.offset + shift);
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(entry->binary, &symbols));
	if (address)
		*ret = (struct pd_located){ entry->binary, file->binary, address,
					    pd_symbol_at(symbols, address) };
	return NULL;
}
