#include "pgo/samples/locator.h"

#include "base/numbering.h"
#include "object/elf/module.h"
#include "object/elf/segments.h"

/* No file has code at so large an offset, and no kernel lies lower. */
#define LEAST_KERNEL_ADDRESS 0x80000000u

void pd_locator_deinit(struct pd_locator *locator)
{
	pd_error_destroy(locator->error);
	pd_mappings_deinit(&locator->mappings);
	pd_u64map_deinit(&locator->by_process);
}

static struct pd_recorded_file *file_at(const struct pd_locator *locator, uint32_t file)
{
	return &locator->binaries->files.items[file];
}

static const struct pd_elf *elf_of(const struct pd_locator *locator, uint32_t file)
{
	return pd_binary_elf(locator->binaries->list.items[file_at(locator, file)->counted].binary);
}

/* Enters the files that the recording has named since the last call. */
static struct pd_error *enter_files(struct pd_locator *locator)
{
	struct pd_binaries *binaries = locator->binaries;
	const struct pd_recorded_names *names = &locator->recording->files;
	for (size_t i = binaries->files.count - locator->first_file; i < names->count; i++) {
		PD_TRY(pd_binaries_add_file(binaries, names->items[i].text));
		struct pd_recorded_file *file = pd_vec_last(&binaries->files);
		file->inode = names->items[i].inode;
		file->has_mapped_id = pd_build_id_of(names->items[i].mapped_id).size;
		file->recorded_at = locator->recording->written;
		file->bare = locator->first_file + names->items[i].bare;
	}
	return NULL;
}

/* A pipe may list a build ID after the mmap event, so it is read as late as it can be. */
static void read_build_id(struct pd_locator *locator, uint32_t file)
{
	file_at(locator, file)->build_id =
		pd_recorded_build_id(&locator->recording->files, file - locator->first_file);
}

/* The binary that the file is counted on, or PD_NONE. */
static uint32_t counted_on(struct pd_locator *locator, uint32_t file)
{
	if (pd_unlikely(!file_at(locator, file)->is_matched) && !locator->error) {
		read_build_id(locator, file);
		locator->error = pd_binaries_match(locator->binaries, file);
	}
	return file_at(locator, file)->counted;
}

/* Maps the code of a counted file into `space`, `slide` from where it was linked. */
static struct pd_error *map_segments(struct pd_locator *locator, struct pd_address_space *space,
				     uint32_t file, uint64_t slide)
{
	file_at(locator, file)->shift = 0;
	GElf_Phdr segment;
	for (uint32_t i = 0; pd_elf_next_load(elf_of(locator, file), &i, &segment);) {
		const uint64_t start = segment.p_vaddr + slide;
		const struct pd_mapped_range range = { .start = start,
						       .end = start + segment.p_filesz,
						       .bias = start - segment.p_offset,
						       .file = file,
						       .pid = PD_NO_PID };
		if ((segment.p_flags & PF_X) && range.start < range.end &&
		    !pd_space_map(&locator->mappings.pool, space, range))
			return pd_no_memory();
	}
	return NULL;
}

/* If the only binary is not position-independent, text needs no mmap event for it. */
struct pd_error *pd_locator_start(struct pd_locator *locator)
{
	struct pd_binaries *binaries = locator->binaries;
	const struct pd_sampled_binary *only = binaries->given == 1 ? binaries->list.items : NULL;
	if (only && only->samples && only->samples->code.elf->header.e_type == ET_EXEC) {
		PD_TRY(pd_binaries_add_file(binaries, pd_bytes_of(only->path)));
		struct pd_recorded_file *file = pd_vec_last(&binaries->files);
		file->is_matched = true;
		file->evidence = PD_FILE_SAME_NAME;
		file->binary = file->counted = 0;
		PD_TRY(map_segments(locator, &locator->mappings.linked, file->bare, 0));
	}
	locator->first_file = (uint32_t)binaries->files.count;
	return NULL;
}

/*
 * KASLR moves the kernel. perf names its mapping "[kernel.kallsyms]SYMBOL", and gives the address
 * that SYMBOL had in place of a file offset. Its distance from the linked address is the slide.
 */
