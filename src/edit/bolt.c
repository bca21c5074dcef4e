#include "edit/bolt.h"

#include "edit/bolt_note.h"
#include "object/elf/contents.h"

struct pairing {
	const struct pd_symbols *before, *after;
	const struct pd_elf *original, *file;
	struct pd_transfer *transfer;
	struct pd_arch arch;
	struct pd_bat bat;
	PD_VEC(struct pd_keyed) parts; /* the fragments, by the address of their hot part */
	uint32_t *twins; /* for each symbol of `before`, that of `after`, or PD_NONE */
	uint32_t *uses;	 /* for each of `parts`, the functions that it translates */
	PD_VEC(struct pd_bolt_entry) entries;
};

static void pairing_deinit(struct pairing *pairing)
{
	pd_bat_deinit(&pairing->bat);
	pd_vec_free(&pairing->parts);
	pd_vec_free(&pairing->entries);
	free(pairing->twins);
	free(pairing->uses);
}

static bool is_named_at(const struct pd_symbols *symbols, uint64_t address, struct pd_bytes name)
{
	for (size_t i = pd_vec_count_below(&symbols->by_address, address);
	     i < symbols->by_address.count && symbols->by_address.items[i].key == address; i++) {
		if (pd_bytes_equal(symbols->list.items[symbols->by_address.items[i].index].name,
				   name))
			return true;
	}
	return false;
}

/* How many cold parts, named f.cold, this reading gives to f. SIZE_MAX if it is impossible. */
static size_t agreement(const struct pairing *pairing, size_t reading)
{
	const struct pd_bat_fragment *fragments = pairing->bat.fragments.items;
	size_t agreeing = 0;
	for (size_t i = 0; i < pairing->bat.fragments.count; i++) {
		const uint32_t hot = fragments[i].hot[reading];
		if (hot == PD_NONE)
			return SIZE_MAX;
		const struct pd_symbol *cold =
			hot == i ? NULL : pd_symbol_at(pairing->after, fragments[i].address);
		agreeing += cold && is_named_at(pairing->after, fragments[hot].address,
						pd_fragment_parent(cold->name));
	}
	return agreeing;
}

static struct pd_error *damaged(const struct pairing *pairing, const char *why)
{
	return pd_error_create(
		PD_ERROR_MALFORMED,
		"%s: " PD_BAT_SECTION
		": %s; the note is damaged, or the file was changed after BOLT: run BOLT again",
		pairing->file->path, why);
}

static struct pd_error *group_fragments(struct pairing *pairing)
{
	/* Adding 1 turns "impossible" into the lowest score. */
	const size_t scores[2] = { agreement(pairing, 0) + 1, agreement(pairing, 1) + 1 };
	if (!scores[0] && !scores[1])
		return damaged(pairing, "a cold part is linked to no hot one");
	const struct pd_bat_fragment *fragments = pairing->bat.fragments.items;
	for (uint32_t i = 0; i < pairing->bat.fragments.count; i++) {
		const uint64_t hot = fragments[fragments[i].hot[scores[1] > scores[0]]].address;
		if (!pd_vec_push(&pairing->parts, (struct pd_keyed){ hot, i }))
			return pd_no_memory();
	}
	pairing->uses = pd_alloc_array(pairing->parts.count, sizeof(*pairing->uses));
	return pairing->uses && pd_vec_sort_by_key(&pairing->parts) ? NULL : pd_no_memory();
}

