#include "report/listing/interleave.h"

static void put_probe(struct pd_printer *printer, const struct pd_probe_set *set, size_t row)
{
	const size_t repeats =
		pd_printer_repeats(printer, set, (struct pd_slice){ 0, set->probes.count }, row);
	if (!repeats)
		return;
	printer->margin = PD_LISTING_MARGIN;
	if (printer->out.format == PD_TEXT)
		pd_put(printer->out.sink, PD_LISTING_MARGIN);
	pd_print_probe(printer, set, &set->probes.items[row], repeats);
}

static void put_mark(struct pd_printer *printer, uint64_t address)
{
	const struct pd_out *out = &printer->out;
	const struct pd_elf *elf = printer->listing->probes->elf;
	if (out->format == PD_JSON) {
		struct pd_row json = pd_row_begin(out, "no-instruction");
		pd_field_address(&json, "address", elf, address);
		pd_row_end(&json);
		return;
	}
	pd_say(out, PD_LISTING_MARGIN PD_WARNING "no instruction starts at ");
	pd_put_address(out, elf, address);
	pd_say(out, ", which has:" PD_PLAIN "\n");
}

void pd_print_strays(struct pd_printer *printer, const struct pd_probe_set *set, size_t *next,
		     uint64_t address)
{
	const struct pd_probe *probes = set->probes.items;
	const size_t first = *next;
	for (; *next < set->probes.count && probes[*next].address < address; ++*next) {
		if (*next == first || probes[*next].address != probes[*next - 1].address)
			put_mark(printer, probes[*next].address);
		put_probe(printer, set, *next);
	}
	/* A blank line separates these probes from those of the next instruction. */
	if (*next > first && printer->out.format != PD_JSON)
		pd_put_char(printer->out.sink, '\n');
}

void pd_print_probes_at(struct pd_printer *printer, const struct pd_probe_set *set, size_t *next,
			uint64_t address)
{
	pd_print_strays(printer, set, next, address);
	for (; *next < set->probes.count && set->probes.items[*next].address == address; ++*next)
		put_probe(printer, set, *next);
}
