#include "object/elf/owners.h"

#include "base/bounds.h"
#include "object/names/guid.h"

struct pd_owners pd_owners_at(const struct pd_symbols *symbols, uint64_t address)
{
	return (struct pd_owners){ .symbols = symbols,
				   .address = address,
				   .next = pd_vec_count_below(&symbols->by_address, address) };
}

bool pd_owners_next(struct pd_owners *owners, uint64_t *ret)
{
	const struct pd_symbols *symbols = owners->symbols;
	struct pd_bytes suffix;
	if (owners->name.size && owners->cuts++ < PD_MAX_SUFFIXES &&
	    pd_bytes_cut_last(owners->name, '.', &owners->name, &suffix)) {
		*ret = pd_guid(owners->name);
		return true;
	}
	if (owners->next == symbols->by_address.count ||
	    symbols->by_address.items[owners->next].key != owners->address)
		return false;
	const struct pd_symbol *symbol =
		&symbols->list.items[symbols->by_address.items[owners->next++].index];
	owners->name = symbol->name;
	owners->cuts = 0;
	*ret = symbol->guid;
	return true;
}

bool pd_symbol_belongs_to(const struct pd_symbols *symbols, const struct pd_symbol *symbol,
			  uint64_t guid)
{
	if (symbol->guid == guid)
		return true;
	size_t steps = 0;
	struct pd_owners owners = pd_owners_at(symbols, symbol->address);
	for (uint64_t owner; pd_owners_next(&owners, &owner);) {
		if (owner == guid || steps++ > PD_MAX_ALIASES)
			return true;
		pd_symbols_each(named, symbols, owner) {
			pd_symbols_each(wanted, symbols, guid) {
				if (named->address == wanted->address || steps++ > PD_MAX_ALIASES)
					return true;
			}
		}
	}
	return false;
}