/* BOLT keeps the order of the symbols, which tells functions of one name apart. */
static struct pd_error *pair_symbols(struct pairing *pairing)
{
	const struct pd_symbols *before = pairing->before, *after = pairing->after;
	pairing->twins = pd_alloc_array(before->list.count, sizeof(*pairing->twins));
	if (!pairing->twins)
		return pd_no_memory();
	pd_vec_each(first, &before->list) {
		if (first != pd_symbol_named(before, first->guid))
			continue;
		const struct pd_symbol *twin = pd_symbol_named(after, first->guid);
		const bool has_any = twin;
		bool is_short = false;
		pd_symbols_each(symbol, before, first->guid) {
			is_short |= !twin;
			pairing->twins[symbol - before->list.items] =
				twin ? (uint32_t)(twin - after->list.items) : PD_NONE;
			twin = twin ? pd_symbol_number(after, twin->same_name) : NULL;
		}
		if (!has_any || (!is_short && !twin))
			continue;
		pd_symbols_each(symbol, before, first->guid)
			pairing->twins[symbol - before->list.items] = PD_NONE;
	}
	return NULL;
}

static struct pd_error *add_entries(struct pairing *pairing, const struct pd_bat_fragment *fragment)
{
	const struct pd_symbol *symbol = pd_symbol_at(pairing->after, fragment->address);
	const uint64_t size = symbol && symbol->address == fragment->address ? symbol->size : 0;
	if (size > pd_code_at(pairing->file, fragment->address).size)
		return damaged(pairing, "a fragment is not in the file's code");
	/* Backwards, since a block ends where the next one starts. */
	uint64_t start = size, end = size;
	for (size_t i = fragment->end_entry; i-- > fragment->first_entry;) {
		const struct pd_bat_entry *entry = &pairing->bat.entries.items[i];
		/* BOLT lists a promoted call's branches in each fragment, wherever they are. */
		if (entry->is_branch && entry->out >= size)
			continue;
		if (entry->out > size)
			return damaged(pairing, "an offset lies beyond its fragment's symbol");
		if (!entry->is_branch && entry->out < start) {
			end = start;
			start = entry->out;
		}
		if (!pd_vec_push(&pairing->entries,
				 (struct pd_bolt_entry){ entry->in, fragment->address + entry->out,
							 fragment->address + end, entry->is_branch,
							 entry->out == size }))
			return pd_no_memory();
	}
	return NULL;
}

static int compare_entries(const void *left, const void *right)
{
	const struct pd_bolt_entry *a = left, *b = right;
	return a->in != b->in ? PD_COMPARE(a->in, b->in) : PD_COMPARE(a->out, b->out);
}

static struct pd_error *move_whole(struct pairing *pairing, const struct pd_symbol *symbol,
				   const uint64_t *target)
{
	const struct pd_rule rule = { .first = symbol->address,
				      .last = symbol->address + symbol->size - 1,
				      .count = target != NULL,
				      .kind = PD_MOVE_RANGE };
	PD_TRY(pd_address_map_add(&pairing->transfer->blocks, rule, target));
	return pd_address_map_add(&pairing->transfer->calls, rule, target);
}

static struct pd_error *translate(struct pairing *pairing, const struct pd_symbol *symbol,
				  const struct pd_symbol *twin)
{
	const size_t first = pd_vec_count_below(&pairing->parts, twin->address);
	const size_t end = pd_vec_count_up_to(&pairing->parts, twin->address);
	if (first == end && twin->address == symbol->address && twin->size == symbol->size)
		return NULL;
	if (first == end && twin->address == symbol->address)
		return pd_not_made_from(pairing->original, pairing->file,
					"the note has nothing on a function whose size changed, ",
					symbol->name);
	if (first == end) {
		pairing->transfer->folded++;
		return move_whole(pairing, symbol,
				  twin->size == symbol->size ? &twin->address : NULL);
	}

	pairing->entries.count = 0;
	for (size_t i = first; i < end; i++)
		PD_TRY(add_entries(pairing,
				   &pairing->bat.fragments.items[pairing->parts.items[i].index]));
	pd_vec_sort(&pairing->entries, compare_entries);
	const struct pd_bat_function function = {
		pd_code_in(&pairing->arch, pairing->original, symbol->address, symbol->size),
		pairing->file,
		pairing->entries.items,
		pairing->entries.count,
	};
	/* The note is of the survivor of a fold, whose bytes may differ from this function's. */
	if (function.input.bytes.size != symbol->size || !pd_bat_function_fits(&function))
		return move_whole(pairing, symbol, NULL);
	if (pairing->uses[first]++)
		pairing->transfer->folded++;
	else
		pairing->transfer->rewritten++;
	return pd_bat_function_rules(&function, pairing->transfer);
}

