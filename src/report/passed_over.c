#include "report/passed_over.h"

#include "report/output/row.h"

void pd_render_passed_over(const struct pd_out *out)
{
	if (pd_is_for_people(out)) {
		pd_say(out, PD_FAINT PD_PASSED_OVER PD_PLAIN "\n");
		return;
	}
	struct pd_row row = pd_row_begin(out, "passed-over");
	pd_row_end(&row);
}
