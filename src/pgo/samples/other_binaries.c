#include "pgo/samples/other_binaries.h"

#include "pgo/samples/branch_callee.h"
#include "pgo/samples/stubs.h"

/* A constructor or a destructor has two symbols, and its profile is under that of its probes. */
static struct pd_error *choose_alias(struct pd_located *located)
{
	const struct pd_symbols *symbols;
	PD_TRY(pd_binary_symbols(located->binary, &symbols));
	const uint64_t start = located->function->address;
	size_t position = pd_vec_count_below(&symbols->by_address, start);
	if (pd_vec_count_up_to(&symbols->by_address, start) - position < 2)
		return NULL;
	const struct pd_descriptors *names;
	PD_TRY(pd_binary_descriptors(located->binary, &names));
	for (const struct pd_symbol *alias; (alias = pd_next_alias(symbols, start, &position));) {
		if (alias->size && pd_descriptor_of(names, alias->guid))
			located->function = alias;
	}
	return NULL;
}

static struct pd_bytes name_of_stub(const struct pd_linkage *linkage, uint64_t address)
{
	const struct pd_callee callee = pd_callee_of_plt_stub(linkage, address);
	return callee.is_in_runtime ? (struct pd_bytes){ 0 } : callee.name;
}

struct pd_error *pd_name_other_callee(struct pd_samples *samples, struct pd_file_place place,
				      struct pd_linkage *linkage, struct pd_bytes *ret)
{
	if (pd_is_own_plt(samples, place)) {
		const uint64_t offset =
			place.offset + samples->binaries->files.items[place.file].shift;
		*ret = name_of_stub(&samples->code.linkage,
				    pd_address_of_offset(&samples->code, (uint32_t)offset));
		return NULL;
	}
	struct pd_located at;
	PD_TRY(pd_locate_other_function(samples, place, &at));
	*ret = at.function && at.function->address == at.address ? at.function->name
								 : (struct pd_bytes){ 0 };
	struct pd_elf *elf = at.binary ? pd_binary_elf(at.binary) : NULL;
	if (!elf || elf->header.e_machine != samples->code.elf->header.e_machine ||
	    !pd_is_plt_section(pd_elf_section_at(elf, at.address)))
		return NULL;
	if (linkage->elf != elf) {
		const struct pd_symbols *symbols;
		PD_TRY(pd_binary_symbols(at.binary, &symbols));
		pd_linkage_deinit(linkage);
		PD_TRY(pd_linkage_load(elf, symbols, linkage));
	}
	*ret = name_of_stub(linkage, at.address);
	return NULL;
}

struct pd_error *pd_locate_other_function(const struct pd_samples *samples,
					  struct pd_file_place place, struct pd_located *ret)
{
	struct pd_binaries *binaries = samples->binaries;
	*ret = (struct pd_located){ .number = PD_NONE };
	if (place.file == PD_NONE)
		return NULL;
	PD_TRY(pd_binaries_find(binaries, place.file));
	const uint32_t number = binaries->files.items[place.file].binary;
	if (number == PD_NONE || number == samples->number)
		return NULL;
	const bool has_probes = binaries->list.items[number].has_probes;
	if (!has_probes && binaries->list.items[number].is_stripped)
		return NULL;
	PD_TRY(pd_binaries_locate(binaries, place, ret));
	if (ret->function && !pd_can_be_callee(ret->function))
		ret->function = NULL;
	return ret->function && has_probes ? choose_alias(ret) : NULL;
}
