#include "report/memprof.h"

#include "report/output/figures.h"
#include "report/output/row.h"
#include "report/output/table.h"

/* How a callee came to be known, in the order of the bits of enum pd_callee_source. */
static const char *const callee_sources[] = { "profile", "stack", "direct", "samples" };

static bool is_shown(const struct pd_memprof *memprof, struct pd_memprof_stack stack,
		     const struct pd_filter *filter)
{
	for (size_t i = 0; i < stack.count; i++) {
		if (pd_filter_has(filter, pd_memprof_function_of(memprof, stack.first + i)->guid))
			return true;
	}
	return false;
}

/* Writes a line for each frame, innermost first. The caller has started the first line. */
static void put_frames(const struct pd_out *out, const struct pd_memprof_link *link,
		       struct pd_memprof_stack stack)
{
	const struct pd_memprof *memprof = link->memprof;
	for (size_t i = 0; i < stack.count; i++) {
		const struct pd_memprof_frame *frame = &memprof->frames.items[stack.first + i];
		const struct pd_memprof_place *place = &memprof->places.items[frame->place];
		const struct pd_linked_place *source = &link->places[frame->place];
		const uint64_t guid = pd_memprof_function_of(memprof, stack.first + i)->guid;
		if (i)
			pd_put(out->sink,
			       frame[-1].is_inline ? "    inlined in  " : "    called by   ");
		pd_put_function(out, guid, pd_memprof_name(link, guid));
		pd_say(out, "  " PD_FAINT);
		if (source->file.size) {
			pd_put_text(out, source->file);
			pd_put_labelled(out->sink, ":", source->line);
		} else {
			pd_put_labelled(out->sink, "line +", place->line_offset);
		}
		pd_say(out, ":%u" PD_PLAIN "\n", place->column);
	}
}

static void put_callee(const struct pd_out *out, const struct pd_memprof_link *link,
		       const struct pd_memprof_callee *callee)
{
	pd_say(out, "    calls       " PD_CALL);
	pd_put_function(out, callee->guid, pd_memprof_name(link, callee->guid));
	pd_say(out, PD_PLAIN "  (");
	for (size_t bit = 0, shown = 0; bit < PD_COUNT(callee_sources); bit++) {
		if (callee->sources >> bit & 1)
			pd_say(out, "%s%s", shown++ ? ", " : "", callee_sources[bit]);
	}
	if (callee->samples)
		pd_say(out, ": %s", pd_grouped(callee->samples).text);
	pd_say(out, ")\n");
}

static void put_calls(const struct pd_out *out, const struct pd_memprof_link *link,
		      const struct pd_linked_site *site)
{
	for (uint32_t i = 0; i < site->calls; i++) {
		const struct pd_site_call *call = &link->calls.items[site->first_call + i];
		pd_say(out, "    at          ");
		pd_put_styled_address(out, pd_binary_elf(link->binary), call->address);
		pd_put(out->sink, call->is_indirect ? "  indirect" : "  direct");
		if (call->has_probe)
			pd_put_labelled(out->sink, ", probe ", call->probe);
		pd_say(out, "\n");
	}
	if (!site->calls && !link->no_search)
		pd_say(out, "    not in this binary\n");
	for (uint32_t i = 0; i < site->callees; i++)
		put_callee(out, link, &link->callees.items[site->first_callee + i]);
}

static void put_total(struct pd_table *table, const char *label, size_t total, bool was_searched,
		      size_t missing)
{
	const struct pd_out *cells = pd_table_row(table);
	pd_say(cells, "  %s\t%s\t", label, pd_grouped(total).text);
	if (was_searched)
		pd_say(cells, "%s%s not in this binary" PD_PLAIN "\n",
		       missing ? PD_WARNING : PD_GOOD, pd_grouped(missing).text);
	else
		pd_say(cells, PD_WARNING "not looked for" PD_PLAIN "\n");
}

static void put_text(const struct pd_out *out, const struct pd_memprof_link *link,
		     const struct pd_filter *filter)
{
	const struct pd_memprof *memprof = link->memprof;
	pd_say(out, "MemProf profile ");
	pd_put_text(out, pd_bytes_of(memprof->path));
	pd_say(out, "\n");
	struct pd_table table = { .out = out, .align = "lrl" };
	put_total(&table, "functions", memprof->functions.count, true, link->missing_functions);
	put_total(&table, "allocation sites", memprof->allocations.count, !link->no_search,
		  link->missing_allocations);
	put_total(&table, "call sites", link->call_sites, !link->no_search,
		  link->missing_call_sites);
	pd_table_end(&table);
	if (link->no_search)
		pd_say(out, "Sites were not looked for in the binary, since %s.\n",
		       link->no_search);

	const size_t limit = pd_row_limit(out, SIZE_MAX);
	size_t allocations = 0, call_sites = 0;
	pd_vec_each(allocation, &memprof->allocations) {
		if (out->sink->error || !is_shown(memprof, allocation->stack, filter))
			continue;
		if (!allocations)
			pd_say(out, "\n" PD_BOLD "Allocation sites, by total size" PD_PLAIN "\n");
		if (allocations++ >= limit)
			continue;
		pd_say(out, "  %s in %s\n", pd_counted(allocation->total_size, "byte").text,
		       pd_counted(allocation->count, "allocation").text);
		put_calls(out, link, &link->sites[allocation->site]);
		pd_say(out, "    in          ");
		put_frames(out, link, allocation->stack);
	}
	if (allocations > limit)
		pd_put_left_out(out, allocations - limit);
	for (uint32_t i = 0; i < memprof->sites.count && !out->sink->error; i++) {
		const struct pd_memprof_site *site = &memprof->sites.items[i];
		if (!site->is_listed || !is_shown(memprof, site->frames, filter))
			continue;
		if (!call_sites++)
			pd_say(out, "\n" PD_BOLD "Call sites" PD_PLAIN "\n");
		pd_say(out, "  ");
		put_frames(out, link, site->frames);
		put_calls(out, link, &link->sites[i]);
	}
}

