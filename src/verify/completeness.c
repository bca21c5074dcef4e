/*
 * Checks that no record is missing or repeated. .pseudo_probe has no count or length, so a section
 * that was cut after a record, or appended to itself, still decodes.
 *
 * A record may be missing if a function has a descriptor and code, but no probe in that code. That
 * is an error only if the code is known to have been compiled with probes, and is not so empty that
 * LLVM drops them. For example, a `main` with a descriptor has only one definition, so it must have
 * a record. An inline function need not, because the linker may have kept the copy from an object
 * without probes.
 *
 * Repeated records are found by hashing each record's measurements.
 */
#include "base/numbering.h"
#include "binary/guid_names.h"
#include "object/code/code.h"
#include "object/isa/sweep.h"
#include "object/names/guid.h"
#include "object/names/suffixes.h"
#include "probes/format/discriminator.h"
#include "probes/place/nameless_code.h"
#include "probes/records/spans.h"
#include "verify/verify.h"

/* How a compilation unit or a function was compiled. */
enum origin {
	ORIGIN_UNKNOWN,
	WITH_PROBES,
	WITHOUT_PROBES
};

struct completeness {
	struct pd_binary *binary;
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	const struct pd_probed_code *probed;
	struct pd_findings *findings;

	/* Read when the first function without probes is met. */
	struct pd_dwarf *dwarf;
	uint8_t *units;		   /* enum origin, by unit */
	struct pd_u64map deleted;  /* GUIDs whose records have deleted probes */
	struct pd_u64map recorded; /* GUIDs that have a top-level record */
};

static void completeness_deinit(struct completeness *check)
{
	free(check->units);
	pd_u64map_deinit(&check->deleted);
	pd_u64map_deinit(&check->recorded);
}

void pd_probed_code_deinit(struct pd_probed_code *probed)
{
	pd_u64map_deinit(&probed->starts);
	pd_u64map_deinit(&probed->reported);
}

static bool has(const struct pd_u64map *set, uint64_t key)
{
	return pd_u64map_get(set, key) != PD_NONE;
}

/* A unit is known to have been compiled with probes if any function in it has one. */
static struct pd_error *index_units_and_records(struct completeness *check)
{
	const struct pd_probes *probes = check->probes;
	PD_TRY(pd_binary_dwarf(check->binary, &check->dwarf));
	check->units = pd_alloc_array(pd_dwarf_unit_count(check->dwarf), 1);
	if (!check->units)
		return pd_no_memory();
	pd_vec_each(symbol, &probes->symbols->list) {
		const uint32_t unit = pd_dwarf_unit_at(check->dwarf, symbol->address);
		if (unit != PD_NONE && has(&check->probed->starts, symbol->address))
			check->units[unit] = WITH_PROBES;
	}
	pd_vec_each(number, &probes->unplaced) {
		if (pd_record_placement(probes, *number) == PD_EXACT &&
		    pd_u64map_number(&check->deleted, probes->records.items[*number].guid) ==
			    PD_NONE)
			return pd_no_memory();
	}
	pd_vec_each(record, &probes->records) {
		if (pd_u64map_number(&check->recorded, record->guid) == PD_NONE)
			return pd_no_memory();
	}
	return NULL;
}

/*
 * A unit without probes of its own still shows how it was compiled by its line table's
 * discriminators.
 */
static enum origin unit_origin(struct completeness *check, uint32_t unit)
{
	if (check->units[unit] == ORIGIN_UNKNOWN) {
		check->units[unit] = WITHOUT_PROBES;
		pd_vec_each(row, &pd_dwarf_lines(check->dwarf, unit)->rows) {
			if (pd_discriminator_index(row->discriminator))
				check->units[unit] = WITH_PROBES;
		}
	}
	return check->units[unit];
}

static bool has_alias(const struct pd_symbols *symbols, const struct pd_symbol *symbol)
{
	return pd_vec_count_up_to(&symbols->by_address, symbol->address) -
		       pd_vec_count_below(&symbols->by_address, symbol->address) >
	       1;
}

