#include "report/output/figures.h"

#include <stdio.h>

struct pd_figure pd_grouped(pd_u128 count)
{
	struct pd_figure figure = { "" };
	const uint32_t digits = pd_decimal_width(count);
	char *end = figure.text + digits + (digits - 1) / 3;
	for (uint32_t i = 0; i < digits; i++, count /= 10) {
		if (i && i % 3 == 0)
			*--end = ',';
		*--end = (char)('0' + count % 10);
	}
	return figure;
}

struct pd_figure pd_counted(pd_u128 count, const char *noun)
{
	struct pd_figure figure = pd_grouped(count);
	const size_t used = strlen(figure.text);
	snprintf(figure.text + used, sizeof(figure.text) - used, " %s%s", noun,
		 count == 1 ? "" : "s");
	return figure;
}

struct pd_figure pd_percent(pd_u128 part, pd_u128 whole)
{
	struct pd_figure figure = { "" };
	if (!whole)
		return figure;
	const double percent = 100 * (double)part / (double)whole;
	if (part && percent < 0.05)
		return (struct pd_figure){ "<0.1%" };
	if (part < whole && percent >= 99.95)
		return (struct pd_figure){ ">99.9%" };
	snprintf(figure.text, sizeof(figure.text), "%.1f%%", percent);
	return figure;
}