static struct pd_error *map_kernel(struct pd_locator *locator,
				   const struct pd_mapping_change *change, uint32_t file)
{
	const struct pd_recorded_file *kernel = file_at(locator, file);
	const struct pd_instructions *code =
		&locator->binaries->list.items[kernel->counted].samples->code;
	const char *name = kernel->path + strlen(PD_KERNEL_PATH);
	struct pd_elf_symtab table;
	PD_TRY(pd_elf_symtab(code->symbols->elf, &table));
	uint64_t linked = pd_elf_code_base(code->elf);
	struct pd_elf_symbol symbol;
	for (size_t i = 0; *name && pd_elf_symbol(&table, i, &symbol); i++) {
		if (symbol.address && !strcmp(name, symbol.name)) {
			linked = symbol.address;
			break;
		}
	}
	const uint64_t address = change->offset ? change->offset : change->start;
	locator->has_unplaced_kernel = !address;
	locator->mappings.linked.root = NULL;
	locator->mappings.until = 0;
	return address ? map_segments(locator, &locator->mappings.kernel, file, address - linked)
		       : NULL;
}

/* perf gives only the address of a module, from which its sections follow one another. */
static struct pd_error *map_module(struct pd_locator *locator, uint64_t address, uint32_t file)
{
	PD_FREE_VEC struct pd_module_layout layout = { 0 };
	PD_TRY(pd_module_layout(elf_of(locator, file), &layout));
	locator->has_unplaced_kernel |= !address;
	pd_vec_each(loaded, &layout) {
		const uint64_t start = address + loaded->distance;
		const struct pd_mapped_range range = { .start = start,
						       .end = start + loaded->section->size,
						       .bias = start - loaded->section->offset,
						       .file = file,
						       .pid = PD_NO_PID };
		if (address && range.start < range.end &&
		    !pd_mappings_map(&locator->mappings, range))
			return pd_no_memory();
	}
	return NULL;
}

/* Whether memory that covers `range` lies where the mapping `old` has, or would have, code. */
static bool can_replace_code(const struct pd_locator *locator, const struct pd_mapped_range *old,
			     const struct pd_mapped_range *range)
{
	const struct pd_elf *elf = elf_of(locator, old->file);
	const uint64_t base = old->bias - file_at(locator, old->file)->shift;
	/* A library can be unloaded and its addresses reused, so the memory must lie within it. */
	const bool is_program = elf->header.e_type == ET_EXEC || pd_elf_find(elf, ".interp", NULL);
	if (!is_program && (range->start < old->start || range->end > old->end))
		return false;
	pd_vec_each(section, &elf->sections) {
		if (pd_elf_is_code(section) && range->end > base + section->offset &&
		    range->start < base + section->offset + section->size)
			return true;
	}
	return false;
}

/*
 * To put its code on huge pages, a program copies the code to anonymous memory and moves that over
 * the file's mapping. So anonymous memory that overlaps or touches a mapping of a counted binary,
 * where the code would be, becomes part of that mapping.
 */
static void recognise_remapped_code(struct pd_locator *locator, struct pd_mapped_range *range)
{
	const struct pd_address_space space = pd_latest_space(&locator->mappings, range->pid);
	const struct pd_mapped_range *neighbours[] = {
		pd_space_overlap(space, range->start, range->end),
		pd_space_at(space, range->start - 1),
		pd_space_at(space, range->end),
	};
	/* Its offset means nothing, and with one bias for all of it, a repeat changes nothing. */
	range->bias = 0;
	for (size_t i = 0; i < PD_COUNT(neighbours); i++) {
		const struct pd_mapped_range *old = neighbours[i];
		if (old && counted_on(locator, old->file) != PD_NONE &&
		    can_replace_code(locator, old, range)) {
			range->bias = old->bias;
			range->file = old->file;
			locator->remapped++;
			return;
		}
	}
}

/*
 * Notes the addresses at which two processes have different files. Such a range is called
 * contested: a sample there that names no process could be in either file.
 */