/* Whether the line table says that the function has a direct call with a probe. */
static bool has_direct_call_row(const struct completeness *check, const struct pd_symbol *symbol)
{
	const uint32_t unit = pd_dwarf_unit_at(check->dwarf, symbol->address);
	const struct pd_line_row *row = pd_dwarf_row(check->dwarf, symbol->address);
	if (!row)
		return false;
	const struct pd_line_row *last = pd_vec_last(&pd_dwarf_lines(check->dwarf, unit)->rows);
	for (; row < last && row->address < symbol->address + symbol->size &&
	       row->address <= row[1].address;
	     row++) {
		struct pd_discriminator call;
		if (!pd_discriminator_decode(row->discriminator, &call) &&
		    call.type == PD_DIRECT_CALL)
			return true;
	}
	return false;
}

/* Whether the compiler may have added it after the probes were placed. */
static bool may_be_added_late(const struct pd_instruction *instruction)
{
	const bool is_int3 = instruction->work == PD_WORK_TRAP && instruction->size == 1;
	return instruction->kind != PD_INSN_OTHER || instruction->work == PD_WORK_NOP ||
	       instruction->work == PD_WORK_PUSH_POP || instruction->frame == PD_FRAME_ENTERED ||
	       is_int3;
}

/*
 * Whether the function may have had no instructions of its own. LLVM's PseudoProbeInserter drops
 * the probes of such a block, but what is added later, such as a frame, XRay's sleds or a call of
 * mcount, still leaves the function with bytes.
 */
static bool may_be_empty(const struct pd_elf *elf, const struct pd_symbol *symbol)
{
	struct pd_arch arch;
	if (symbol->size > PD_MAX_EMPTY_FUNCTION)
		return false;
	if (!pd_arch_init(&arch, elf->header.e_machine) || !pd_arch_is_x86(&arch))
		return true;
	const struct pd_bytes code = pd_code_in(&arch, elf, symbol->address, symbol->size).bytes;
	struct pd_sweep sweep;
	pd_sweep_init(&sweep, &arch);
	for (uint64_t offset = 0; offset < code.size;) {
		const struct pd_instruction instruction =
			pd_sweep_next(&sweep, pd_bytes_skip(code, offset), offset);
		if (!may_be_added_late(&instruction))
			return false;
		offset += instruction.size;
		/* A sled starts with a jump over its own bytes. */
		if (instruction.kind == PD_INSN_JUMP)
			offset = PD_MAX(offset, instruction.target);
	}
	return true;
}

/*
 * A descriptor only says that some object had a body of that name with probes. The linker may have
 * taken the code from an object without them, as it may for an inline or a weak function.
 */
static enum origin origin_of(struct completeness *check, const struct pd_symbol *symbol,
			     uint64_t guid)
{
	const uint32_t unit = pd_dwarf_unit_at(check->dwarf, symbol->address);
	if (unit != PD_NONE) {
		if (unit_origin(check, unit) == WITHOUT_PROBES)
			return WITHOUT_PROBES;
		const struct pd_frames frames = pd_dwarf_frames(check->dwarf, symbol->address);
		if (frames.count &&
		    pd_guid(pd_profiled_name(frames.items[0].function->name)) == guid)
			return WITH_PROBES;
	}
	/*
	 * The descriptor is explained if the name has a record elsewhere, as an overridden body or
	 * a clone does, or if this code may have come from another function or object.
	 */
	const bool is_deleted = has(&check->deleted, guid);
	/* BOLT can fold a function into another, probes and all, and yet keep its code in use. */
	if (check->findings->is_after_bolt && has(&check->recorded, guid) && !is_deleted &&
	    symbol->guid == guid && symbol->binding != STB_WEAK &&
	    !has_alias(check->probes->symbols, symbol) &&
	    !pd_descriptor_of(check->names, guid)->has_several_checksums)
		return WITH_PROBES;
	if ((has(&check->recorded, guid) && !is_deleted) ||
	    has_alias(check->probes->symbols, symbol) || symbol->binding == STB_WEAK)
		return WITHOUT_PROBES;
	const bool has_one_definition =
		pd_bytes_is(symbol->name, "main") || pd_unique_suffix(symbol->name).size;
	/* The linker makes a hidden weak symbol local. */
	return has_one_definition		  ? WITH_PROBES
	       : symbol->visibility == STV_HIDDEN ? WITHOUT_PROBES
						  : ORIGIN_UNKNOWN;
}

