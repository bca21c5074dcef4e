#include "report/descriptors.h"

#include "report/row.h"

static const struct pd_layout layout = {
	.kind = "descriptor",
	.tsv = "{guid}\t{checksum}\t{function}\t{file}\n",
	.headings = "GUID                Checksum            Function",
	.text = "{guid}  {checksum}  {function}"
		"{#several_checksums}  {:warning}[one of several checksums]{:plain}{/}\n",
};

void pd_render_descriptors(const struct pd_out *out, const struct pd_descriptors *names,
			   const struct pd_filter *filter)
{
	PD_SCOPED(pd_report) report = { .out = out };
	pd_vec_each(descriptor, &names->list) {
		const struct pd_desc *desc = &descriptor->desc;
		if (!pd_filter_has(filter, desc->guid))
			continue;
		pd_row_begin(&report, &layout);
		pd_field_hex64(&report, "guid", desc->guid);
		pd_field_hex64(&report, "checksum", desc->checksum);
		if (desc->name.size)
			pd_field_name(&report, "function", desc->name);
		else
			pd_field_string(&report, "function", "");
		pd_field_bool(&report, "several_checksums", descriptor->has_rival);
		pd_row_end(&report);
	}
}
