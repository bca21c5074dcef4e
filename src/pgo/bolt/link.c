#include "pgo/bolt/link.h"

#include "base/sink.h"
#include "edit/bolt_note.h"
#include "pgo/bolt/names.h"

/*
 * Compares the build IDs but for their last bit. BOLT flips that in its output, whose samples it
 * translates back to the input, so such a profile describes the input too.
 */
static struct pd_error *check_build(const struct pd_bolt_profile *profile, const struct pd_elf *elf,
				    bool *has_same_id)
{
	if (elf->is_object || pd_elf_find(elf, PD_BAT_SECTION, NULL))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: BOLT's profile describes the linked program that was given to BOLT, not %s; name that one",
			elf->path, elf->is_object ? "an object" : "BOLT's output");
	PD_SCOPED(pd_sink) own = { 0 };
	for (size_t i = 0; i < elf->build_id.size; i++)
		pd_put_hex_digits(&own, elf->build_id.data[i], 2);
	if (own.error)
		return pd_no_memory();
	const struct pd_bytes id = profile->build_id;
	uint64_t last;
	*has_same_id = own.size && id.size;
	if (!*has_same_id ||
	    (own.size == id.size &&
	     !strncasecmp((const char *)own.data, (const char *)id.data, id.size - 2) &&
	     pd_parse_hex(pd_bytes_skip(id, id.size - 2), &last) &&
	     (last | 1) == (elf->build_id.data[elf->build_id.size - 1] | 1u)))
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: the profile is of build %.*s, and %s is %.*s; name the binary that was profiled, or use --check-profile to compare with a new one",
		profile->path, PD_BYTES_ARG(id), elf->path, PD_BYTES_ARG(pd_sink_bytes(&own)));
}

/* Only a function's entry can be placed without a hash. */
static struct pd_error *check_hashes(const struct pd_bolt_profile *profile)
{
	bool needs_hashes = false;
	pd_vec_each(block, &profile->blocks) {
		if (block->has_hash)
			return NULL;
		needs_hashes |= block->id != 0;
	}
	if (!needs_hashes)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: its blocks have no hashes, without which their addresses are unknown; BOLT 16 writes none, so write the profile with BOLT 17 or later",
		profile->path);
}

/* BOLT names the stubs of the PLT, and code without a symbol, itself. */
static bool is_named_by_bolt(struct pd_bytes name)
{
	struct pd_bytes before, after;
	return pd_bytes_starts(name, "__BOLT_") || pd_bytes_cut(name, "@PLT", &before, &after);
}

static struct pd_error *place_function(struct pd_bolt_link *link, const struct pd_elf *elf,
				       const struct pd_arch *arch, size_t number)
{
	const struct pd_bolt_profile *profile = link->profile;
	const struct pd_bolt_yaml_function *function = &profile->functions.items[number];
	const struct pd_symbol *symbol = link->symbols[number];
	struct pd_block_place *places = &link->places[function->blocks.first];
	const size_t count = function->blocks.end - function->blocks.first;
	struct pd_bytes code = symbol ? pd_code_at(elf, symbol->address) : (struct pd_bytes){ 0 };
	const bool has_extent = code.size && pd_symbol_extent(symbol);
	if (count && has_extent &&
	    !pd_place_blocks(arch, pd_bytes_head(code, pd_symbol_extent(symbol)), symbol->address,
			     &profile->blocks.items[function->blocks.first], count,
			     !profile->is_depth_first, places))
		return pd_no_memory();
	for (size_t i = 0; i < count; i++) {
		if (!has_extent)
			places[i].verdict = PD_BLOCK_NO_FUNCTION;
		if (has_extent || !(code.size || is_named_by_bolt(function->name)))
			link->by_verdict[places[i].verdict]++;
	}
	return NULL;
}

static struct pd_error *check_placement(const struct pd_bolt_link *link, struct pd_binary *binary,
					bool has_same_id)
{
	const char *path = link->profile->path, *own = pd_binary_elf(binary)->path;
	const size_t mismatches =
		link->by_verdict[PD_BLOCK_MISMATCHED] + link->by_verdict[PD_BLOCK_NO_FUNCTION];
	if (mismatches && (!has_same_id || mismatches > link->by_verdict[PD_BLOCK_PLACED]))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: %zu of its %zu blocks do not fit the functions of %s; name the binary that was profiled, with its symbols",
			path, mismatches, link->profile->blocks.count, own);
	return NULL;
}

struct pd_error *pd_bolt_link_init(struct pd_bolt_link *ret, const struct pd_bolt_profile *profile,
				   struct pd_binary *binary)
{
	const struct pd_elf *elf = pd_binary_elf(binary);
	*ret = (struct pd_bolt_link){
		.profile = profile,
		.symbols = pd_alloc_array(profile->functions.count, sizeof(void *)),
		.places = pd_alloc_array(profile->blocks.count, sizeof(*ret->places))
	};
	if (!ret->symbols || !ret->places)
		return pd_no_memory();
	bool has_same_id = false;
	struct pd_arch arch;
	PD_TRY(check_build(profile, elf, &has_same_id));
	PD_TRY(check_hashes(profile));
	if (!pd_arch_init(&arch, elf->header.e_machine))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: BOLT's blocks can be placed only in x86 and AArch64 code", elf->path);
	PD_TRY(pd_binary_probes(binary, &ret->probes));
	PD_TRY(pd_binary_descriptors(binary, &ret->names));
	PD_SCOPED(pd_bolt_names) names = { 0 };
	PD_TRY(pd_bolt_names_load(ret->probes->symbols, &names));
	for (size_t i = 0; i < profile->functions.count; i++) {
		ret->symbols[i] = pd_bolt_names_find(&names, profile->functions.items[i].name);
		PD_TRY(place_function(ret, elf, &arch, i));
	}
	return check_placement(ret, binary, has_same_id);
}

void pd_bolt_link_deinit(struct pd_bolt_link *link)
{
	free(link->symbols);
	free(link->places);
}

const char *pd_block_verdict_name(enum pd_block_verdict verdict)
{
	static const char *const names[PD_BLOCK_VERDICTS] = { "placed", "added", "ambiguous",
							      "misfit", "no-function" };
	return names[verdict];
}