/* What to report of a function that has a descriptor and code, but no probe. */
static enum pd_finding_kind finding_of_unprobed(struct completeness *check,
						const struct pd_symbol *symbol,
						const struct pd_desc *desc)
{
	const enum origin origin = origin_of(check, symbol, desc->guid);
	if (origin == WITHOUT_PROBES)
		return PD_FOUND_NOTHING;
	/* XRay rewrites a tail call in a way that loses its probe, so there this proves nothing. */
	if (origin == WITH_PROBES && has_direct_call_row(check, symbol) &&
	    !pd_elf_find(check->probes->elf, "xray_instr_map", NULL))
		return PD_FOUND_LOST_PROBES;
	if (may_be_empty(pd_binary_elf(check->binary), symbol))
		return pd_checksum_calls(desc->checksum) && !pd_is_compiler_helper(desc->name)
			       ? PD_FOUND_UNPROBED
			       : PD_FOUND_NOTHING;
	/* A naked function is one block of inline assembly, and has no probe. */
	const bool may_be_naked = pd_checksum_has_one_block(desc->checksum) &&
				  pd_checksum_calls(desc->checksum) &&
				  !pd_bytes_is(desc->name, "main");
	return origin == WITH_PROBES && !may_be_naked ? PD_FOUND_LOST_PROBES : PD_FOUND_UNPROBED;
}

/*
 * A function that was renamed before its addresses were made absolute may have lost its probes in
 * that step. Gives the descriptor that DWARF has for the symbol's code, if no probe is there.
 */
static struct pd_error *find_old_name(struct completeness *check, const struct pd_symbol *symbol,
				      const struct pd_descriptor **ret)
{
	const struct pd_range code = { symbol->address, symbol->address + symbol->size - 1 };
	if (check->probes->totals.relative || code.last < code.first || pd_has_suffix(symbol->name))
		return NULL;
	PD_FREE_VEC struct pd_record_list records = { 0 };
	PD_TRY(pd_spans_find(check->probes, &code, 1, &records));
	if (records.count)
		return NULL;
	PD_TRY(pd_binary_dwarf(check->binary, &check->dwarf));
	const struct pd_frames frames = pd_dwarf_frames(check->dwarf, symbol->address);
	const uint64_t guid = frames.count ? pd_guid(frames.items[0].function->name) : 0;
	if (frames.count && !pd_symbol_named(check->probes->symbols, guid))
		*ret = pd_descriptor_of(check->names, guid);
	return NULL;
}

