#include "report/memprof.h"

#include "report/row.h"

#define MISSING(field) \
	"{#" field "}{:warning}{/}{^" field "}{:good}{/}{" field "} not in this binary{:plain}"
#define SOUGHT(field) \
	"{#searched}" MISSING(field) "{/}{^searched}{:warning}not looked for{:plain}{/}"

static const struct pd_layout summary_layout = {
	.kind = "memprof",
	.text = "MemProf profile {profile}\n"
		"  functions\t{functions}\t" MISSING(
			"missing_functions") "\n"
					     "  allocation sites\t{allocations}\t" SOUGHT(
						     "missing_allocations") "\n"
									    "  call sites\t{call_sites}\t" SOUGHT(
										    "missing_call_sites") "\n",
	.align = "lrl",
};

#define FRAMES(lead)                                                                             \
	lead "{#frames}{+}    {#follows_inline}inlined in{/}{^follows_inline}called by {/}  {/}" \
	     "{function|guid}  {:faint}{?source}{source}:{line:plain}{/}"                        \
	     "{^source}line +{line_offset:plain}{/}:{column:plain}{:plain}\n{/}"

#define CALLS                                                                              \
	"{#calls}    at          {address}  {#indirect}in{/}direct"                        \
	"{?probe}, probe {probe:plain}{/}\n{/}"                                            \
	"{#is_missing}    not in this binary\n{/}"                                         \
	"{#callees}    calls       {:call}{function|guid}{:plain}  ({#from}{+}, {/}{.}{/}" \
	"{#samples}: {samples}{/})\n{/}"

static const struct pd_layout allocation_layout = {
	.kind = "allocation",
	.title = "\n{:bold}Allocation sites, by total size{:plain}\n",
	.text = "  {total_size} byte{total_size:s} in {count} allocation{count:s}\n" CALLS FRAMES(
		"    in          "),
};

static const struct pd_layout site_layout = {
	.kind = "call-site",
	.title = "\n{:bold}Call sites{:plain}\n",
	.text = FRAMES("  ") CALLS,
};

static void add_frames(struct pd_report *report, const struct pd_memprof_link *link,
		       struct pd_memprof_stack stack)
{
	const struct pd_memprof *memprof = link->memprof;
	pd_field_list(report, "frames");
	for (size_t i = 0; i < stack.count; i++) {
		const struct pd_memprof_frame *frame = &memprof->frames.items[stack.first + i];
		const struct pd_memprof_place *place = &memprof->places.items[frame->place];
		const struct pd_linked_place *source = &link->places[frame->place];
		const uint64_t guid = pd_memprof_function_of(memprof, stack.first + i)->guid;
		pd_field_object(report, NULL);
		pd_fields_function(report, guid, pd_memprof_name(link, guid));
		pd_field_number(report, "line_offset", place->line_offset);
		pd_field_number(report, "column", place->column);
		pd_field_bool(report, "inline", frame->is_inline);
		pd_field_text(report, "source", source->file);
		pd_field_known_if(report, source->file.size);
		pd_field_number(report, "line", source->line);
		pd_field_known_if(report, source->file.size);
		pd_row_hide_rest(report);
		pd_field_bool(report, "follows_inline", i && frame[-1].is_inline);
		pd_field_close(report);
	}
	pd_field_close(report);
}

static void add_calls(struct pd_report *report, const struct pd_memprof_link *link,
		      const struct pd_linked_site *site)
{
	pd_field_list(report, "calls");
	for (uint32_t i = 0; i < site->calls; i++) {
		const struct pd_site_call *call = &link->calls.items[site->first_call + i];
		pd_field_object(report, NULL);
		pd_field_address(report, "address", pd_binary_elf(link->binary), call->address);
		pd_field_bool(report, "indirect", call->is_indirect);
		pd_field_number(report, "probe", call->probe);
		pd_field_known_if(report, call->has_probe);
		pd_field_close(report);
	}
	pd_field_close(report);
}

static void add_callees(struct pd_report *report, const struct pd_memprof_link *link,
			const struct pd_linked_site *site)
{
	/* In the order of the bits of enum pd_callee_source. */
	static const char *const source_names[] = { "profile", "stack", "direct", "samples" };
	pd_field_list(report, "callees");
	for (uint32_t i = 0; i < site->callees; i++) {
		const struct pd_callee *callee = &link->callees.items[site->first_callee + i];
		pd_field_object(report, NULL);
		pd_fields_function(report, callee->guid, pd_memprof_name(link, callee->guid));
		pd_field_list(report, "from");
		for (size_t bit = 0; bit < PD_COUNT(source_names); bit++) {
			if (callee->sources >> bit & 1)
				pd_field_string(report, NULL, source_names[bit]);
		}
		pd_field_close(report);
		pd_field_number(report, "samples", callee->samples);
		pd_field_close(report);
	}
	pd_field_close(report);
}

static void end_site(struct pd_report *report, const struct pd_memprof_link *link,
		     struct pd_memprof_stack stack, const struct pd_linked_site *site)
{
	add_frames(report, link, stack);
	add_calls(report, link, site);
	add_callees(report, link, site);
	pd_row_hide_rest(report);
	pd_field_bool(report, "is_missing", !site->calls && !link->no_search);
	pd_row_end(report);
}

static void add_summary(struct pd_report *report, const struct pd_memprof_link *link)
{
	pd_row_begin(report, &summary_layout);
	pd_field_string(report, "profile", link->memprof->path);
	pd_field_number(report, "functions", link->memprof->functions.count);
	pd_field_number(report, "missing_functions", link->missing_functions);
	pd_field_number(report, "allocations", link->memprof->allocations.count);
	pd_field_number(report, "missing_allocations", link->missing_allocations);
	pd_field_number(report, "call_sites", link->call_sites);
	pd_field_number(report, "missing_call_sites", link->missing_call_sites);
	pd_row_hide_rest(report);
	pd_field_bool(report, "searched", !link->no_search);
	pd_row_end(report);
}

static bool passes(const struct pd_memprof *memprof, struct pd_memprof_stack stack,
		   const struct pd_filter *filter)
{
	for (size_t i = 0; i < stack.count; i++) {
		if (pd_filter_has(filter, pd_memprof_function_of(memprof, stack.first + i)->guid))
			return true;
	}
	return false;
}

void pd_render_memprof(const struct pd_out *out, const struct pd_memprof_link *link,
		       const struct pd_filter *filter)
{
	const struct pd_memprof *memprof = link->memprof;
	PD_SCOPED(pd_report) report = { .out = out };
	add_summary(&report, link);
	pd_vec_each(allocation, &memprof->allocations) {
		if (out->sink->error || !passes(memprof, allocation->stack, filter))
			continue;
		pd_row_begin(&report, &allocation_layout);
		pd_field_number(&report, "total_size", allocation->total_size);
		pd_field_number(&report, "count", allocation->count);
		pd_field_number(&report, "total_lifetime", allocation->total_lifetime);
		end_site(&report, link, allocation->stack, &link->sites[allocation->site]);
	}
	for (uint32_t i = 0; i < memprof->sites.count && !out->sink->error; i++) {
		const struct pd_memprof_site *site = &memprof->sites.items[i];
		if (!site->is_listed || !passes(memprof, site->frames, filter))
			continue;
		pd_row_begin(&report, &site_layout);
		end_site(&report, link, site->frames, &link->sites[i]);
	}
}
