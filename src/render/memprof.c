#include "render/memprof.h"

#include "render/function.h"
#include "render/table.h"

/* In the order of the bits of enum pd_callee_source. */
static const char *const source_names[] = { "profile", "stack", "direct", "samples" };

/** One frame with everything that is known of it. */
struct frame {
	uint64_t guid;
	struct pd_bytes name;
	struct pd_memprof_place place;
	struct pd_linked_place source;
	bool is_inline;
};

static struct frame frame_at(const struct pd_memprof_link *link, size_t index)
{
	const struct pd_memprof_frame *frame = &link->memprof->frames.items[index];
	const uint64_t guid = pd_memprof_function_of(link->memprof, index)->guid;
	return (struct frame){ guid, pd_memprof_name(link, guid),
			       link->memprof->places.items[frame->place],
			       link->places[frame->place], frame->is_inline };
}

static void frames_as_json(struct pd_json *json, const struct pd_memprof_link *link,
			   struct pd_memprof_stack stack)
{
	pd_json_open(json, "frames", '[');
	for (size_t i = 0; i < stack.count; i++) {
		const struct frame frame = frame_at(link, stack.first + i);
		pd_json_open(json, NULL, '{');
		pd_json_guid_and_name(json, frame.name, frame.guid);
		pd_json_number(json, "line_offset", frame.place.line_offset);
		pd_json_number(json, "column", frame.place.column);
		pd_json_bool(json, "inline", frame.is_inline);
		if (frame.source.file.size) {
			pd_json_text(json, "source", frame.source.file);
			pd_json_number(json, "line", frame.source.line);
		} else {
			pd_json_null(json, "source");
			pd_json_null(json, "line");
		}
		pd_json_close(json, '}');
	}
	pd_json_close(json, ']');
}

static void calls_as_json(struct pd_json *json, const struct pd_memprof_link *link,
			  const struct pd_linked_site *site)
{
	pd_json_open(json, "calls", '[');
	for (uint32_t i = 0; i < site->calls; i++) {
		const struct pd_site_call *call = &link->calls.items[site->first_call + i];
		pd_json_open(json, NULL, '{');
		pd_json_address(json, "address", pd_binary_elf(link->binary), call->address);
		pd_json_bool(json, "indirect", call->is_indirect);
		pd_json_number_or_null(json, "probe", call->has_probe, call->probe);
		pd_json_close(json, '}');
	}
	pd_json_close(json, ']');
}

static void callees_as_json(struct pd_json *json, const struct pd_memprof_link *link,
			    const struct pd_linked_site *site)
{
	pd_json_open(json, "callees", '[');
	for (uint32_t i = 0; i < site->callees; i++) {
		const struct pd_callee *callee = &link->callees.items[site->first_callee + i];
		pd_json_open(json, NULL, '{');
		pd_json_guid_and_name(json, pd_memprof_name(link, callee->guid), callee->guid);
		pd_json_open(json, "from", '[');
		for (size_t bit = 0; bit < PD_COUNT(source_names); bit++) {
			if (callee->sources >> bit & 1)
				pd_json_string(json, NULL, source_names[bit]);
		}
		pd_json_close(json, ']');
		pd_json_number(json, "samples", callee->samples);
		pd_json_close(json, '}');
	}
	pd_json_close(json, ']');
}

static void finish_json(struct pd_json *json, const struct pd_memprof_link *link,
			struct pd_memprof_stack stack, uint32_t site)
{
	frames_as_json(json, link, stack);
	calls_as_json(json, link, &link->sites[site]);
	callees_as_json(json, link, &link->sites[site]);
	pd_json_end(json);
}

static void allocation_as_json(const struct pd_out *out, const struct pd_memprof_link *link,
			       const struct pd_memprof_allocation *allocation)
{
	struct pd_json json = pd_json_begin(out, "allocation");
	pd_json_number(&json, "total_size", allocation->total_size);
	pd_json_number(&json, "count", allocation->count);
	pd_json_number(&json, "total_lifetime", allocation->total_lifetime);
	finish_json(&json, link, allocation->stack, allocation->site);
}