static struct pd_error *find_lost_probes(struct completeness *check)
{
	const struct pd_symbols *symbols = check->probes->symbols;
	size_t kept = 0, deleted = 0;
	pd_vec_each(symbol, &symbols->list) {
		const struct pd_bytes name = pd_profiled_name(symbol->name);
		const struct pd_descriptor *descriptor = pd_descriptor_of(
			check->names,
			name.size == symbol->name.size ? symbol->guid : pd_guid(name));
		if (symbol->type != STT_FUNC || !symbol->size ||
		    has(&check->probed->reported, symbol->guid))
			continue;
		if (!descriptor)
			PD_TRY(find_old_name(check, symbol, &descriptor));
		if (!descriptor)
			continue;
		const uint64_t guid = descriptor->desc.guid;
		if (has(&check->probed->starts, symbol->address)) {
			kept++;
			continue;
		}
		if (!check->units)
			PD_TRY(index_units_and_records(check));
		deleted += has(&check->deleted, guid) && !descriptor->has_several_checksums &&
			   symbol->same_name == PD_NONE &&
			   pd_symbol_named(symbols, symbol->guid) == symbol;
		pd_findings_add(
			check->findings, finding_of_unprobed(check, symbol, &descriptor->desc),
			(struct pd_example){
				.guid = guid, .address = symbol->address, .has_address = true });
	}
	/* A few deleted records may be of overridden functions, but not most. */
	const struct pd_probe_totals *totals = &check->probes->totals;
	if (deleted > kept || totals->deleted == totals->probes)
		pd_findings_add(check->findings, PD_FOUND_MOSTLY_DELETED,
				(struct pd_example){ .text = pd_bytes_of(PD_PROBE_SECTION) });
	return pd_dwarf_failure(check->dwarf);
}

/* A hash of what the scan measured of the record. Records with the same one are taken for equal. */
static uint64_t fingerprint(const struct pd_record *record)
{
	const uint64_t fields[] = { record->key, (uint64_t)record->low, (uint64_t)record->high,
				    record->last, pd_pair(record->size, record->probes) };
	uint64_t hash = record->guid;
	for (size_t i = 0; i < PD_COUNT(fields); i++)
		hash = pd_hash_mix(hash) + fields[i];
	return hash;
}

/* Whether two objects can have defined the record's function, or two functions can share it. */
static bool may_be_defined_twice(const struct completeness *check, const struct pd_record *record)
{
	const struct pd_symbol *symbol = pd_symbol_named(check->probes->symbols, record->key);
	const struct pd_descriptor *descriptor = pd_descriptor_of(check->names, record->guid);
	return (symbol && (symbol->binding == STB_WEAK || symbol->same_name != PD_NONE)) ||
	       (descriptor && descriptor->same_guid != PD_NONE);
}

/*
 * Two equal records can be healthy, as when a strong function overrides a weak one of the same
 * shape. It is damage if one is `main`, or if every record occurs twice.
 */
static struct pd_error *find_repeated_records(const struct completeness *check)
{
	const struct pd_records *records = &check->probes->records;
	const uint64_t main_guid = pd_guid(pd_bytes_of("main"));
	PD_SCOPED(pd_u64map) copies = { 0 };
	PD_FREE_VEC PD_VEC(const struct pd_record *) repeats = { 0 };
	size_t unpaired = 0; /* records that have no equal so far */
	bool has_main = false, is_unexplained = false;
	pd_vec_each(record, records) {
		uint32_t *count = pd_u64map_at(&copies, fingerprint(record));
		if (!count || (*count != PD_NONE && !pd_vec_push(&repeats, record)))
			return pd_no_memory();
		*count = *count == PD_NONE ? 1 : *count + 1;
		unpaired += *count == 1;
		unpaired -= *count == 2;
		if (*count > 1 && !may_be_defined_twice(check, record)) {
			is_unexplained = true;
			has_main |= record->key == main_guid && record->guid == main_guid;
		}
	}
	if (!has_main && (unpaired || !is_unexplained))
		return NULL;
	pd_vec_each(record, &repeats)
		pd_findings_add(check->findings, PD_FOUND_REPEATED,
				(struct pd_example){ .guid = (*record)->guid });
	return NULL;
}

struct pd_error *pd_verify_completeness(struct pd_binary *binary, const struct pd_probes *probes,
					const struct pd_probed_code *probed,
					struct pd_findings *findings)
{
	PD_SCOPED(completeness) check = { .binary = binary,
					  .probes = probes,
					  .names = pd_binary_names(binary),
					  .probed = probed,
					  .findings = findings };
	PD_TRY(find_lost_probes(&check));
	return find_repeated_records(&check);
}
