#include "report/bolt.h"

#include "object/names/guid.h"
#include "report/listing/guess.h"
#include "report/output/figures.h"
#include "report/output/position.h"

/* The state of the report, which goes through the profile one function and one block at a time. */
struct bolt_report {
	const struct pd_out *out;
	const struct pd_bolt_link *link;
	struct pd_source *source;

	/* The current function: its symbol's name, and its probes by address. */
	struct pd_bytes name;
	struct pd_probe_set set;

	/* The current block, and the probes of `set` that next_probe has yet to look at. */
	const struct pd_bolt_block *block;
	const struct pd_block_place *place;
	struct pd_slice unread;

	/* The current probe: its inline stack, outermost function first, and its position. */
	const struct pd_node *stack[PD_MAX_INLINE_DEPTH + 1];
	uint32_t depth;
	struct pd_frame position;
};

static void bolt_report_deinit(struct bolt_report *report)
{
	pd_probe_set_deinit(&report->set);
}

/* Makes the block's next probe the current one. Returns NULL after the last. */
static const struct pd_probe *next_probe(struct bolt_report *report)
{
	while (report->unread.first < report->unread.end) {
		const struct pd_probe *probe = &report->set.probes.items[report->unread.first++];
		const struct pd_node *node = &report->set.nodes.items[probe->node];
		if (pd_is_past_end(report->link->probes, node->record, probe->address))
			continue;
		report->depth = node->depth;
		pd_inline_stack(&report->set, node, report->stack);
		if (report->source)
			report->position = pd_source_at(report->source->dwarf, probe->address);
		return probe;
	}
	return NULL;
}

static struct pd_bytes name_at(const struct bolt_report *report, uint32_t depth)
{
	return pd_name_of(report->link->names, report->stack[depth]->guid);
}

static void put_text_probe(const struct bolt_report *report, const struct pd_probe *probe)
{
	const struct pd_out *out = report->out;
	pd_say(out, "    %s %u  " PD_FAINT, pd_probe_type_name(probe->type), probe->index);
	for (uint32_t i = 0; i < report->depth; i++) {
		pd_put_function(out, report->stack[i]->guid, name_at(report, i));
		pd_put_labelled(out->sink, ":", report->stack[i + 1]->callsite);
		pd_put(out->sink, " > ");
	}
	pd_put_style(out, PD_PLAIN);
	pd_put_function(out, report->stack[report->depth]->guid, name_at(report, report->depth));
	if (report->source) {
		pd_put_char(out->sink, ' ');
		pd_put_position(out, &report->position);
	}
	if (probe->placement == PD_GUESS)
		pd_say(out, "  " PD_WARNING "[guess]" PD_PLAIN);
	pd_put_char(out->sink, '\n');
}

static void put_text_block(struct bolt_report *report)
{
	const struct pd_out *out = report->out;
	const struct pd_block_place *place = report->place;
	pd_put_labelled(out->sink, "  block ", report->block->id);
	pd_put(out->sink, "  ");
	pd_put_style(out, place->verdict == PD_BLOCK_PLACED ? PD_ADDRESS : PD_WARNING);
	if (place->verdict == PD_BLOCK_PLACED)
		pd_put_styled_address(out, report->link->probes->elf, place->start);
	else
		pd_say(out, "[%s]", pd_block_verdict_name(place->verdict));
	pd_say(out, PD_PLAIN "  count %s\n", pd_grouped(report->block->count).text);
	for (const struct pd_probe *probe; (probe = next_probe(report));)
		put_text_probe(report, probe);
}

/* Starts a block's row with the fields that JSON and tsv share. */
static struct pd_row begin_block_row(const struct bolt_report *report)
{
	const struct pd_elf *elf = report->link->probes->elf;
	const struct pd_block_place *place = report->place;
	const bool is_placed = place->verdict == PD_BLOCK_PLACED;
	struct pd_row row = pd_row_begin(report->out, "bolt-block");
	pd_field_name(&row, "function", report->name);
	pd_field_number(&row, "block", report->block->id);
	PD_FIELD_IF(is_placed, pd_field_address, &row, "address", elf, place->start);
	if (!row.is_tsv)
		PD_FIELD_IF(is_placed, pd_field_address, &row, "end", elf, place->end);
	pd_field_number(&row, "count", report->block->count);
	pd_field_string(&row, "verdict", pd_block_verdict_name(place->verdict));
	return row;
}

static void add_json_probe(struct pd_row *row, const struct bolt_report *report,
			   const struct pd_probe *probe)
{
	pd_field_begin_object(row, NULL);
	pd_field_address(row, "address", report->link->probes->elf, probe->address);
	pd_fields_function(row, report->stack[report->depth]->guid, name_at(report, report->depth));
	pd_field_number(row, "index", probe->index);
	pd_field_string(row, "type", pd_probe_type_name(probe->type));
	pd_field_string(row, "placement", pd_placement_name(probe->placement));
	pd_field_begin_list(row, "inlined_at");
	for (uint32_t i = 0; i < report->depth; i++) {
		pd_field_begin_object(row, NULL);
		pd_fields_function(row, report->stack[i]->guid, name_at(report, i));
		pd_field_number(row, "index", report->stack[i + 1]->callsite);
		pd_field_end_object(row);
	}
	pd_field_end_list(row);
	if (report->source)
		pd_fields_position(row, &report->position);
	pd_field_end_object(row);
}