static void site_as_json(const struct pd_out *out, const struct pd_memprof_link *link,
			 uint32_t site)
{
	struct pd_json json = pd_json_begin(out, "call-site");
	finish_json(&json, link, link->memprof->sites.items[site].frames, site);
}

static void summary_as_json(const struct pd_out *out, const struct pd_memprof_link *link)
{
	struct pd_json json = pd_json_begin(out, "memprof");
	pd_json_string(&json, "profile", link->memprof->path);
	pd_json_number(&json, "functions", link->memprof->functions.count);
	pd_json_number(&json, "missing_functions", link->missing_functions);
	pd_json_number(&json, "allocations", link->memprof->allocations.count);
	pd_json_number(&json, "missing_allocations", link->missing_allocations);
	pd_json_number(&json, "call_sites", link->call_sites);
	pd_json_number(&json, "missing_call_sites", link->missing_call_sites);
	pd_json_end(&json);
}

static void put_frame(const struct pd_out *out, const struct frame *frame)
{
	pd_put_name_or_guid(out, frame->name, frame->guid);
	pd_put_spaces(out->sink, 2);
	pd_put_style(out, PD_FAINT);
	if (frame->source.file.size) {
		pd_put_text(out, frame->source.file);
		pd_put_char(out->sink, ':');
		pd_put_decimal(out->sink, frame->source.line);
	} else {
		pd_put(out->sink, "line +");
		pd_put_decimal(out->sink, frame->place.line_offset);
	}
	pd_put_char(out->sink, ':');
	pd_put_decimal(out->sink, frame->place.column);
	pd_put_style(out, PD_PLAIN);
	pd_put_char(out->sink, '\n');
}

static void put_stack(const struct pd_out *out, const struct pd_memprof_link *link,
		      struct pd_memprof_stack stack, const char *lead)
{
	for (size_t i = 0; i < stack.count; i++) {
		const struct frame frame = frame_at(link, stack.first + i);
		pd_put(out->sink, lead);
		put_frame(out, &frame);
		lead = frame.is_inline ? "    inlined in  " : "    called by   ";
	}
}

static void put_callee(const struct pd_out *out, const struct pd_memprof_link *link,
		       const struct pd_callee *callee)
{
	pd_put(out->sink, "    calls       ");
	pd_put_style(out, PD_CALL);
	pd_put_name_or_guid(out, pd_memprof_name(link, callee->guid), callee->guid);
	pd_put_style(out, PD_PLAIN);
	const char *separator = "  (";
	for (size_t bit = 0; bit < PD_COUNT(source_names); bit++) {
		if (!(callee->sources >> bit & 1))
			continue;
		pd_put(out->sink, separator);
		separator = ", ";
		if (1u << bit == PD_FROM_SAMPLES) {
			pd_put_decimal(out->sink, callee->samples);
			pd_put_char(out->sink, ' ');
		}
		pd_put(out->sink, source_names[bit]);
	}
	pd_put(out->sink, ")\n");
}

static void put_calls(const struct pd_out *out, const struct pd_memprof_link *link,
		      const struct pd_linked_site *site)
{
	for (uint32_t i = 0; i < site->calls; i++) {
		const struct pd_site_call *call = &link->calls.items[site->first_call + i];
		pd_put(out->sink, "    at          ");
		pd_put_style(out, PD_ADDRESS);
		pd_put_address(out, pd_binary_elf(link->binary), call->address);
		pd_put_style(out, PD_PLAIN);
		pd_put(out->sink, call->is_indirect ? "  indirect" : "  direct");
		if (call->has_probe) {
			pd_put(out->sink, ", probe ");
			pd_put_decimal(out->sink, call->probe);
		}
		pd_put_char(out->sink, '\n');
	}
	if (!site->calls && !link->no_search)
		pd_put(out->sink, "    not in this binary\n");
	for (uint32_t i = 0; i < site->callees; i++)
		put_callee(out, link, &link->callees.items[site->first_callee + i]);
}

