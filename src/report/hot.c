#include "report/hot.h"

#include "report/output/figures.h"
#include "report/output/position.h"
#include "report/output/table.h"

static void put_name(const struct pd_out *out, const struct pd_hot *hot, uint32_t name)
{
	pd_put_function(out, hot->names.names.items[name].guid, hot->names.names.items[name].text);
}

static void put_spot(const struct pd_out *cells, const struct pd_hot *hot,
		     const struct pd_hot_spot *spot)
{
	pd_say(cells, "  " PD_FAINT);
	pd_put_share(cells, spot->samples, hot->spot_samples, hot->functions.items->samples);
	pd_say(cells, PD_PLAIN "\t" PD_FAINT "%s" PD_PLAIN "\t  ", pd_grouped(spot->samples).text);
	const bool is_inlined = spot->name != spot->function;
	if (is_inlined)
		put_name(cells, hot, spot->name);
	pd_put(cells->sink, is_inlined ? ":" : hot->by_probes ? "probe " : "line +");
	pd_put_decimal(cells->sink, spot->location.offset);
	if (spot->location.discriminator)
		pd_put_labelled(cells->sink, ".", spot->location.discriminator);
	pd_put_source_line(cells, &spot->position);
	pd_say(cells, "\n");
}

static void put_text(const struct pd_out *out, const struct pd_hot *hot)
{
	if (hot->event) {
		pd_say(out, "Where the event ");
		pd_put_text(out, pd_bytes_of(hot->event));
		pd_say(out, " occurred: %s\n", pd_counted(hot->samples, "sample").text);
	} else if (hot->is_time) {
		pd_say(out, "Where the time went: %s\n", pd_counted(hot->samples, "sample").text);
	} else {
		pd_say(out, "What ran most: a count of %s over all %s\n",
		       pd_grouped(hot->samples).text, hot->by_probes ? "probes" : "code");
	}
	struct pd_table table = { .out = out,
				  .align = "rrl",
				  .headings = "  share\tsamples\tfunction" };
	pd_vec_each(function, &hot->functions) {
		const struct pd_out *cells = pd_table_row(&table);
		pd_say(cells, "  ");
		pd_put_share(cells, function->samples, hot->samples, hot->functions.items->samples);
		pd_say(cells, "\t%s\t" PD_BOLD, pd_grouped(function->samples).text);
		put_name(cells, hot, function->name);
		pd_put_style(cells, PD_PLAIN);
		if (function->binary) {
			const char *slash = strrchr(function->binary, '/');
			pd_say(cells, " in ");
			pd_put_text(cells, pd_bytes_of(slash ? slash + 1 : function->binary));
		}
		pd_put_source_line(cells, &function->position);
		pd_say(cells, "\n");
		for (size_t i = 0; i < function->spot_count; i++)
			put_spot(cells, hot, &function->spots[i]);
	}
	pd_table_end(&table);
}

static void add_name(struct pd_row *row, const struct pd_hot *hot, uint32_t name)
{
	pd_fields_function(row, hot->names.names.items[name].guid,
			   hot->names.names.items[name].text);
}

static void add_spot(struct pd_row *row, const struct pd_hot *hot, const struct pd_hot_spot *spot)
{
	pd_field_begin_object(row, NULL);
	add_name(row, hot, spot->name);
	pd_field_number(row, "index", spot->location.offset);
	pd_field_number(row, "discriminator", spot->location.discriminator);
	pd_field_number(row, "samples", spot->samples);
	pd_field_number(row, "all_samples", hot->spot_samples);
	pd_fields_position(row, &spot->position);
	pd_field_end_object(row);
}

static void put_rows(const struct pd_out *out, const struct pd_hot *hot)
{
	struct pd_row row = pd_row_begin(out, "hot");
	pd_field_number(&row, "samples", hot->samples);
	pd_field_bool(&row, "is_time", hot->is_time);
	pd_field_bool(&row, "by_probes", hot->by_probes);
	pd_field_string(&row, "event", hot->event);
	pd_field_build_id(&row);
	pd_row_end(&row);
	pd_vec_each(function, &hot->functions) {
		row = pd_row_begin(out, "hot-function");
		add_name(&row, hot, function->name);
		pd_field_number(&row, "samples", function->samples);
		pd_field_number(&row, "all_samples", hot->samples);
		pd_fields_source_line(&row, &function->position);
		pd_field_string(&row, "binary", function->binary ? function->binary : out->file);
		pd_field_begin_list(&row, "probes");
		for (size_t i = 0; i < function->spot_count; i++)
			add_spot(&row, hot, &function->spots[i]);
		pd_field_end_list(&row);
		pd_row_end(&row);
	}
}

void pd_render_hot(const struct pd_out *out, const struct pd_hot *hot)
{
	(pd_is_for_people(out) ? put_text : put_rows)(out, hot);
}
