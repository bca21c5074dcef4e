#include "pgo/samples/mappings.h"

#include "base/numbering.h"
#include "base/sort.h"
#include "object/elf/segments.h"

static bool map(struct pd_mappings *mappings, struct pd_address_space **space,
		struct pd_mapped_range range)
{
	if (pd_is_the_binary(range.kind))
		mappings->binary_end = PD_MAX(mappings->binary_end, range.end);
	return pd_space_map(&mappings->pool, space, range);
}

static bool map_segments(struct pd_mappings *mappings, struct pd_address_space **space,
			 const struct pd_elf *elf, uint64_t slide, enum pd_file_kind kind)
{
	GElf_Phdr segment;
	for (uint32_t i = 0; pd_elf_next_load(elf, &i, &segment);) {
		const uint64_t start = segment.p_vaddr + slide;
		const struct pd_mapped_range range = { start, start + segment.p_filesz,
						       start - segment.p_offset, kind };
		if ((segment.p_flags & PF_X) && range.start < range.end &&
		    !map(mappings, space, range))
			return false;
	}
	return true;
}

struct pd_error *pd_mappings_init(const struct pd_elf *elf, struct pd_mappings *ret)
{
	const bool is_fixed = elf->header.e_type == ET_EXEC;
	*ret = (struct pd_mappings){ .code_start = UINT64_MAX,
				     .is_program = is_fixed || pd_elf_find(elf, ".interp", NULL) };
	pd_vec_each(section, &elf->sections) {
		if (pd_elf_is_code(section)) {
			ret->code_start = PD_MIN(ret->code_start, section->offset);
			ret->code_end = PD_MAX(ret->code_end, section->offset + section->size);
		}
	}
	if (!pd_u64map_reserve(&ret->by_pid, 1))
		return pd_no_memory();
	ret->pool.seed = ret->by_pid.seed;
	return !is_fixed || map_segments(ret, &ret->anywhere, elf, 0, PD_FILE_SAME_NAME)
		       ? NULL
		       : pd_no_memory();
}

void pd_mappings_deinit(struct pd_mappings *mappings)
{
	pd_vec_each(epochs, &mappings->processes)
		pd_vec_free(epochs);
	pd_vec_free(&mappings->processes);
	pd_u64map_deinit(&mappings->by_pid);
	pd_arena_deinit(&mappings->pool.nodes);
}

static struct pd_epochs *epochs_of(const struct pd_mappings *mappings, uint32_t pid)
{
	const uint32_t number = pd_u64map_get(&mappings->by_pid, pid);
	return number == PD_NONE ? NULL : &mappings->processes.items[number];
}

static struct pd_epoch latest(const struct pd_mappings *mappings, uint32_t pid)
{
	const struct pd_epochs *epochs = epochs_of(mappings, pid);
	return epochs && epochs->count ? *pd_vec_last(epochs) : (struct pd_epoch){ 0 };
}

/* Appends an epoch to a process. It replaces the last one if no time lies between them. */
static bool begin_epoch(struct pd_mappings *mappings, uint32_t pid, struct pd_epoch epoch)
{
	/* Most processes never map the binary, and need no entry. */
	if (!epoch.space && !mappings->is_text && !latest(mappings, pid).space)
		return true;
	if (!pd_vec_reserve(&mappings->processes, 1))
		return false;
	const uint32_t number = pd_u64map_number(&mappings->by_pid, pid);
	if (number == PD_NONE)
		return false;
	if (number == mappings->processes.count)
		mappings->processes.items[mappings->processes.count++] = (struct pd_epochs){ 0 };
	struct pd_epochs *epochs = &mappings->processes.items[number];
	if (epochs->count && epoch.time <= pd_vec_last(epochs)->time)
		epoch.time = epochs->items[--epochs->count].time;
	return pd_vec_push(epochs, epoch);
}

/*
 * To put its code on huge pages, a program copies the code to anonymous memory and moves that over
 * the file's mapping. So anonymous memory that overlaps or touches a mapping of the binary, where
 * the code would be, becomes part of that mapping. A library can be unloaded and its addresses
 * reused, so for a library the memory must lie wholly inside the mapping.
 */