static void put_allocation(const struct pd_out *out, const struct pd_memprof_link *link,
			   const struct pd_memprof_allocation *allocation)
{
	pd_put_spaces(out->sink, 2);
	pd_put_grouped(out->sink, allocation->total_size);
	pd_put(out->sink, allocation->total_size == 1 ? " byte in " : " bytes in ");
	pd_put_grouped(out->sink, allocation->count);
	pd_put(out->sink, allocation->count == 1 ? " allocation\n" : " allocations\n");
	put_calls(out, link, &link->sites[allocation->site]);
	put_stack(out, link, allocation->stack, "    in          ");
}

static void put_site(const struct pd_out *out, const struct pd_memprof_link *link, uint32_t site)
{
	put_stack(out, link, link->memprof->sites.items[site].frames, "  ");
	put_calls(out, link, &link->sites[site]);
}

static void add_count(struct pd_table *table, const char *name, size_t count, size_t missing,
		      bool is_known)
{
	pd_table_format(table, PD_PLAIN, "%s", name);
	pd_table_count(table, PD_PLAIN, count);
	if (is_known)
		pd_table_format(table, missing ? PD_WARNING : PD_GOOD, "%zu not in this binary",
				missing);
	else
		pd_table_format(table, PD_WARNING, "not looked for");
}

static void put_summary(const struct pd_out *out, const struct pd_memprof_link *link)
{
	const struct pd_memprof *memprof = link->memprof;
	pd_put(out->sink, "MemProf profile ");
	pd_put_text(out, pd_bytes_of(memprof->path));
	pd_put_char(out->sink, '\n');
	PD_SCOPED(pd_table) table = pd_table_make(out, "lrl");
	add_count(&table, "functions", memprof->functions.count, link->missing_functions, true);
	add_count(&table, "allocation sites", memprof->allocations.count, link->missing_allocations,
		  !link->no_search);
	add_count(&table, "call sites", link->call_sites, link->missing_call_sites,
		  !link->no_search);
	pd_table_put(&table, out, 2);
}

static void put_heading(const struct pd_out *out, const char *text)
{
	pd_put_char(out->sink, '\n');
	pd_put_styled(out, PD_BOLD, text);
	pd_put_char(out->sink, '\n');
}

static void skip_heading(const struct pd_out *out, const char *text)
{
	(void)out;
	(void)text;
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
	static const struct renderer {
		void (*summary)(const struct pd_out *, const struct pd_memprof_link *);
		void (*heading)(const struct pd_out *, const char *);
		void (*allocation)(const struct pd_out *, const struct pd_memprof_link *,
				   const struct pd_memprof_allocation *);
		void (*site)(const struct pd_out *, const struct pd_memprof_link *, uint32_t);
	} text = { put_summary, put_heading, put_allocation, put_site },
	  json = { summary_as_json, skip_heading, allocation_as_json, site_as_json };
	const struct renderer *render = out->format == PD_JSON ? &json : &text;
	const struct pd_memprof *memprof = link->memprof;

	render->summary(out, link);
	if (memprof->allocations.count)
		render->heading(out, "Allocation sites, by total size");
	pd_vec_each(allocation, &memprof->allocations) {
		if (!out->sink->error && passes(memprof, allocation->stack, filter))
			render->allocation(out, link, allocation);
	}
	if (link->call_sites)
		render->heading(out, "Call sites");
	for (uint32_t i = 0; i < memprof->sites.count && !out->sink->error; i++) {
		const struct pd_memprof_site *site = &memprof->sites.items[i];
		if (site->is_listed && passes(memprof, site->frames, filter))
			render->site(out, link, i);
	}
}
