#include "render/descriptors.h"

#include "render/json.h"

static void put_row(const struct pd_out *out, const struct pd_descriptor *descriptor)
{
	const struct pd_desc *desc = &descriptor->desc;
	if (out->format == PD_JSON) {
		struct pd_json json = pd_json_begin(out, "descriptor");
		pd_json_hex64(&json, "guid", desc->guid);
		pd_json_hex64(&json, "checksum", desc->checksum);
		pd_json_name(&json, "function", desc->name);
		pd_json_bool(&json, "several_checksums", descriptor->has_rival);
		pd_json_end(&json);
		return;
	}
	const char *gap = out->format == PD_TSV ? "\t" : "  ";
	pd_put_hex64(out->sink, desc->guid);
	pd_put(out->sink, gap);
	pd_put_hex64(out->sink, desc->checksum);
	pd_put(out->sink, gap);
	pd_put_name(out, desc->name);
	if (out->format == PD_TSV)
		pd_tsv_file(out);
	else if (descriptor->has_rival)
		pd_put_styled(out, PD_WARNING, "  [one of several checksums]");
	pd_put_char(out->sink, '\n');
}

void pd_render_descriptors(const struct pd_out *out, const struct pd_descriptors *names,
			   const struct pd_filter *filter)
{
	if (out->format == PD_TEXT) {
		pd_put_styled(out, PD_BOLD, "GUID                Checksum            Function");
		pd_put_char(out->sink, '\n');
	}
	pd_vec_each(descriptor, &names->list) {
		if (pd_filter_has(filter, descriptor->desc.guid))
			put_row(out, descriptor);
	}
}
