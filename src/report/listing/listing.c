/*
 * All the probes of a large file would not fit in memory. So the addresses are cut into windows,
 * and each task decodes, sorts and formats the probes of one window.
 */
#include "report/listing/listing.h"

/* How often the pages of the section that have been read are given back to the system. */
#define WINDOWS_PER_EVICTION 1024

/* The last heading printed: a symbol's name in text, and an address in the llvm format. */
struct heading {
	bool is_shown;
	const struct pd_symbol *symbol; /* or NULL */
	uint64_t guid;			/* the top-level function, shown if there is no symbol */
	uint64_t address;		/* of the last row */
};

static uint64_t top_guid(const struct pd_printer *printer, const struct pd_probe_set *set,
			 const struct pd_probe *probe)
{
	return printer->listing->probes->records.items[set->nodes.items[probe->node].record].guid;
}

static void put_heading(struct pd_printer *printer, struct heading *heading, uint64_t address,
			uint64_t guid)
{
	const struct pd_symbol *symbol =
		heading->is_shown && heading->address == address
			? heading->symbol
			: pd_symbol_at(printer->listing->probes->symbols, address);
	const bool is_same =
		heading->is_shown && symbol == heading->symbol && (symbol || guid == heading->guid);
	*heading = (struct heading){ true, symbol, guid, address };
	if (is_same)
		return;
	pd_put_style(&printer->out, PD_BOLD);
	if (symbol)
		pd_put_name(&printer->out, symbol->name);
	else
		pd_print_function(printer, guid);
	pd_put_style(&printer->out, PD_PLAIN);
	pd_put(printer->out.sink, ":\n");
}

/*
 * Pads the hexadecimal `value` to the width of `largest`, and adds the gap to the next column.
 * Returns the width of the column, with its 0x and the gap.
 */
static size_t put_padding(struct pd_sink *sink, uint64_t value, uint64_t largest)
{
	const size_t width = pd_hex_width(PD_MAX(value, largest)) + 2;
	pd_put_spaces(sink, width - pd_hex_width(value));
	return strlen("0x") + width;
}

/* Prints the columns of the probe's address and of its offset in the symbol. */
static void put_place(struct pd_printer *printer, const struct pd_symbol *symbol,
		      const struct pd_probe *probe)
{
	const struct pd_out *out = &printer->out;
	const struct pd_elf *elf = printer->listing->probes->elf;
	const struct pd_elf_section *section = pd_elf_section_at(elf, probe->address);
	const uint64_t origin = section && elf->is_object ? section->address : 0;
	pd_put(out->sink, "  ");
	pd_put_style(out, PD_ADDRESS);
	pd_print_address(printer, probe);
	pd_put_style(out, PD_PLAIN);
	printer->indentation = 2 + (section && elf->is_object ? strlen(section->name) + 1 : 0);
	printer->indentation +=
		put_padding(out->sink, probe->address - origin,
			    section ? section->address + section->size - origin : 0);
	if (!symbol)
		return;
	pd_put_char(out->sink, '+');
	pd_put_hex(out->sink, probe->address - symbol->address);
	printer->indentation += 1 + put_padding(out->sink, probe->address - symbol->address,
						PD_MAX(symbol->size, 0xfff));
}

static void put_llvm_address(struct pd_printer *printer, const struct pd_probe *probe)
{
	pd_put(printer->out.sink, "Address:\t");
	if (probe->placement == PD_UNRESOLVED || printer->listing->probes->elf->is_object)
		pd_print_address(printer, probe);
	else
		pd_put_decimal(printer->out.sink, probe->address);
	pd_put_char(printer->out.sink, '\n');
}

/* In the llvm format, only a listing has "Address:" lines. A look-up has none. */
static void put_rows(struct pd_printer *printer, struct heading *heading,
		     const struct pd_probe_set *set, struct pd_slice rows, bool is_listing)
{
	const enum pd_format format = printer->out.format;
	pd_printer_forget_calls(printer);
	for (size_t i = rows.first; i < rows.end; i++) {
		const struct pd_probe *probe = &set->probes.items[i];
		const size_t repeats = pd_printer_repeats(printer, set, rows, i);
		if (!repeats)
			continue;
		if (format == PD_TEXT) {
			put_heading(printer, heading, probe->address,
				    top_guid(printer, set, probe));
			put_place(printer, heading->symbol, probe);
		} else if (format == PD_LLVM && is_listing && !pd_printer_hides(printer, probe)) {
			if (!heading->is_shown || heading->address != probe->address)
				put_llvm_address(printer, probe);
			*heading = (struct heading){ .is_shown = true, .address = probe->address };
		}
		pd_print_probe(printer, set, probe, repeats);
	}
}

