/* The library's readable names. */
#include "api/file.h"
#include "object/names/demangle.h"
#include "object/names/short_name.h"

static struct pd_error *make_readable(struct pd_bytes name, uint32_t style, char **ret)
{
	if (style != PROBEDUMP_NAME_SHORT && style != PROBEDUMP_NAME_FULL)
		return pd_api_misuse("the style of probedump_readable_name is unknown");
	PD_SCOPED(pd_sink) text = { 0 };
	if (name.size)
		(style == PROBEDUMP_NAME_SHORT ? pd_short_name : pd_demangle)(name, &text);
	pd_put_char(&text, '\0');
	*ret = text.error ? NULL : strdup((const char *)text.data);
	return *ret ? NULL : pd_no_memory();
}

probedump_error *probedump_readable_name(const char *name, size_t name_size, uint32_t style,
					 char **readable)
{
	*readable = NULL;
	return pd_api_result(NULL,
			     make_readable((struct pd_bytes){ (const uint8_t *)name, name_size },
					   style, readable));
}
