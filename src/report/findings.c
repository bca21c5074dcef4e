#include "report/findings.h"

#include "report/row.h"

static const struct pd_layout finding_layout = {
	.kind = "finding",
	.text = "{severity}: {:bold}{name}{:plain}: {count} {unit}{count:s}\n"
		"  where:  {#examples}{+}\n          {/}{?address}{address}, {/}"
		"{?index}probe {index:plain} of {/}{text|function|guid}{/}\n"
		"  cause:  {cause}\n"
		"  remedy: {remedy}\n\n",
};

static const struct pd_layout verdict_layout = {
	.kind = "verification",
	.text = "{#passed}{:good}passed{/}{^passed}{:bad}failed{/}{:plain}: "
		"{errors} error{errors:s}, {warnings} warning{warnings:s}, {probes} probe{probes:s}\n",
};

static void add_example(struct pd_report *report, const struct pd_elf *elf,
			const struct pd_descriptors *names, const struct pd_example *example)
{
	pd_field_object(report, NULL);
	if (example->text.size)
		pd_field_text(report, "text", example->text);
	else
		pd_fields_function(report, example->guid, pd_name_of(names, example->guid));
	if (example->index)
		pd_field_number(report, "index", example->index);
	if (example->has_address)
		pd_field_address(report, "address", elf, example->address);
	pd_field_close(report);
}

void pd_render_findings(const struct pd_out *out, const struct pd_elf *elf,
			const struct pd_descriptors *names, const struct pd_findings *findings)
{
	PD_SCOPED(pd_report) report = { .out = out };
	for (enum pd_finding_kind kind = 0; kind < PD_FINDING_KINDS; kind++) {
		const struct pd_finding *finding = &findings->by_kind[kind];
		const struct pd_finding_text *text = pd_finding_text(kind);
		if (!finding->count)
			continue;
		pd_row_begin(&report, &finding_layout);
		pd_field_string(&report, "name", text->name);
		pd_field_string(&report, "severity",
				pd_finding_is_error(kind) ? "error" : "warning");
		pd_field_style(&report, pd_finding_is_error(kind) ? PD_BAD : PD_WARNING);
		pd_field_number(&report, "count", finding->count);
		pd_field_string(&report, "cause", text->cause);
		pd_field_string(&report, "remedy", text->remedy);
		pd_field_list(&report, "examples");
		for (size_t i = 0; i < PD_MIN(finding->count, PD_MAX_EXAMPLES); i++)
			add_example(&report, elf, names, &finding->examples[i]);
		pd_field_close(&report);
		pd_row_hide_rest(&report);
		pd_field_string(&report, "unit", text->unit);
		pd_row_end(&report);
	}
	const uint32_t errors = pd_findings_count(findings, true);
	pd_row_begin(&report, &verdict_layout);
	pd_field_bool(&report, "passed", !errors);
	pd_field_number(&report, "errors", errors);
	pd_field_number(&report, "warnings", pd_findings_count(findings, false));
	pd_field_number(&report, "probes", findings->probes);
	pd_row_end(&report);
}
