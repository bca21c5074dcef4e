/*
 * Where results go and in which format, and the values that every report prints: text from a file,
 * function names and addresses.
 *
 * A report has two forms, and chooses between them once, with pd_is_for_people. The form for people
 * is sentences and tables (table.h, figures.h). The form for programs is rows of named fields
 * (row.h). Escaping, colour and layout belong to this folder, so a report need not know them.
 * Nothing here returns an error: the first failure is kept in out->sink->error.
 */
#pragma once
#include "base/escape.h"
#include "object/elf/file.h"

enum pd_format {
	PD_TEXT,
	PD_TSV,
	PD_JSON,
	PD_LLVM,
	PD_FORMATS
};

/** It owns nothing. To write somewhere else in the same way, copy it and change `sink`. */
struct pd_out {
	struct pd_sink *sink;
	const char *file; /* the input that is reported on, for JSON and tsv; may be NULL */
	enum pd_format format;
	bool color; /* only ever set with PD_TEXT */
	bool demangle;
	bool is_terminal;
	bool short_names;     /* names lose their parameters and templates; it implies `demangle` */
	bool shows_placement; /* tsv and llvm output say whether each probe's address is a guess */
};

static inline bool pd_is_for_people(const struct pd_out *out)
{
	return out->format == PD_TEXT;
}

enum pd_style {
	PD_PLAIN,
	PD_BOLD,
	PD_FAINT,
	PD_ADDRESS,
	PD_CALL,
	PD_GOOD,
	PD_WARNING,
	PD_BAD,
};

/** Switches to `style` if colour is on. Switch back to PD_PLAIN before the line ends. */
void pd_put_style(const struct pd_out *out, enum pd_style style);
/** Writes text in a style. It is not escaped, so it must not come from a file. */
void pd_put_styled(const struct pd_out *out, enum pd_style style, const char *text);
/** The same, with the text formatted as by printf. */
PD_PRINTF(3, 4)
void pd_put_styled_format(const struct pd_out *out, enum pd_style style, const char *format, ...);

/** Writes text from a file, escaped for the format. In JSON, the caller writes the quotes. */
void pd_put_text(const struct pd_out *out, struct pd_bytes text);
/** Writes a linkage name like pd_put_text, demangled if that was asked for. */
void pd_put_name(const struct pd_out *out, struct pd_bytes name);
/** Writes a function's name or, if `name` is empty, its GUID. */
void pd_put_function(const struct pd_out *out, uint64_t guid, struct pd_bytes name);
/** Writes 0xADDRESS or, for an object file, SECTION+0xOFFSET. */
void pd_put_address(const struct pd_out *out, const struct pd_elf *elf, uint64_t address);
/** The same, in the colour of addresses. */
void pd_put_styled_address(const struct pd_out *out, const struct pd_elf *elf, uint64_t address);
/** Writes "  [guess]", which follows a probe whose address is not certain. */
void pd_put_guess_mark(const struct pd_out *out);
