#include "report/passed_over.h"

#include "report/output/row.h"

struct pd_table pd_passed_over_list(const struct pd_out *out)
{
	return (struct pd_table){
		.out = out,
		.align = "l",
		.title = "\nThese files were passed over, having neither probes nor stats:\n",
		.caption = "Files that were passed over, having neither probes nor stats",
		.headings = out->format == PD_MARKDOWN ? "file" : NULL,
		.is_folded = true
	};
}

void pd_add_passed_over(struct pd_table *list, const char *path)
{
	if (pd_is_for_people(list->out)) {
		const struct pd_out *cells = pd_table_row(list);
		pd_say(cells, "  ");
		pd_put_text(cells, pd_bytes_of(path));
		pd_say(cells, "\n");
		return;
	}
	struct pd_out out = *list->out;
	out.file = path;
	struct pd_row row = pd_row_begin(&out, "passed-over");
	pd_row_end(&row);
}
