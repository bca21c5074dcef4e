#include "report/bolt.h"

#include "object/names/guid.h"
#include "report/row.h"

static const struct pd_layout function_layout = {
	.kind = "bolt-function",
	.text = "{:bold}{function}{:plain}{#address} at {address}{/}{^address}, which the binary lacks{/}:\n",
};

#define BLOCK_TSV "{host}\t{block}\t{start}\t{count}\t{verdict}\t"

static const struct pd_layout block_layout = {
	.kind = "bolt-block",
	.text = "  block {block:plain}  {#address}{:address}{address}{:plain}{/}{^address}{:warning}[{verdict}]{:plain}{/}  count {count}\n"
		"{#probes}    {type} {index:plain}  {:faint}{#inlined_at}{function|guid}:{index:plain} > {/}{:plain}{function|guid}"
		"{#has_position} " PD_POSITION_TEXT
		"{/}{#is_guess}  {:warning}[guess]{:plain}{/}\n{/}",
	.tsv = "{#probes}" BLOCK_TSV
	       "{address}\t{guid}\t{index}\t{type}\t{#inlined_at}{+},{/}{guid}:{index}{/}\t{function}\t{placement}\t{file}"
	       "{#has_position}\t{source}\t{line}\t{column}{/}\n{/}"
	       "{^probes}" BLOCK_TSV "\t\t\t\t\t\t\t{file}{#has_position}\t\t\t{/}\n{/}",
};

struct lister {
	struct pd_report report;
	const struct pd_bolt_link *link;
	struct pd_source *source;
	struct pd_probe_set set;
};

static void lister_deinit(struct lister *lister)
{
	pd_report_deinit(&lister->report);
	pd_probe_set_deinit(&lister->set);
}

static void add_probe(struct lister *lister, const struct pd_probe *probe)
{
	struct pd_report *report = &lister->report;
	const struct pd_node *nodes = lister->set.nodes.items, *path[PD_MAX_INLINE_DEPTH + 1];
	const struct pd_node *own = &nodes[probe->node];
	for (const struct pd_node *node = own; (path[node->depth] = node)->depth;)
		node = &nodes[node->parent];
	pd_field_object(report, NULL);
	pd_field_address(report, "address", lister->link->probes->elf, probe->address);
	pd_fields_function(report, own->guid, pd_name_of(lister->link->names, own->guid));
	pd_field_number(report, "index", probe->index);
	pd_field_string(report, "type", pd_probe_type_name(probe->type));
	pd_field_string(report, "placement", pd_placement_name(probe->placement));
	pd_field_list(report, "inlined_at");
	for (uint32_t depth = 0; depth < own->depth; depth++) {
		pd_field_object(report, NULL);
		pd_fields_function(report, path[depth]->guid,
				   pd_name_of(lister->link->names, path[depth]->guid));
		pd_field_number(report, "index", path[depth + 1]->callsite);
		pd_field_close(report);
	}
	pd_field_close(report);
	if (lister->source) {
		const struct pd_frame position =
			pd_source_at(lister->source->dwarf, probe->address);
		pd_fields_position(report, position.file, position.line, position.column);
	}
	pd_row_hide_rest(report);
	pd_field_bool(report, "is_guess", probe->placement == PD_GUESS);
	pd_field_close(report);
}

static void add_block(struct lister *lister, struct pd_bytes host, uint32_t number)
{
	struct pd_report *report = &lister->report;
	const struct pd_bolt_link *link = lister->link;
	const struct pd_block_place *place = &link->places[number];
	const bool is_placed = place->verdict == PD_BLOCK_PLACED;
	pd_row_begin(report, &block_layout);
	pd_field_name(report, "function", host);
	pd_field_number(report, "block", link->profile->blocks.items[number].id);
	pd_field_address(report, "address", link->probes->elf, place->start);
	pd_field_known_if(report, is_placed);
	pd_field_address(report, "end", link->probes->elf, place->end);
	pd_field_known_if(report, is_placed);
	pd_field_number(report, "count", link->profile->blocks.items[number].count);
	pd_field_string(report, "verdict", pd_block_verdict_name(place->verdict));
	pd_field_list(report, "probes");
	const size_t end = pd_vec_count_below(&lister->set.probes, place->end);
	for (size_t i = pd_vec_count_below(&lister->set.probes, place->start); i < end; i++) {
		const struct pd_probe *probe = &lister->set.probes.items[i];
		if (!pd_is_past_end(link->probes, lister->set.nodes.items[probe->node].record,
				    probe->address))
			add_probe(lister, probe);
	}
	pd_field_close(report);
	pd_row_hide_rest(report);
	pd_field_name(report, "host", host);
	pd_field_address(report, "start", link->probes->elf, place->start);
	pd_field_known_if(report, is_placed);
	pd_field_bool(report, "has_position", lister->source);
	pd_row_end(report);
}

struct pd_error *pd_render_bolt(const struct pd_out *out, const struct pd_bolt_link *link,
				const struct pd_filter *filter, struct pd_source *source)
{
	PD_SCOPED(lister) lister = { .report.out = out, .link = link, .source = source };
	for (size_t i = 0; i < link->profile->functions.count && !out->sink->error; i++) {
		const struct pd_bolt_yaml_function *function = &link->profile->functions.items[i];
		const struct pd_symbol *symbol = link->symbols[i];
		const struct pd_bytes name = pd_bolt_symbol_name(function->name);
		pd_probe_set_clear(&lister.set);
		if (symbol) {
			const struct pd_range range = pd_bolt_range(symbol);
			PD_TRY(pd_probe_set_select(&lister.set, link->probes,
						   (struct pd_selection){ &range, 1, filter, 1 }));
		}
		if (!lister.set.probes.count && !pd_filter_has(filter, pd_guid(name)))
			continue;
		pd_row_begin(&lister.report, &function_layout);
		pd_field_name(&lister.report, "function", name);
		pd_field_text(&lister.report, "bolt_name", function->name);
		pd_field_address(&lister.report, "address", link->probes->elf,
				 symbol ? symbol->address : 0);
		pd_field_known_if(&lister.report, symbol);
		pd_row_end(&lister.report);
		for (uint32_t block = function->blocks.first; block < function->blocks.end; block++)
			add_block(&lister, name, block);
	}
	return NULL;
}
