#include "probes/place/nameless_code.h"

#include "base/bounds.h"
#include "object/code/code.h"
#include "object/names/guid.h"

#define LOOK_AHEAD 16

/* Whether the byte is 0, or occurs in the no-ops and traps that pad the space between functions. */
static bool is_filler(uint16_t machine, uint8_t byte)
{
	static const char x86[] =
		"\x90\xcc\x66\x2e\x0f\x1f\x40\x44\x80\x84\x8d\x76\x74\x26\xb4\xb6\xbc\x27";
	static const char aarch64[] = "\x1f\x20\x03\xd5\xd4";
	return strchr(machine == EM_AARCH64 ? aarch64 : x86, byte);
}

/*
 * Whether the gap holds more than padding. One that only reaches the next aligned address is taken
 * for padding unless `reads_padding` asks for its bytes to be checked.
 */
static bool holds_code(const struct pd_elf *elf, struct pd_range gap, bool reads_padding)
{
	const bool could_be_padding =
		gap.first % PD_FUNCTION_ALIGNMENT &&
		gap.first / PD_FUNCTION_ALIGNMENT == gap.last / PD_FUNCTION_ALIGNMENT;
	if (could_be_padding && !reads_padding)
		return false;
	struct pd_arch arch;
	const struct pd_bytes bytes =
		pd_bytes_head(pd_code_at(elf, gap.first), gap.last - gap.first + 1);
	if (!bytes.size || !pd_arch_init(&arch, elf->header.e_machine))
		return !could_be_padding;
	for (size_t i = 0; i < bytes.size; i++) {
		if (!is_filler(arch.machine, bytes.data[i]))
			return true;
	}
	return false;
}

/* The state of a pass over the symbols by address. */
struct walk {
	const struct pd_elf *code;
	const struct pd_symbols *symbols;
	struct pd_ranges *gaps;
	uint64_t covered; /* the end of the symbols so far in the current section */
	bool follows_probes, follows_sizeless; /* the last symbol has probes; it has no size */
};

/*
 * Where a function whose symbol has no size ends: after its first jump or return. The C runtime's
 * start-up code has no sizes, and its last function before the program's own is a single jump.
 */
static uint64_t end_of_sizeless(const struct pd_elf *elf, uint64_t address, uint64_t limit)
{
	struct pd_arch arch;
	if (!pd_arch_init(&arch, elf->header.e_machine))
		return limit;
	while (address < limit) {
		const struct pd_instruction instruction = pd_instruction_at(&arch, elf, address);
		address += instruction.size;
		if (instruction.kind == PD_INSN_INVALID)
			return limit;
		if (instruction.kind == PD_INSN_JUMP || instruction.kind == PD_INSN_RETURN)
			break;
	}
	return address;
}

/* Lists the gap from the end of the symbols so far up to `address`, if it qualifies. */
static struct pd_error *add_gap_before(struct walk *walk, uint64_t address, bool precedes_probes)
{
	if (walk->covered >= address || !(walk->follows_probes || precedes_probes))
		return NULL;
	const struct pd_range gap = { walk->follows_sizeless
					      ? end_of_sizeless(walk->code, walk->covered, address)
					      : walk->covered,
				      address - 1 };
	if (gap.first >= address ||
	    !holds_code(walk->code, gap, walk->symbols->list.count <= PD_MAX_PADDED_SYMBOLS))
		return NULL;
	return pd_vec_push(walk->gaps, gap) ? NULL : pd_no_memory();
}

struct pd_error *pd_gaps_find(const struct pd_elf *code, const struct pd_symbols *symbols,
			      const uint8_t *is_probed, struct pd_ranges *ret)
{
	struct walk walk = { .code = code, .symbols = symbols, .gaps = ret };
	const struct pd_keyed *sorted = symbols->by_address.items;
	const size_t count = symbols->by_address.count;
	const struct pd_elf_section *section = NULL;
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(
			&symbols->list.items[sorted[PD_MIN(i + LOOK_AHEAD, count - 1)].index]);
		const struct pd_symbol *symbol = &symbols->list.items[sorted[i].index];
		if (!section || symbol->section != section->index) {
			if (section)
				PD_TRY(add_gap_before(
					&walk,
					PD_MIN(section->address + section->size, symbol->address),
					false));
			section = &symbols->elf->sections.items[symbol->section];
			walk.covered = PD_MAX(walk.covered, section->address);
			walk.follows_probes = walk.follows_sizeless = false;
		}
		const bool is_alias = i && sorted[i - 1].key == sorted[i].key;
		const bool has_probes = !is_probed || is_probed[sorted[i].index];
		PD_TRY(add_gap_before(&walk, symbol->address, has_probes));
		walk.follows_probes = has_probes || (is_alias && walk.follows_probes);
		walk.covered = PD_MAX(walk.covered, symbol->address + symbol->size);
		walk.follows_sizeless = walk.covered == symbol->address;
	}
	return section ? add_gap_before(&walk, section->address + section->size, false) : NULL;
}

struct collection {
	struct pd_dwarf *dwarf;
	const struct pd_ranges *ranges;
	struct pd_bodies *bodies;
};

static struct pd_error *add_body(void *context, const struct pd_definition *definition)
{
	const struct collection *collection = context;
	const struct pd_interval entry = definition->ranges[0];
	const size_t below = pd_vec_count_up_to(collection->ranges, entry.start);
	/* GNU ld makes each unit that had a copy of an inline function describe the kept one. */
	if (!below || entry.start > collection->ranges->items[below - 1].last ||
	    pd_dwarf_unit_at(collection->dwarf, entry.start) != definition->unit)
		return NULL;
	const struct pd_body body = { pd_guid(definition->function->name), entry.start,
				      entry.end - entry.start };
	return pd_vec_push(collection->bodies, body) ? NULL : pd_no_memory();
}

struct pd_error *pd_bodies_find(struct pd_lazy_dwarf *lazy, const struct pd_ranges *ranges,
				struct pd_bodies *ret)
{
	struct collection collection = { NULL, ranges, ret };
	if (!ranges->count)
		return NULL;
	PD_TRY(pd_lazy_dwarf_get(lazy, &collection.dwarf));
	PD_FREE bool *is_read = pd_alloc_array(pd_dwarf_unit_count(collection.dwarf), sizeof(bool));
	if (!is_read)
		return pd_no_memory();
	pd_vec_each(range, ranges) {
		size_t count;
		const struct pd_interval *parts =
			pd_dwarf_units_from(collection.dwarf, range->first, &count);
		for (size_t i = 0; i < count && parts[i].start <= range->last; i++) {
			if (!is_read[parts[i].value])
				PD_TRY(pd_dwarf_each_definition(collection.dwarf, parts[i].value,
								add_body, &collection));
			is_read[parts[i].value] = true;
		}
	}
	return pd_vec_sort_by_key(ret) ? NULL : pd_no_memory();
}

/* No name in the source has a dot, so f.resolver and asan.module_ctor are the compiler's. */
bool pd_is_compiler_helper(struct pd_bytes name)
{
	return pd_bytes_starts(name, "__") || pd_bytes_starts(name, "_ZT") ||
	       pd_bytes_starts(name, "_GLOBAL__") ||
	       pd_has_suffix(pd_unique_stem(pd_profiled_name(name)));
}