static struct pd_error *translate_all(struct pairing *pairing)
{
	const struct pd_symbols *before = pairing->before;
	const struct pd_keyed *order = before->by_address.items;
	uint64_t covered = 0;
	for (size_t i = 0; i < before->by_address.count;) {
		/* Of aliases, one that BOLT kept. */
		const struct pd_symbol *symbol = NULL, *twin = NULL;
		const uint64_t address = order[i].key;
		for (; i < before->by_address.count && order[i].key == address; i++) {
			const struct pd_symbol *alias = &before->list.items[order[i].index];
			if (!twin && alias->size && alias->size <= UINT64_MAX - address) {
				symbol = alias;
				twin = pd_symbol_number(pairing->after,
							pairing->twins[order[i].index]);
			}
		}
		if (!symbol || address < covered)
			continue;
		covered = address + symbol->size;
		PD_TRY(twin ? translate(pairing, symbol, twin) : move_whole(pairing, symbol, NULL));
	}
	return NULL;
}

/* A table that fits none of its functions shows that the original is another build. */
static struct pd_error *check_all_used(const struct pairing *pairing)
{
	const struct pd_symbols *before = pairing->before;
	pd_vec_each(symbol, &before->list) {
		const struct pd_symbol *twin = pd_symbol_number(
			pairing->after, pairing->twins[symbol - before->list.items]);
		const size_t part =
			twin ? pd_vec_count_below(&pairing->parts, twin->address) : SIZE_MAX;
		if (symbol->size && part < pairing->parts.count &&
		    pairing->parts.items[part].key == twin->address && !pairing->uses[part])
			return pd_not_made_from(pairing->original, pairing->file,
						"BOLT's note does not fit the instructions of ",
						symbol->name);
	}
	if (pairing->parts.count && !pairing->transfer->rewritten)
		return pd_not_made_from(pairing->original, pairing->file,
					"none of the functions that BOLT rewrote is in both",
					(struct pd_bytes){ 0 });
	return NULL;
}

static struct pd_error *symbols_of(struct pd_binary *binary, const struct pd_symbols **ret)
{
	PD_TRY(pd_binary_symbols(binary, ret));
	if (!(*ret)->is_stripped)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: it is stripped, and BOLT's note can only be followed through symbols; use --probes-from before strip",
		pd_binary_elf(binary)->path);
}

struct pd_error *pd_bolt_maps(struct pd_binary *original, struct pd_binary *file,
			      struct pd_transfer *ret)
{
	PD_SCOPED(pairing) pairing = { .original = pd_binary_elf(original),
				       .file = pd_binary_elf(file),
				       .transfer = ret };
	if (!pd_arch_init(&pairing.arch, pd_binary_elf(file)->header.e_machine))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: BOLT's note is followed for x86 and AArch64 only; give a map with --relocate",
			pd_binary_elf(file)->path);
	struct pd_section note;
	PD_TRY(pd_elf_contents(pd_binary_elf(file),
			       pd_elf_find(pd_binary_elf(file), PD_BAT_SECTION, NULL), &note));
	PD_TRY(pd_bat_read(&note, &pairing.bat));
	PD_TRY(symbols_of(original, &pairing.before));
	PD_TRY(symbols_of(file, &pairing.after));
	PD_TRY(group_fragments(&pairing));
	PD_TRY(pair_symbols(&pairing));
	PD_TRY(translate_all(&pairing));
	PD_TRY(check_all_used(&pairing));
	PD_TRY(pd_address_map_finish(&ret->blocks));
	return pd_address_map_finish(&ret->calls);
}
