#include "report/output/out.h"

#include <assert.h>
#include <stdio.h>

#include "object/names/demangle.h"
#include "object/names/short_name.h"
#include "report/output/markdown.h"

void pd_say(const struct pd_out *out, const char *format, ...)
{
	char text[1024];
	va_list arguments;
	va_start(arguments, format);
	const int length = vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	assert(length >= 0 && (size_t)length < sizeof(text));
	if (out->format == PD_MARKDOWN) {
		pd_markdown_put_prose(out->sink, text);
		return;
	}
	/* A style starts with ESC and ends with 'm'. */
	const char *rest = text;
	for (const char *style; !out->color && (style = strchr(rest, '\033'));
	     rest = strchr(style, 'm') + 1)
		pd_put_data(out->sink, rest, (size_t)(style - rest));
	pd_put(out->sink, rest);
}

void pd_put_mark(const struct pd_out *out, bool passed)
{
	if (out->format == PD_MARKDOWN)
		pd_put(out->sink, passed ? "\u2705 " : "\u274c ");
}

void pd_begin_item(const struct pd_out *out)
{
	if (out->format == PD_MARKDOWN)
		pd_put(out->sink, "- ");
}

void pd_begin_heading(const struct pd_out *out, uint32_t level)
{
	if (out->format == PD_MARKDOWN)
		pd_put_format(out->sink, "%.*s ", (int)level, "######");
}

void pd_put_styled(const struct pd_out *out, const char *style, const char *text)
{
	pd_put_style(out, style);
	pd_put(out->sink, text);
	pd_put_style(out, PD_PLAIN);
}

void pd_put_text(const struct pd_out *out, struct pd_bytes text)
{
	if (out->format == PD_MARKDOWN) {
		pd_markdown_put_code(out->sink, text);
		return;
	}
	/*
	 * LLVM's tools escape nothing. The llvm format matches them byte for byte, except on a
	 * terminal, which would obey control characters in a name.
	 */
	const bool is_raw = out->format == PD_LLVM && !out->is_terminal;
	pd_put_escaped(out->sink, text,
		       out->format == PD_JSON ? PD_ESCAPE_JSON
		       : is_raw		      ? PD_ESCAPE_NONE
					      : PD_ESCAPE_TEXT);
}

void pd_put_name(const struct pd_out *out, struct pd_bytes name)
{
	if (!out->demangle) {
		pd_put_text(out, name);
		return;
	}
	PD_SCOPED(pd_sink) readable = { 0 };
	(out->short_names ? pd_short_name : pd_demangle)(name, &readable);
	if (readable.error)
		out->sink->error = readable.error;
	pd_put_text(out, pd_sink_bytes(&readable));
}

void pd_put_function(const struct pd_out *out, uint64_t guid, struct pd_bytes name)
{
	if (name.size)
		pd_put_name(out, name);
	else
		pd_put_hex64(out->sink, guid);
}

void pd_put_address(const struct pd_out *out, const struct pd_elf *elf, uint64_t address)
{
	const struct pd_elf_section *section =
		elf->is_object ? pd_elf_section_at(elf, address) : NULL;
	if (section) {
		pd_put_text(out, pd_bytes_of(section->name));
		pd_put_char(out->sink, '+');
		address -= section->address;
	}
	pd_put_hex(out->sink, address);
}

void pd_put_styled_address(const struct pd_out *out, const struct pd_elf *elf, uint64_t address)
{
	pd_put_style(out, PD_ADDRESS);
	pd_put_address(out, elf, address);
	pd_put_style(out, PD_PLAIN);
}
