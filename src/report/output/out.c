#include "report/output/out.h"

#include "object/names/demangle.h"
#include "object/names/short_name.h"

void pd_put_style(const struct pd_out *out, enum pd_style style)
{
	static const char *const codes[] = {
		[PD_PLAIN] = "\033[0m",	   [PD_BOLD] = "\033[1m",  [PD_FAINT] = "\033[2m",
		[PD_ADDRESS] = "\033[36m", [PD_CALL] = "\033[35m", [PD_GOOD] = "\033[32m",
		[PD_WARNING] = "\033[33m", [PD_BAD] = "\033[31m",
	};
	if (out->color)
		pd_put(out->sink, codes[style]);
}

void pd_put_styled(const struct pd_out *out, enum pd_style style, const char *text)
{
	pd_put_style(out, style);
	pd_put(out->sink, text);
	pd_put_style(out, PD_PLAIN);
}

void pd_put_styled_format(const struct pd_out *out, enum pd_style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	pd_put_style(out, style);
	pd_put_vformat(out->sink, format, arguments);
	pd_put_style(out, PD_PLAIN);
	va_end(arguments);
}

void pd_put_text(const struct pd_out *out, struct pd_bytes text)
{
	/* LLVM's tools escape nothing. The llvm format matches them byte for byte, except on a
	 * terminal, which would obey control characters in a name. */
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

void pd_put_guess_mark(const struct pd_out *out)
{
	pd_put(out->sink, "  ");
	pd_put_styled(out, PD_WARNING, "[guess]");
}