static void add_frames(struct pd_row *row, const struct pd_memprof_link *link,
		       struct pd_memprof_stack stack)
{
	const struct pd_memprof *memprof = link->memprof;
	pd_field_begin_list(row, "frames");
	for (size_t i = 0; i < stack.count; i++) {
		const struct pd_memprof_frame *frame = &memprof->frames.items[stack.first + i];
		const struct pd_memprof_place *place = &memprof->places.items[frame->place];
		const struct pd_linked_place *source = &link->places[frame->place];
		const uint64_t guid = pd_memprof_function_of(memprof, stack.first + i)->guid;
		pd_field_begin_object(row, NULL);
		pd_fields_function(row, guid, pd_memprof_name(link, guid));
		pd_field_number(row, "line_offset", place->line_offset);
		pd_field_number(row, "column", place->column);
		pd_field_bool(row, "inline", frame->is_inline);
		PD_FIELD_IF(source->file.size, pd_field_text, row, "source", source->file);
		PD_FIELD_IF(source->file.size, pd_field_number, row, "line", source->line);
		pd_field_end_object(row);
	}
	pd_field_end_list(row);
}

static void add_calls(struct pd_row *row, const struct pd_memprof_link *link,
		      const struct pd_linked_site *site)
{
	pd_field_begin_list(row, "calls");
	for (uint32_t i = 0; i < site->calls; i++) {
		const struct pd_site_call *call = &link->calls.items[site->first_call + i];
		pd_field_begin_object(row, NULL);
		pd_field_address(row, "address", pd_binary_elf(link->binary), call->address);
		pd_field_bool(row, "indirect", call->is_indirect);
		PD_FIELD_IF(call->has_probe, pd_field_number, row, "probe", call->probe);
		pd_field_end_object(row);
	}
	pd_field_end_list(row);

	pd_field_begin_list(row, "callees");
	for (uint32_t i = 0; i < site->callees; i++) {
		const struct pd_memprof_callee *callee =
			&link->callees.items[site->first_callee + i];
		pd_field_begin_object(row, NULL);
		pd_fields_function(row, callee->guid, pd_memprof_name(link, callee->guid));
		pd_field_begin_list(row, "from");
		for (size_t bit = 0; bit < PD_COUNT(callee_sources); bit++) {
			if (callee->sources >> bit & 1)
				pd_field_string(row, NULL, callee_sources[bit]);
		}
		pd_field_end_list(row);
		pd_field_number(row, "samples", callee->samples);
		pd_field_end_object(row);
	}
	pd_field_end_list(row);
}

static void put_rows(const struct pd_out *out, const struct pd_memprof_link *link,
		     const struct pd_filter *filter)
{
	const struct pd_memprof *memprof = link->memprof;
	struct pd_row row = pd_row_begin(out, "memprof");
	pd_field_string(&row, "profile", memprof->path);
	pd_field_number(&row, "functions", memprof->functions.count);
	pd_field_number(&row, "missing_functions", link->missing_functions);
	pd_field_number(&row, "allocations", memprof->allocations.count);
	pd_field_number(&row, "missing_allocations", link->missing_allocations);
	pd_field_number(&row, "call_sites", link->call_sites);
	pd_field_number(&row, "missing_call_sites", link->missing_call_sites);
	pd_row_end(&row);

	size_t listed = 0;
	pd_vec_each(allocation, &memprof->allocations) {
		if (out->sink->error || !is_shown(memprof, allocation->stack, filter) ||
		    listed++ >= pd_row_limit(out, SIZE_MAX))
			continue;
		row = pd_row_begin(out, "allocation");
		pd_field_number(&row, "total_size", allocation->total_size);
		pd_field_number(&row, "count", allocation->count);
		pd_field_number(&row, "total_lifetime", allocation->total_lifetime);
		add_frames(&row, link, allocation->stack);
		add_calls(&row, link, &link->sites[allocation->site]);
		pd_row_end(&row);
	}
	for (uint32_t i = 0; i < memprof->sites.count && !out->sink->error; i++) {
		const struct pd_memprof_site *site = &memprof->sites.items[i];
		if (!site->is_listed || !is_shown(memprof, site->frames, filter))
			continue;
		row = pd_row_begin(out, "call-site");
		add_frames(&row, link, site->frames);
		add_calls(&row, link, &link->sites[i]);
		pd_row_end(&row);
	}
}

void pd_render_memprof(const struct pd_out *out, const struct pd_memprof_link *link,
		       const struct pd_filter *filter)
{
	(pd_is_for_people(out) ? put_text : put_rows)(out, link, filter);
}