static void recognise_remapped_code(struct pd_mappings *mappings,
				    const struct pd_address_space *space,
				    struct pd_mapped_range *range)
{
	const struct pd_mapped_range *neighbours[] = {
		pd_space_overlap(space, range->start, range->end),
		pd_space_at(space, range->start - 1),
		pd_space_at(space, range->end),
	};
	for (size_t i = 0; i < PD_COUNT(neighbours); i++) {
		const struct pd_mapped_range *file = neighbours[i];
		if (!file || !pd_is_the_binary(file->kind) ||
		    range->end <= file->bias + mappings->code_start ||
		    range->start >= file->bias + mappings->code_end ||
		    (!mappings->is_program &&
		     (range->start < file->start || range->end > file->end)))
			continue;
		range->bias = file->bias;
		range->kind = file->kind;
		mappings->remapped++;
		return;
	}
}

static void forget_cache(struct pd_mappings *mappings)
{
	mappings->duration = 0;
	mappings->recent = (struct pd_mapped_range){ 0 };
}

bool pd_mappings_change(struct pd_mappings *mappings, const struct pd_mapping_change *change,
			enum pd_file_kind kind)
{
	forget_cache(mappings);
	struct pd_epoch epoch = { .is_complete = true };
	if (change->kind != PD_MAPPING_EXEC)
		epoch = latest(mappings,
			       change->kind == PD_MAPPING_FORK ? change->parent : change->pid);
	epoch.time = change->time;
	if (change->kind == PD_MAPPING_FORK) {
		/* In text, the child may be a thread, whose process goes on to map more. */
		epoch.is_complete = false;
		pd_freeze_spaces(&mappings->pool);
	}
	if (change->kind != PD_MAPPING_MMAP)
		return begin_epoch(mappings, change->pid, epoch);

	struct pd_mapped_range range = { change->start, change->end, change->start - change->offset,
					 kind };
	if (pd_is_the_binary(kind) && !map(mappings, &mappings->anywhere, range))
		return false;
	if (kind == PD_FILE_ANONYMOUS)
		recognise_remapped_code(mappings, epoch.space, &range);
	if (!mappings->is_text) {
		/* Another file's mapping matters only if it replaces one that we keep. */
		if (range.kind < PD_FILE_OTHER_BUILD &&
		    !pd_space_overlap(epoch.space, range.start, range.end))
			return true;
		pd_freeze_spaces(&mappings->pool);
	}
	return map(mappings, &epoch.space, range) && begin_epoch(mappings, change->pid, epoch);
}

bool pd_mappings_add_kernel(struct pd_mappings *mappings, const struct pd_elf *elf, uint64_t slide,
			    enum pd_file_kind kind)
{
	forget_cache(mappings);
	mappings->anywhere = mappings->kernel = NULL;
	return map_segments(mappings, &mappings->kernel, elf, slide, kind);
}

void pd_mappings_enter_slowly(struct pd_mappings *mappings, uint32_t pid, uint64_t time)
{
	forget_cache(mappings);
	const struct pd_epochs *epochs = pid == PD_NO_PID ? NULL : epochs_of(mappings, pid);
	const size_t begun = epochs ? pd_vec_count_up_to(epochs, time) : 0;
	mappings->pid = pid;
	mappings->epoch = begun ? epochs->items[begun - 1] : (struct pd_epoch){ 0 };
	mappings->epoch.is_complete |= !mappings->is_text && pid != PD_NO_PID;
	mappings->duration =
		(epochs && begun < epochs->count ? epochs->items[begun].time : UINT64_MAX) -
		mappings->epoch.time;
}

const struct pd_mapped_range *pd_mapping_at(struct pd_mappings *mappings, uint64_t address)
{
	const struct pd_address_space *own = mappings->epoch.space;
	const struct pd_mapped_range *range = pd_space_at(own, address);
	const bool is_own = range;
	if (!range)
		range = pd_space_at(mappings->kernel, address);
	if (!range && !mappings->epoch.is_complete)
		range = pd_space_at(mappings->anywhere, address);
	/* A range may be cached only if none of the process's own mappings hides a part of it. */
	if (range && pd_is_the_binary(range->kind) &&
	    (is_own || !pd_space_overlap(own, range->start, range->end)))
		mappings->recent = *range;
	return range;
}
