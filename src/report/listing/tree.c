#include "report/listing/tree.h"

#include "report/listing/workers.h"

#define RECORDS_PER_TASK 32
#define TASKS_PER_EVICTION 1024 /* how often the pages that have been read are given back */
#define INDENT ((size_t)4)

/*
 * Finds a probe with an address in `node` or in a function inlined into it, since a node has no
 * address of its own to look up in DWARF. Such probes are adjacent in the set, from number `next`
 * on.
 */
static const struct pd_probe *find_placed_probe(const struct pd_probe_set *set, uint32_t node,
						size_t next)
{
	for (; next < set->probes.count; next++) {
		uint32_t above = set->probes.items[next].node;
		while (above != PD_NONE && above > node)
			above = set->nodes.items[above].parent;
		if (above != node)
			break;
		if (pd_probe_is_placed(&set->probes.items[next]))
			return &set->probes.items[next];
	}
	return NULL;
}

static void put_record_remarks(struct pd_printer *printer, size_t record)
{
	const struct pd_probes *probes = printer->listing->probes;
	const struct pd_place *place = &probes->places[record];
	const struct pd_symbol *symbol = pd_symbol_number(probes->symbols, place->symbol);
	if (symbol && symbol->guid != probes->records.items[record].guid) {
		pd_put(printer->out.sink, ", in ");
		pd_put_name(&printer->out, symbol->name);
	}
	if (place->reason != PD_NO_REASON)
		pd_say(&printer->out, PD_WARNING " [%s: %s]" PD_PLAIN,
		       pd_placement_name(pd_reason_placement(place->reason)),
		       pd_reason_name(place->reason));
}

static void put_text_node(struct pd_printer *printer, const struct pd_probe_set *set,
			  const struct pd_node *node, struct pd_slice own)
{
	const struct pd_out *out = &printer->out;
	pd_put_spaces(out->sink, INDENT * node->depth);
	pd_put_style(out, PD_BOLD);
	pd_print_function(printer, node->guid);
	pd_put_style(out, PD_PLAIN);
	if (node->depth) {
		pd_put_labelled(out->sink, ", inlined at ", node->callsite);
		pd_print_position(printer, node->depth - 1);
	} else {
		put_record_remarks(printer, node->record);
	}
	pd_put_char(out->sink, '\n');

	for (size_t i = own.first; i < own.end; i++) {
		const struct pd_probe *probe = &set->probes.items[i];
		const size_t repeats = pd_printer_repeats(printer, set, own, i);
		if (!repeats)
			continue;
		pd_printer_focus(printer, set, node, probe);
		pd_put_spaces(out->sink, INDENT * (node->depth + 1));
		pd_print_identity(printer, probe);
		pd_put(out->sink, "  ");
		pd_put_style(out, PD_ADDRESS);
		pd_print_address(printer, probe);
		pd_put_style(out, PD_PLAIN);
		pd_print_position(printer, node->depth);
		if (probe->placement == PD_DELETED)
			pd_put_styled(out, PD_WARNING, "  [deleted]");
		pd_print_remarks(printer, probe, repeats);
	}
}

static void put_json_node(struct pd_printer *printer, const struct pd_probe_set *set,
			  const struct pd_node *node, struct pd_slice own)
{
	const enum pd_reason reason = printer->listing->probes->places[node->record].reason;
	struct pd_row json = pd_row_begin(&printer->out, "record");
	pd_print_json_node(printer, &json, node);
	pd_field_number(&json, "depth", node->depth);
	pd_field_string(&json, "doubt", reason == PD_NO_REASON ? NULL : pd_reason_name(reason));
	pd_field_begin_list(&json, "probes");
	for (size_t i = own.first; i < own.end; i++) {
		pd_printer_focus(printer, set, node, &set->probes.items[i]);
		pd_field_begin_object(&json, NULL);
		pd_print_json_probe(printer, &json, &set->probes.items[i], node->depth);
		pd_field_end_object(&json);
	}
	pd_field_end_list(&json);
	pd_row_end(&json);
}

static void put_record(struct pd_printer *printer, const struct pd_probe_set *set)
{
	struct pd_slice own = { 0 }; /* the node's own probes, without those of its inlinees */
	for (uint32_t number = 0; number < set->nodes.count; number++) {
		const struct pd_node *node = &set->nodes.items[number];
		own.first = own.end;
		while (own.end < set->probes.count && set->probes.items[own.end].node == number)
			own.end++;
		pd_printer_focus(printer, set, node,
				 printer->listing->source
					 ? find_placed_probe(set, number, own.first)
					 : NULL);
		if (printer->out.format == PD_JSON)
			put_json_node(printer, set, node, own);
		else
			put_text_node(printer, set, node, own);
	}
}

static struct pd_error *put_records(const void *context, struct pd_listing_worker *worker,
				    size_t task)
{
	const struct pd_listing *listing = context;
	const size_t end = PD_MIN((task + 1) * RECORDS_PER_TASK, listing->probes->records.count);
	for (size_t record = task * RECORDS_PER_TASK; record < end; record++) {
		PD_TRY(pd_probe_set_filter(&worker->set, listing->probes, record, listing->filter));
		if (worker->set.probes.count ||
		    pd_filter_has(listing->filter, listing->probes->records.items[record].guid))
			put_record(worker->printer, &worker->set);
	}
	if (task % TASKS_PER_EVICTION == TASKS_PER_EVICTION - 1)
		pd_records_evict(listing->probes, 0, end - 1);
	return NULL;
}

struct pd_error *pd_render_tree(const struct pd_out *out, const struct pd_listing *listing)
{
	PD_SCOPED(pd_listing_workers) workers = { .out = out, .listing = listing };
	const size_t records = listing->probes->records.count;
	return pd_listing_workers_run(&workers, (records + RECORDS_PER_TASK - 1) / RECORDS_PER_TASK,
				      put_records, listing);
}