static bool note_contests(struct pd_locator *locator, struct pd_mapped_range range)
{
	pd_each_overlap(old, locator->mappings.anywhere, range.start, range.end) {
		if (old->pid == range.pid || old->file == range.file ||
		    counted_on(locator, old->file) == counted_on(locator, range.file))
			continue;
		const struct pd_mapped_range both = { .start = PD_MAX(old->start, range.start),
						      .end = PD_MIN(old->end, range.end) };
		if (!pd_space_map(&locator->mappings.pool, &locator->contested, both))
			return false;
	}
	return true;
}

static bool note_mapping(struct pd_locator *locator, const struct pd_mapping_change *change,
			 uint32_t number)
{
	struct pd_recorded_file *file = file_at(locator, number),
				*bare = file_at(locator, file->bare);
	if (change->end - change->start > file->mapping.size)
		file->mapping =
			(struct pd_file_mapping){ change->start, change->end - change->start,
						  change->offset };
	if (bare->first_mapped == PD_NONE)
		bare->first_mapped = number;
	bare->last_mapped = number;
	bare->has_several_inodes |=
		pd_are_other_inodes(file_at(locator, bare->first_mapped)->inode, file->inode);
	locator->has_mappings = true;
	if (!locator->recording->is_text || number == bare->first_mapped)
		return true;
	uint32_t *slot = pd_u64map_at(&locator->by_process, pd_pair(change->pid, file->bare));
	if (slot)
		*slot = number;
	return slot;
}

struct pd_error *pd_locator_change(struct pd_locator *locator,
				   const struct pd_mapping_change *change)
{
	struct pd_mappings *mappings = &locator->mappings;
	mappings->is_text = locator->recording->is_text;
	mappings->lacks_pids = locator->recording->lacks_pids;
	if (change->kind != PD_MAPPING_MMAP)
		return pd_mappings_begin(mappings, change) ? NULL : pd_no_memory();
	PD_TRY(enter_files(locator));
	struct pd_mapped_range range = { .start = change->start,
					 .end = change->end,
					 .bias = change->start - change->offset,
					 .since = change->time,
					 .file = locator->first_file + change->file,
					 .pid = change->pid };
	if (!note_mapping(locator, change, range.file))
		return pd_no_memory();
	struct pd_recorded_file *file = file_at(locator, range.file);
	file->is_module |= !file->is_kernel && change->pid == PD_NO_PID &&
			   pd_module_name_in(pd_bytes_of(file->path)).size;
	if (file->is_module && counted_on(locator, range.file) != PD_NONE)
		return map_module(locator, change->start, range.file);
	if (file->is_kernel) {
		if (counted_on(locator, range.file) != PD_NONE)
			return map_kernel(locator, change, range.file);
		/*
		 * Where the kernel's address is hidden, its mapping covers the user's addresses
		 * too.
		 */
		range.start = PD_MAX(range.start, LEAST_KERNEL_ADDRESS);
		range.pid = PD_NO_PID;
		if (!change->start || range.start >= range.end)
			return PD_TAKE(locator->error);
	} else if (file->is_anonymous && !file->has_mapped_id) {
		recognise_remapped_code(locator, &range);
	}
	return note_contests(locator, range) && pd_mappings_map(mappings, range)
		       ? PD_TAKE(locator->error)
		       : pd_no_memory();
}

const struct pd_file_range *pd_range_at_slowly(struct pd_locator *locator, uint64_t address)
{
	struct pd_mapping_answer answer = pd_mapping_at(&locator->mappings, address);
	/* Each use of a contested range must be noted, so it is not cached. */
	const bool is_contested = answer.is_assumed && pd_space_narrow(locator->contested, address,
								       &answer.start, &answer.end);
	locator->has_guessed |= is_contested;
	struct pd_file_range *ret = &locator->uncached;
	if (!is_contested) {
		ret = &locator->cache[locator->next_cached++ % PD_CACHED_RANGES];
		locator->cached += locator->cached < PD_CACHED_RANGES;
	}
	*ret = (struct pd_file_range){ .start = answer.start,
				       .size = is_contested ? 0 : answer.end - answer.start,
				       .file = PD_NONE,
				       .counted = PD_NONE };
	if (answer.range) {
		ret->file = answer.range->file;
		ret->bias = answer.range->bias;
		ret->counted = counted_on(locator, ret->file);
		ret->shift = file_at(locator, ret->file)->shift;
	}
	return ret;
}