static void put_json_block(struct bolt_report *report)
{
	struct pd_row row = begin_block_row(report);
	pd_field_begin_list(&row, "probes");
	for (const struct pd_probe *probe; (probe = next_probe(report));)
		add_json_probe(&row, report, probe);
	pd_field_end_list(&row);
	pd_row_end(&row);
}

#define TSV_PROBE_COLUMNS 7 /* how many add_tsv_probe writes */

static void add_tsv_probe(struct pd_row *row, const struct bolt_report *report,
			  const struct pd_probe *probe)
{
	pd_field_address(row, "address", report->link->probes->elf, probe->address);
	pd_field_hex64(row, "guid", report->stack[report->depth]->guid);
	pd_field_number(row, "index", probe->index);
	pd_field_string(row, "type", pd_probe_type_name(probe->type));
	pd_field_begin_string(row, "inlined_at");
	for (uint32_t i = 0; i < report->depth; i++) {
		pd_put(row->out->sink, i ? "," : "");
		pd_put_hex64(row->out->sink, report->stack[i]->guid);
		pd_put_labelled(row->out->sink, ":", report->stack[i + 1]->callsite);
	}
	pd_field_end_string(row);
	pd_field_name(row, "function", name_at(report, report->depth));
	pd_field_string(row, "placement", pd_placement_name(probe->placement));
}

/* There is a row for each probe. A block without probes has one, whose probe columns are empty. */
static void put_tsv_block(struct bolt_report *report)
{
	const struct pd_probe *probe = next_probe(report);
	do {
		struct pd_row row = begin_block_row(report);
		if (probe)
			add_tsv_probe(&row, report, probe);
		for (size_t i = 0; !probe && i < TSV_PROBE_COLUMNS; i++)
			pd_field_null(&row, NULL);
		pd_field_file(&row);
		if (report->source)
			pd_fields_position(&row,
					   probe ? &report->position : &(struct pd_frame){ 0 });
		pd_row_end(&row);
	} while ((probe = next_probe(report)));
}

static void put_text_function(const struct bolt_report *report, size_t number)
{
	const struct pd_out *out = report->out;
	const struct pd_symbol *symbol = report->link->symbols[number];
	pd_put_style(out, PD_BOLD);
	pd_put_name(out, report->name);
	pd_say(out, PD_PLAIN "%s", symbol ? " at " : ", which the binary lacks");
	if (symbol)
		pd_put_styled_address(out, report->link->probes->elf, symbol->address);
	pd_put(out->sink, ":\n");
}

static void put_json_function(const struct bolt_report *report, size_t number)
{
	const struct pd_bolt_link *link = report->link;
	const struct pd_symbol *symbol = link->symbols[number];
	struct pd_row row = pd_row_begin(report->out, "bolt-function");
	pd_field_name(&row, "function", report->name);
	pd_field_text(&row, "bolt_name", link->profile->functions.items[number].name);
	PD_FIELD_IF(symbol, pd_field_address, &row, "address", link->probes->elf, symbol->address);
	pd_row_end(&row);
}

static void put_function(struct bolt_report *report, size_t number)
{
	const struct pd_bolt_link *link = report->link;
	void (*put_block)(struct bolt_report *) = put_tsv_block;
	if (pd_is_for_people(report->out)) {
		put_text_function(report, number);
		put_block = put_text_block;
	} else if (report->out->format == PD_JSON) {
		put_json_function(report, number);
		put_block = put_json_block;
	}
	const struct pd_bolt_yaml_function *function = &link->profile->functions.items[number];
	for (uint32_t i = function->blocks.first; i < function->blocks.end; i++) {
		report->block = &link->profile->blocks.items[i];
		report->place = &link->places[i];
		report->unread.first =
			pd_vec_count_below(&report->set.probes, report->place->start);
		report->unread.end = pd_vec_count_below(&report->set.probes, report->place->end);
		put_block(report);
	}
}

struct pd_error *pd_render_bolt(const struct pd_out *out, const struct pd_bolt_link *link,
				const struct pd_filter *filter, struct pd_source *source)
{
	PD_SCOPED(bolt_report) report = { .out = out, .link = link, .source = source };
	for (size_t i = 0; i < link->profile->functions.count && !out->sink->error; i++) {
		report.name = pd_bolt_symbol_name(link->profile->functions.items[i].name);
		pd_probe_set_clear(&report.set);
		if (link->symbols[i]) {
			const struct pd_range range = pd_bolt_range(link->symbols[i]);
			PD_TRY(pd_probe_set_select(&report.set, link->probes,
						   (struct pd_selection){ &range, 1, filter, 1 }));
		}
		pd_vec_each(probe, &report.set.probes) {
			if (pd_refuses_guess(out, probe))
				return pd_guess_error(link->probes->elf, probe->address);
		}
		if (report.set.probes.count || pd_filter_has(filter, pd_guid(report.name)))
			put_function(&report, i);
	}
	return NULL;
}
