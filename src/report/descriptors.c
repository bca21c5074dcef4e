#include "report/descriptors.h"

#include "report/output/row.h"

static void put_text(const struct pd_out *out, const struct pd_descriptor *descriptor,
		     bool is_first)
{
	if (is_first)
		pd_say(out,
		       PD_BOLD "GUID                Checksum            Function" PD_PLAIN "\n");
	pd_put_hex64(out->sink, descriptor->desc.guid);
	pd_put(out->sink, "  ");
	pd_put_hex64(out->sink, descriptor->desc.checksum);
	pd_put(out->sink, "  ");
	pd_put_name(out, descriptor->desc.name);
	if (descriptor->has_several_checksums)
		pd_say(out, "  " PD_WARNING "[one of several checksums]" PD_PLAIN);
	pd_put_char(out->sink, '\n');
}

static void put_row(const struct pd_out *out, const struct pd_descriptor *descriptor)
{
	struct pd_row row = pd_row_begin(out, "descriptor");
	pd_field_hex64(&row, "guid", descriptor->desc.guid);
	pd_field_hex64(&row, "checksum", descriptor->desc.checksum);
	/* The name is given as it is stored, so an empty one is "" and not null. */
	pd_field_begin_string(&row, "function");
	pd_put_name(out, descriptor->desc.name);
	pd_field_end_string(&row);
	if (!row.is_tsv)
		pd_field_bool(&row, "several_checksums", descriptor->has_several_checksums);
	pd_field_file(&row);
	pd_row_end(&row);
}

void pd_render_descriptors(const struct pd_out *out, const struct pd_descriptors *names,
			   const struct pd_filter *filter)
{
	bool is_first = true;
	pd_vec_each(descriptor, &names->list) {
		if (!pd_filter_has(filter, descriptor->desc.guid))
			continue;
		if (pd_is_for_people(out))
			put_text(out, descriptor, is_first);
		else
			put_row(out, descriptor);
		is_first = false;
	}
}