/* The file that the sample's process has at a path, which is all that a frame names. */
static uint32_t file_of_path(struct pd_locator *locator, uint32_t pid, uint32_t bare)
{
	const struct pd_recorded_file *path = file_at(locator, bare);
	if (path->first_mapped == PD_NONE)
		return bare;
	const uint32_t own = pd_u64map_get(&locator->by_process, pd_pair(pid, bare));
	if (own != PD_NONE)
		return own;
	const bool is_known =
		!locator->by_process.count || pd_latest_space(&locator->mappings, pid).root;
	return is_known ? path->first_mapped : path->last_mapped;
}

/* The place at an address, if the file that is mapped there can be the one that the text names. */
static struct pd_file_place place_in_named_file(struct pd_locator *locator, uint64_t address,
						uint32_t number)
{
	const bool had_guessed = locator->has_guessed;
	const struct pd_file_place place = pd_place_at(locator, address);
	const struct pd_recorded_file *named = file_at(locator, number);
	const struct pd_recorded_file *mapped =
		place.file == PD_NONE ? NULL : file_at(locator, place.file);
	/* perf names the kernel by the path of its image, where it has found that. */
	const bool agrees =
		mapped && (mapped->bare == named->bare || mapped->is_kernel ||
			   (named->counted != PD_NONE && mapped->counted == named->counted));
	/*
	 * A frame that names its file settles which of a contested range's files it is in, unless
	 * the name is that of a counted file whose mapping is hidden.
	 */
	if (agrees ? !file_at(locator, named->bare)->has_several_inodes : named->counted == PD_NONE)
		locator->has_guessed = had_guessed;
	if (agrees)
		return place;
	return named->counted == PD_NONE ? (struct pd_file_place){ number, UINT32_MAX }
					 : PD_NO_PLACE;
}

struct pd_file_place pd_place_of_named_frame(struct pd_locator *locator,
					     const struct pd_raw_sample *sample, size_t frame)
{
	const uint64_t address = sample->frames[frame];
	const uint32_t bare = locator->first_file + sample->files[frame];
	if (bare >= locator->binaries->files.count && !locator->error)
		locator->error = enter_files(locator);
	if (locator->error)
		return PD_NO_PLACE;
	if (file_at(locator, bare)->path[0] != '/' || file_at(locator, bare)->is_anonymous)
		return pd_place_at(locator, address);
	const uint32_t file = file_of_path(locator, sample->pid, bare);
	const uint32_t counted = counted_on(locator, file);
	if (!sample->has_stack || address >= LEAST_KERNEL_ADDRESS)
		return place_in_named_file(locator, address, file);
	/*
	 * perf 5.16 to 6.3 prints the frames of a call stack as offsets in their files, and other
	 * versions print addresses. A small number at which the process has nothing mapped shows
	 * that they are offsets.
	 */
	const bool can_be_offset =
		counted == PD_NONE
			? file_at(locator, file)->mapping.size != 0
			: address < locator->binaries->list.items[counted].samples->code.size;
	if (can_be_offset && !locator->has_offset_frames)
		locator->has_offset_frames = !pd_mapping_at(&locator->mappings, address).range;
	return locator->has_offset_frames ? (struct pd_file_place){ file, (uint32_t)address }
					  : place_in_named_file(locator, address, file);
}

struct pd_error *pd_locator_finish(struct pd_locator *locator)
{
	struct pd_binaries *binaries = locator->binaries;
	PD_TRY(enter_files(locator));
	for (uint32_t i = locator->first_file; i < binaries->files.count; i++) {
		read_build_id(locator, i);
		/*
		 * Whether the only binary was mapped at all decides what to say if it has no
		 * samples.
		 */
		if (binaries->given == 1 && file_at(locator, i)->mapping.size)
			PD_TRY(pd_binaries_match(binaries, i));
	}
	return NULL;
}
