/*
 * Builds the address maps that carry probes from BOLT's input (the original) to its output.
 *
 * BOLT's note is keyed by output addresses, and gives only offsets into input functions, not which
 * functions those are. The symbols supply that link:
 * 1. The note's fragments are grouped into functions, by the address of their hot part.
 * 2. Each symbol of the original is paired with the output's symbol for it (bolt_symbols.c).
 * 3. The fragments at that symbol's address translate the function (bolt_function.c).
 *
 * For example, f is at 1000 in the original and at 8000 in the output, and the cold fragment at
 * 9000 belongs to 8000 and has the entry "in 20, out 0". The block at 1020 then went to 9000.
 *
 * A function that is not in the note either stayed in place or was folded into an identical one.
 * The probes of a function that has no counterpart, or whose entries do not fit it, cannot be
 * traced. They are counted, so that the edit can be refused, and deleted.
 */
#include "edit/bolt.h"

#include "edit/bolt_note.h"
#include "edit/bolt_symbols.h"
#include "object/elf/contents.h"
#include "probes/records/spans.h"

struct pairing {
	const struct pd_symbols *before, *after; /* of `original` and of `file` */
	const struct pd_elf *original, *file;
	const struct pd_probes *probes; /* of `original` */
	struct pd_transfer *transfer;
	struct pd_arch arch;
	struct pd_bolt_note note;
	PD_VEC(struct pd_keyed) parts; /* the fragments, by the address of their hot part */
	/* For each symbol of `before`, the same symbol in `after`, or NULL. */
	const struct pd_symbol **counterparts;
	/*
	 * At the index of a function's first part: how many of the original's functions it
	 * translated.
	 */
	uint32_t *uses;
	PD_VEC(struct pd_bolt_entry) entries; /* of the current function */
};

static void pairing_deinit(struct pairing *pairing)
{
	pd_bolt_note_deinit(&pairing->note);
	pd_vec_free(&pairing->parts);
	pd_vec_free(&pairing->entries);
	free((void *)pairing->counterparts);
	free(pairing->uses);
}

static bool is_named_at(const struct pd_symbols *symbols, uint64_t address, struct pd_bytes name)
{
	size_t position = pd_vec_count_below(&symbols->by_address, address);
	for (const struct pd_symbol *alias; (alias = pd_next_alias(symbols, address, &position));) {
		if (pd_bytes_equal(alias->name, name))
			return true;
	}
	return false;
}

/*
 * Scores one of the two numberings of hot parts (see pd_bolt_fragment) against the symbols: 0 if it
 * is impossible, and otherwise 1 more than the cold parts f.cold that it links to their f.
 */
