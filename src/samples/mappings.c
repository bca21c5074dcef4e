#include "samples/mappings.h"

#include "base/numbering.h"
#include "base/sink.h"
#include "elf/debug_file.h"
#include "elf/segments.h"

/* Replaces whatever the range overlaps, keeping the parts that stick out. */
static bool map_over(struct pd_address_space *space, struct pd_mapped_range range)
{
	size_t first = pd_vec_count_below(space, range.start);
	first -= first && space->items[first - 1].end > range.start;
	const size_t end = pd_vec_count_below(space, range.end);
	struct pd_mapped_range parts[3];
	size_t count = 0;
	if (first < end && space->items[first].start < range.start) {
		parts[count] = space->items[first];
		parts[count++].end = range.start;
	}
	parts[count++] = range;
	if (first < end && space->items[end - 1].end > range.end) {
		parts[count] = space->items[end - 1];
		parts[count].offset += range.end - parts[count].start;
		parts[count++].start = range.end;
	}
	if (!pd_vec_reserve(space, count))
		return false;
	memmove(space->items + first + count, space->items + end,
		(space->count - end) * sizeof(range));
	memcpy(space->items + first, parts, count * sizeof(range));
	space->count = space->count + count - (end - first);
	return true;
}

static bool map_anywhere(struct pd_mappings *mappings, struct pd_mapped_range range)
{
	mappings->highest = PD_MAX(mappings->highest, range.end - 1);
	return map_over(&mappings->anywhere, range);
}

struct pd_error *pd_mappings_init(const struct pd_elf *elf, struct pd_mappings *ret)
{
	*ret = (struct pd_mappings){ .elf = elf, .real_path = realpath(elf->path, NULL) };
	GElf_Phdr segment;
	for (uint32_t i = 0;
	     elf->header.e_type == ET_EXEC && pd_elf_next_load(elf, &i, &segment);) {
		const struct pd_mapped_range range = { segment.p_vaddr,
						       segment.p_vaddr + segment.p_filesz,
						       segment.p_offset, true };
		if ((segment.p_flags & PF_X) && range.start < range.end &&
		    !map_anywhere(ret, range))
			return pd_no_memory();
	}
	return NULL;
}

void pd_mappings_deinit(struct pd_mappings *mappings)
{
	pd_vec_each(space, &mappings->processes)
		pd_vec_free(space);
	pd_vec_free(&mappings->processes);
	pd_vec_free(&mappings->anywhere);
	pd_u64map_deinit(&mappings->by_pid);
	free(mappings->real_path);
}

static struct pd_bytes base_name(struct pd_bytes path)
{
	struct pd_bytes folder, name;
	return pd_bytes_cut_last(path, '/', &folder, &name) ? name : path;
}

/* `detail` is the device and inode or, with perf record --buildid-mmap, "<BUILD-ID>". */
static bool is_ours(struct pd_mappings *mappings, struct pd_bytes detail, struct pd_bytes path)
{
	struct pd_bytes rest;
	pd_bytes_cut(path, " (deleted)", &path, &rest);
	const struct pd_bytes name = base_name(path);
	const bool has_our_name =
		pd_bytes_equal(name, base_name(pd_bytes_of(mappings->elf->path))) ||
		(mappings->real_path &&
		 pd_bytes_equal(name, base_name(pd_bytes_of(mappings->real_path))));
	const struct pd_bytes id = pd_elf_build_id(mappings->elf);
	if (!id.size || !pd_bytes_cut(detail, "<", &rest, &detail))
		return has_our_name;
	PD_SCOPED(pd_sink) digits = { 0 };
	for (size_t i = 0; i < id.size; i++)
		pd_put_hex_digits(&digits, id.data[i], 2);
	const bool has_our_id =
		pd_bytes_equal(pd_bytes_head(detail, digits.size), pd_sink_bytes(&digits));
	mappings->has_other_build |= has_our_name && !has_our_id;
	return has_our_id;
}

/* "2 PID/TID: [START(LENGTH) @ OFFSET DETAIL]: PERMISSIONS PATH" */
struct pd_error *pd_mappings_add(struct pd_mappings *mappings, struct pd_bytes event)
{
	struct pd_bytes process, start, length, detail, unused;
	struct pd_mapped_range range;
	uint64_t pid, size;
	pd_bytes_cut(event, " ", &unused, &event);
	if (!pd_bytes_cut(event, "/", &process, &event) ||
	    !pd_bytes_cut(event, "[", &unused, &event) ||
	    !pd_bytes_cut(event, "(", &start, &event) ||
	    !pd_bytes_cut(event, ") @", &length, &event) ||
	    !pd_bytes_cut(event, "]:", &detail, &event) ||
	    !pd_parse_decimal(pd_bytes_trim(process), &pid) || !pd_parse_hex(start, &range.start) ||
	    !pd_parse_hex(length, &size) || !pd_parse_hex(pd_bytes_word(&detail), &range.offset) ||
	    !size || __builtin_add_overflow(range.start, size, &range.end))
		return NULL;
	mappings->events++;
	if (!pd_bytes_cut(pd_bytes_word(&event), "x", &unused, &unused))
		return NULL;
	range.is_ours = is_ours(mappings, detail, pd_bytes_trim(event));
	mappings->matches += range.is_ours;
	mappings->recent = (struct pd_mapped_range){ 0 };

	const uint32_t number = pd_u64map_number(&mappings->by_pid, pid);
	if (number == PD_NONE ||
	    (number == mappings->processes.count &&
	     !pd_vec_push(&mappings->processes, (struct pd_address_space){ 0 })) ||
	    !map_over(&mappings->processes.items[number], range) ||
	    (range.is_ours && !map_anywhere(mappings, range)))
		return pd_no_memory();
	return NULL;
}

static const struct pd_mapped_range *find(const struct pd_address_space *space, uint64_t address)
{
	const size_t started = pd_vec_count_up_to(space, address);
	return started && address < space->items[started - 1].end ? &space->items[started - 1]
								  : NULL;
}

/* A forked child has no events for what it inherits, and many traces have no pid at all. */
uint64_t pd_mapped_offset_slowly(struct pd_mappings *mappings, uint64_t pid, uint64_t address)
{
	const uint32_t number = pid == PD_NO_PID ? PD_NONE : pd_u64map_get(&mappings->by_pid, pid);
	const struct pd_mapped_range *own =
		number == PD_NONE ? NULL : find(&mappings->processes.items[number], address);
	const struct pd_mapped_range *range = own ? own : find(&mappings->anywhere, address);
	if (!range || !range->is_ours)
		return 0;
	if (own || number == PD_NONE) {
		mappings->recent = *range;
		mappings->recent_pid = pid;
	}
	return address - range->start + range->offset;
}
