#include "binary/call_marks.h"

#include "probes/format/discriminator.h"
#include "probes/records/source.h"

struct search {
	struct pd_source *source;
	const struct pd_symbols *symbols;
	const struct pd_filter *filter;
	uint32_t unit;
	bool saw_any; /* a mark was met, even if the filter dropped it */
	struct pd_call_marks *marks;
};

/*
 * Applies the filter as for probes: to the function, to the `depth` functions that it is inlined
 * into, and to the symbol.
 */
static bool passes(struct search *search, const struct pd_call_mark *mark, size_t depth)
{
	if (pd_filter_has(search->filter, mark->guid))
		return true;
	const struct pd_frames frames = pd_dwarf_frames(search->source->dwarf, mark->start);
	for (size_t i = 0; i < PD_MIN(depth, frames.count); i++) {
		if (pd_filter_has(search->filter,
				  pd_source_guid(search->source, frames.items[i].function)))
			return true;
	}
	const struct pd_symbol *symbol = pd_symbol_at(search->symbols, mark->start);
	return symbol && pd_filter_has(search->filter, symbol->guid);
}

/*
 * Whether the address belongs to the current unit. GNU ld makes every unit that had a copy of an
 * inline function describe the one that was kept, which would list its marks several times.
 */
static bool is_own(const struct search *search, uint64_t address)
{
	return pd_dwarf_unit_at(search->source->dwarf, address) == search->unit;
}

static struct pd_error *add(struct search *search, struct pd_call_mark mark, size_t depth)
{
	search->saw_any = true;
	mark.guid = pd_source_guid(search->source, mark.call.function);
	return !passes(search, &mark, depth) || pd_vec_push(search->marks, mark) ? NULL
										 : pd_no_memory();
}

static struct pd_error *add_inlined(void *context, const struct pd_inlined_call *inlined)
{
	if (!pd_discriminator_index(inlined->call.discriminator))
		return NULL;
	for (size_t i = 0; i < inlined->range_count; i++) {
		const struct pd_call_mark mark = { inlined->ranges[i].start, inlined->ranges[i].end,
						   inlined->call, 0, inlined->callee };
		if (is_own(context, mark.start))
			PD_TRY(add(context, mark, inlined->depth));
	}
	return NULL;
}

static struct pd_error *add_rows(struct search *search, struct pd_line_table *lines,
				 const struct pd_line_sequence *sequence)
{
	static const struct pd_dwarf_function unknown;
	for (uint32_t i = sequence->first; i < sequence->last; i++) {
		const struct pd_line_row *row = &lines->rows.items[i];
		if (!pd_discriminator_index(row->discriminator) || !is_own(search, row->address))
			continue;
		const struct pd_frames frames =
			pd_dwarf_frames(search->source->dwarf, row->address);
		const struct pd_frame call = { frames.count
						       ? frames.items[frames.count - 1].function
						       : &unknown,
					       pd_line_table_path(lines, row->file),
					       row->line,
					       row->column,
					       row->discriminator,
					       NULL };
		PD_TRY(add(search,
			   (struct pd_call_mark){ row->address, row[1].address, call, 0, NULL },
			   frames.count));
	}
	return NULL;
}

/* The error for a file without marks. */
static struct pd_error *none(const struct pd_binary *binary, const struct pd_dwarf *dwarf)
{
	const char *path = pd_binary_elf(binary)->path;
	if (!pd_dwarf_unit_count(dwarf))
		return pd_error_create(
			PD_ERROR_ABSENT,
			"%s: no DWARF describes its code; build with -g, or give the debug file with --debug-file",
			path);
	return pd_error_create(
		PD_ERROR_ABSENT,
		"%s: no probe discriminators; only calls have them, and only in DWARF 4 or later",
		path);
}

struct pd_error *pd_call_marks_find(struct pd_binary *binary, const struct pd_filter *filter,
				    struct pd_call_marks *ret)
{
	if (!pd_binary_holder(binary, PD_PROBE_SECTION) &&
	    !pd_binary_holder(binary, PD_DESC_SECTION))
		return pd_error_create(
			PD_ERROR_ABSENT,
			"%s: no " PD_PROBE_SECTION
			" section, so its discriminators are not taken for probes; clang writes it with -g -fpseudo-probe-for-profiling, and llvm-strip removes it",
			pd_binary_elf(binary)->path);
	PD_SCOPED(pd_source) source = { 0 };
	struct search search = { .source = &source, .filter = filter, .marks = ret };
	PD_TRY(pd_binary_dwarf(binary, &source.dwarf));
	if (filter)
		PD_TRY(pd_binary_symbols(binary, &search.symbols));
	struct pd_dwarf *dwarf = source.dwarf;
	for (; search.unit < pd_dwarf_unit_count(dwarf); search.unit++) {
		PD_TRY(pd_dwarf_each_inlined(dwarf, search.unit, add_inlined, &search));
		struct pd_line_table *lines = pd_dwarf_lines(dwarf, search.unit);
		pd_vec_each(sequence, &lines->sequences)
			PD_TRY(add_rows(&search, lines, sequence));
	}
	PD_TRY(pd_dwarf_require_whole(dwarf));
	if (!search.saw_any)
		return none(binary, dwarf);
	return pd_vec_sort_by_key(ret) ? NULL : pd_no_memory();
}