static size_t numbering_score(const struct pairing *pairing, size_t numbering)
{
	const struct pd_bolt_fragment *fragments = pairing->note.fragments.items;
	size_t agreeing = 1;
	for (size_t i = 0; i < pairing->note.fragments.count; i++) {
		const uint32_t hot = fragments[i].hot[numbering];
		if (hot == PD_NONE)
			return 0;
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
	const size_t scores[2] = { numbering_score(pairing, 0), numbering_score(pairing, 1) };
	if (!scores[0] && !scores[1])
		return damaged(pairing, "a cold part is linked to no hot one");
	const struct pd_bolt_fragment *fragments = pairing->note.fragments.items;
	for (uint32_t i = 0; i < pairing->note.fragments.count; i++) {
		const uint64_t hot = fragments[fragments[i].hot[scores[1] > scores[0]]].address;
		if (!pd_vec_push(&pairing->parts, (struct pd_keyed){ hot, i }))
			return pd_no_memory();
	}
	pairing->uses = pd_alloc_array(pairing->parts.count, sizeof(*pairing->uses));
	return pairing->uses && pd_vec_sort_by_key(&pairing->parts) ? NULL : pd_no_memory();
}

/* Adds a fragment's entries to those of the current function. */
static struct pd_error *add_entries(struct pairing *pairing,
				    const struct pd_bolt_fragment *fragment)
{
	const struct pd_symbol *symbol = pd_symbol_at(pairing->after, fragment->address);
	const uint64_t size = symbol && symbol->address == fragment->address ? symbol->size : 0;
	if (size > pd_code_at(pairing->file, fragment->address).size)
		return damaged(pairing, "a fragment is not in the file's code");
	/* Backwards, since a block ends where the next one starts. */
	uint64_t start = size, end = size;
	for (size_t i = fragment->end_entry; i-- > fragment->first_entry;) {
		const struct pd_bolt_note_entry *entry = &pairing->note.entries.items[i];
		/*
		 * When BOLT promotes an indirect call, it lists the new branches in every fragment
		 * of the function, even in those that are too short to hold them.
		 */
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

/* Moves all of a function's probes to the same offsets from *target. NULL deletes them. */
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

/* Deletes the probes of a function that cannot be found in the output. */
static struct pd_error *lose_track(struct pairing *pairing, const struct pd_symbol *symbol)
{
	const struct pd_probes *probes = pairing->probes;
	const struct pd_range code = { symbol->address, symbol->address + symbol->size - 1 };
	PD_FREE_VEC struct pd_record_list records = { 0 };
	PD_TRY(pd_spans_find(probes, &code, 1, &records));
	bool has_probes = false;
	pd_vec_each(record, &records)
		has_probes |= !pd_is_past_end(probes, record->key, symbol->address);
	if (has_probes && !pairing->transfer->untraced++)
		pairing->transfer->first_untraced = symbol->name;
	return move_whole(pairing, symbol, NULL);
}

/* The positions in `parts` of the function whose hot part is at `address`. */
static struct pd_slice parts_at(const struct pairing *pairing, uint64_t address)
{
	return (struct pd_slice){ pd_vec_count_below(&pairing->parts, address),
				  pd_vec_count_up_to(&pairing->parts, address) };
}

/* Joins the code of `symbol` with the entries of `parts`. The result lasts until the next call. */
static struct pd_error *read_function(struct pairing *pairing, const struct pd_symbol *symbol,
				      struct pd_slice parts, struct pd_rewritten_function *ret)
{
	pairing->entries.count = 0;
	for (size_t i = parts.first; i < parts.end; i++)
		PD_TRY(add_entries(pairing,
				   &pairing->note.fragments.items[pairing->parts.items[i].index]));
	pd_vec_sort(&pairing->entries, compare_entries);
	*ret = (struct pd_rewritten_function){
		pd_code_in(&pairing->arch, pairing->original, symbol->address, symbol->size),
		pairing->file,
		pairing->entries.items,
		pairing->entries.count,
	};
	return NULL;
}

/* The pd_code_test that pd_pair_symbols is given. */
static struct pd_error *can_become(void *context, const struct pd_symbol *before,
				   const struct pd_symbol *after, bool *ret)
{
	const struct pd_slice parts = parts_at(context, after->address);
	*ret = before->address == after->address;
	if (*ret || parts.first == parts.end)
		return NULL;
	struct pd_rewritten_function function;
	PD_TRY(read_function(context, before, parts, &function));
	*ret = !before->size || pd_rewritten_function_fits(&function);
	return NULL;
}

/*
 * Without --emit-relocs, BOLT rewrites a function in its old place. If it then cannot write the new
 * code, it keeps the old, but its note and its symbols describe the new all the same.
 */
static bool is_untouched(const struct pairing *pairing, const struct pd_symbol *symbol,
			 const struct pd_symbol *counterpart)
{
	const struct pd_bytes code =
		pd_bytes_head(pd_code_at(pairing->original, symbol->address), symbol->size);
	return counterpart->address == symbol->address && code.size == symbol->size &&
	       pd_bytes_equal(code, pd_bytes_head(pd_code_at(pairing->file, symbol->address),
						  symbol->size));
}

/* Adds the rules for one function of the original, whose symbol in the output is `counterpart`. */
static struct pd_error *translate(struct pairing *pairing, const struct pd_symbol *symbol,
				  const struct pd_symbol *counterpart)
{
	const struct pd_slice parts = parts_at(pairing, counterpart->address);
	if (is_untouched(pairing, symbol, counterpart)) {
		if (parts.first < parts.end)
			pairing->uses[parts.first]++;
		return NULL;
	}
	if (parts.first == parts.end) {
		const bool has_same_size = counterpart->size == symbol->size;
		if (counterpart->address != symbol->address) {
			pairing->transfer->folded++;
			return has_same_size ? move_whole(pairing, symbol, &counterpart->address)
					     : lose_track(pairing, symbol);
		}
		return has_same_size
			       ? NULL
			       : pd_not_made_from(
					 pairing->original, pairing->file,
					 "the note has nothing on a function whose size changed, ",
					 symbol->name);
	}

	struct pd_rewritten_function function;
	PD_TRY(read_function(pairing, symbol, parts, &function));
	/*
	 * Of functions that were folded together, the note describes only the one that was kept.
	 * Its instructions may have other lengths than this one's.
	 */
	if (function.input.bytes.size != symbol->size || !pd_rewritten_function_fits(&function))
		return lose_track(pairing, symbol);
	if (pairing->uses[parts.first]++)
		pairing->transfer->folded++;
	else
		pairing->transfer->rewritten++;
	return pd_rewritten_function_rules(&function, pairing->transfer);
}

/* Translates each function once, however many names it has, and skips those nested in another. */
static struct pd_error *translate_all(struct pairing *pairing)
{
	const struct pd_symbols *before = pairing->before;

	uint64_t covered = 0;
	for (size_t i = 0; i < before->by_address.count;) {
		/* Of the symbols at this address, prefer one that the output has too. */
		const struct pd_symbol *symbol = NULL, *counterpart = NULL;
		const uint64_t address = before->by_address.items[i].key;
		for (const struct pd_symbol *alias; (alias = pd_next_alias(before, address, &i));) {
			if (!counterpart && alias->size && alias->size <= UINT64_MAX - address) {
				symbol = alias;
				counterpart = pairing->counterparts[alias - before->list.items];
			}
		}
		if (!symbol || address < covered)
			continue;
		covered = address + symbol->size;
		PD_TRY(counterpart ? translate(pairing, symbol, counterpart)
				   : lose_track(pairing, symbol));
	}
	return NULL;
}

/*
 * Refuses an original that is another build. That shows in entries of the note that fit none of its
 * functions.
 */
static struct pd_error *check_all_used(const struct pairing *pairing)
{
	const struct pd_symbols *before = pairing->before;
	bool has_pair = false;
	pd_vec_each(symbol, &before->list) {
		const struct pd_symbol *counterpart =
			pairing->counterparts[symbol - before->list.items];
		has_pair |= counterpart != NULL;
		const size_t part =
			counterpart ? pd_vec_count_below(&pairing->parts, counterpart->address)
				    : SIZE_MAX;
		if (symbol->size && part < pairing->parts.count &&
		    pairing->parts.items[part].key == counterpart->address && !pairing->uses[part])
			return pd_not_made_from(pairing->original, pairing->file,
						"BOLT's note does not fit the instructions of ",
						symbol->name);
	}
	if (pairing->parts.count && !has_pair)
		return pd_not_made_from(pairing->original, pairing->file,
					"no function has a symbol in both", (struct pd_bytes){ 0 });
	return NULL;
}

static struct pd_error *symbols_of(struct pd_binary *binary, const struct pd_symbols **ret)
{
	PD_TRY(pd_binary_symbols(binary, ret));
	if (!(*ret)->is_stripped)
		return NULL;
	return pd_error_create(
		PD_ERROR_REFUSED,
		"%s: it is stripped, and BOLT's note can only be followed through symbols; use --probes-from before strip, or name the debug file of BOLT's output with --debug-file",
		pd_binary_elf(binary)->path);
}

struct pd_error *pd_bolt_maps(struct pd_binary *original, struct pd_binary *file,
			      struct pd_transfer *ret)
{
	PD_SCOPED(pairing) pairing = { .original = pd_binary_elf(original),
				       .file = pd_binary_elf(file),
				       .transfer = ret };
	if (!pd_arch_init(&pairing.arch, pairing.file->header.e_machine))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: BOLT's note is followed for x86 and AArch64 only; give a map with --relocate",
			pairing.file->path);
	struct pd_section section;
	struct pd_elf *holder = pd_binary_holder(file, PD_BAT_SECTION);
	PD_TRY(pd_elf_contents(holder, pd_elf_find(holder, PD_BAT_SECTION, NULL), &section));
	PD_TRY(pd_bolt_note_read(&section, &pairing.note));
	PD_TRY(symbols_of(original, &pairing.before));
	PD_TRY(symbols_of(file, &pairing.after));
	PD_TRY(group_fragments(&pairing));
	PD_TRY(pd_binary_probes(original, &pairing.probes));
	pairing.counterparts =
		pd_alloc_array(pairing.before->list.count, sizeof(const struct pd_symbol *));
	if (!pairing.counterparts)
		return pd_no_memory();
	PD_TRY(pd_pair_symbols(pairing.before, pairing.after, can_become, &pairing,
			       pairing.counterparts));
	PD_TRY(translate_all(&pairing));
	PD_TRY(check_all_used(&pairing));
	PD_TRY(pd_address_map_finish(&ret->blocks));
	return pd_address_map_finish(&ret->calls);
}
