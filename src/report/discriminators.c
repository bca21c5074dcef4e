#include "report/discriminators.h"

#include "probes/format/discriminator.h"
#include "report/row.h"

#define TSV_VALUE "{value}\t{index}\t{type}\t{factor}\t{attributes}\t{base}"

static const struct pd_layout encoded_layout = {
	.kind = "discriminator",
	.tsv = TSV_VALUE "\n",
	.text = "{value:plain}\n",
};

static const struct pd_layout decoded_layout = {
	.kind = "discriminator",
	.tsv = TSV_VALUE "\n",
	.text = "{value:plain} ({value:hex8}): {:call}{call} call {index:plain}{:plain}, "
		"factor {factor}%, {?base}base {base}{/}{^has_base}no base{/}"
		"{#attributes}, attributes {attributes}{/}\n",
};

static const struct pd_layout mark_layout = {
	.kind = "discriminator",
	.tsv = "{address}\t{end}\t" TSV_VALUE "\t{origin}\t{function}\t{callee}\t{file}\n",
	.headings = "addresses\tvalue\tcall\tindex\tfactor\tbase\tfunction",
	.text = "{address}-{end}\t{:faint}{value:hex8}{:plain}\t{:call}{call}{:plain}\t{index:plain}\t"
		"{factor}%\t{base}\t{function}{^function}(unknown function){/}"
		"{#is_inlined} {:faint}inlines{:plain} {callee}{^callee}(unknown function){/}{/}"
		"{#attributes}, attributes {attributes}{/}{#with_lines}  " PD_POSITION_TEXT "{/}\n",
	.align = "lllrrrl",
};

static struct pd_discriminator add_value(struct pd_report *report, uint32_t value)
{
	struct pd_discriminator fields;
	pd_discriminator_decode(value, &fields);
	pd_field_number(report, "value", value);
	pd_field_number(report, "index", fields.index);
	pd_field_string(report, "type", pd_probe_type_name(fields.type));
	pd_field_number(report, "factor", fields.factor);
	pd_field_number(report, "attributes", fields.attributes);
	pd_field_number(report, "base", fields.base);
	pd_field_known_if(report, fields.has_base);
	return fields;
}

static void add_words(struct pd_report *report, const struct pd_discriminator *fields)
{
	pd_row_hide_rest(report);
	pd_field_string(report, "call", fields->type == PD_DIRECT_CALL ? "direct" : "indirect");
	pd_field_bool(report, "has_base", fields->has_base);
}

void pd_render_discriminator(const struct pd_out *out, uint32_t value, bool value_only)
{
	PD_SCOPED(pd_report) report = { .out = out };
	pd_row_begin(&report, value_only ? &encoded_layout : &decoded_layout);
	const struct pd_discriminator fields = add_value(&report, value);
	add_words(&report, &fields);
	pd_row_end(&report);
}

void pd_render_call_marks(const struct pd_out *out, const struct pd_elf *elf,
			  const struct pd_call_marks *marks, bool with_lines)
{
	PD_SCOPED(pd_report) report = { .out = out };
	for (size_t i = 0; i < marks->count && !out->sink->error; i++) {
		const struct pd_call_mark *mark = &marks->items[i];
		const struct pd_frame *call = &mark->call;
		pd_row_begin(&report, &mark_layout);
		pd_field_address(&report, "address", elf, mark->start);
		pd_field_address(&report, "end", elf, mark->end);
		pd_field_string(&report, "origin", mark->callee ? "inlined" : "row");
		pd_field_hex64(&report, "guid", mark->guid);
		pd_field_known_if(&report, call->function->name.size);
		pd_field_name(&report, "function", call->function->name);
		pd_field_name(&report, "callee",
			      mark->callee ? mark->callee->name : (struct pd_bytes){ 0 });
		const struct pd_discriminator fields = add_value(&report, call->discriminator);
		if (with_lines)
			pd_fields_position(&report, call->file, call->line, call->column);
		add_words(&report, &fields);
		pd_field_bool(&report, "is_inlined", mark->callee);
		pd_field_bool(&report, "with_lines", with_lines);
		pd_row_end(&report);
	}
}