void pd_print_rows(struct pd_printer *printer, const struct pd_probe_set *set, struct pd_slice rows)
{
	put_rows(printer, &(struct heading){ 0 }, set, rows, false);
}

void pd_put_column_headings(struct pd_listing_workers *workers)
{
	const struct pd_out *out = workers->out;
	const struct pd_elf *elf = workers->listing->probes->elf;
	if (out->format != PD_TEXT || workers->has_headings)
		return;
	workers->has_headings = true;
	const struct pd_elf_section *text = pd_elf_find(elf, ".text", NULL);
	const uint64_t end = text ? text->size + (elf->is_object ? 0 : text->address) : 0;
	const size_t width = strlen(elf->is_object ? ".text+0x" : "0x") + pd_hex_width(end);
	pd_say(out, PD_BOLD "  %-*s %s", (int)width + 1, "address",
	       workers->listing->probes->symbols->list.count ? "offset  " : "");
	pd_put_identity_headings(out->sink, workers->listing);
	pd_say(out, "  function" PD_PLAIN "\n");
}

static struct pd_error *list_window(const void *context, struct pd_listing_worker *worker,
				    size_t index)
{
	const struct pd_ranges *windows = context;
	const struct pd_listing *listing = worker->printer->listing;
	PD_TRY(pd_probe_set_select(
		&worker->set, listing->probes,
		(struct pd_selection){ &windows->items[index], 1, listing->filter, 1 }));
	if (index % WINDOWS_PER_EVICTION == WINDOWS_PER_EVICTION - 1)
		pd_records_evict(listing->probes, 0, SIZE_MAX);
	struct heading heading = { 0 };
	put_rows(worker->printer, &heading, &worker->set,
		 (struct pd_slice){ 0, worker->set.probes.count }, true);
	return NULL;
}

static void put_unplaced_heading(struct pd_printer *printer, const struct pd_probe *probe,
				 size_t record)
{
	const struct pd_probes *probes = printer->listing->probes;
	pd_put_style(&printer->out, PD_BOLD);
	pd_print_function(printer, probes->records.items[record].guid);
	if (probe->placement == PD_DELETED)
		pd_say(&printer->out, PD_WARNING " [deleted]" PD_PLAIN ":\n");
	else
		pd_say(&printer->out, PD_WARNING " [unresolved: %s]" PD_PLAIN ":\n",
		       pd_reason_name(probes->places[record].reason));
}

/* Lists either the deleted probes or the unresolved ones, in section order. */
static struct pd_error *list_unplaced(const void *context, struct pd_listing_worker *worker,
				      size_t unused)
{
	(void)unused;
	const enum pd_placement *placement = context;
	struct pd_printer *printer = worker->printer;
	const struct pd_probes *probes = printer->listing->probes;
	bool is_first = true;
	pd_vec_each(record, &probes->unplaced) {
		const bool is_unresolved = pd_record_placement(probes, *record) == PD_UNRESOLVED;
		if (is_unresolved != (*placement == PD_UNRESOLVED) || printer->out.sink->error)
			continue;
		PD_TRY(pd_probe_set_filter(&worker->set, probes, *record,
					   printer->listing->filter));
		bool has_heading = false;
		pd_vec_each(probe, &worker->set.probes) {
			if (probe->placement != *placement || pd_printer_hides(printer, probe))
				continue;
			if (printer->out.format == PD_LLVM && (is_first || is_unresolved))
				put_llvm_address(printer, probe);
			if (printer->out.format == PD_TEXT) {
				if (!has_heading)
					put_unplaced_heading(printer, probe, *record);
				pd_put(printer->out.sink, "  ");
				pd_print_address(printer, probe);
				printer->indentation =
					strlen(is_unresolved ? "  ?+" : "  ") +
					put_padding(printer->out.sink, probe->address, 0xfff);
			}
			pd_print_probe(printer, &worker->set, probe, 1);
			has_heading = true;
			is_first = false;
		}
	}
	return NULL;
}

struct pd_error *pd_render_probes(const struct pd_out *out, const struct pd_listing *listing)
{
	static const enum pd_placement last[] = { PD_DELETED, PD_UNRESOLVED };
	PD_SCOPED(pd_listing_workers) workers = { .out = out, .listing = listing };
	PD_FREE_VEC struct pd_ranges windows = { 0 };
	PD_TRY(pd_probe_windows(listing->probes, &windows));
	if (windows.count)
		pd_put_column_headings(&workers);
	PD_TRY(pd_listing_workers_run(&workers, windows.count, list_window, &windows));
	for (size_t i = 0; i < PD_COUNT(last); i++)
		PD_TRY(pd_listing_workers_run(&workers, 1, list_unplaced, &last[i]));
	return NULL;
}
