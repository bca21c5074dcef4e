/*
 * Where results go and in which format, and the values that every report prints: text from a file,
 * function names and addresses.
 *
 * A report has two forms, and chooses between them with pd_is_for_people. The form for people is
 * sentences (pd_say) and tables (table.h), as text or as Markdown. The form for programs is rows of
 * named fields (row.h). Escaping, colour and layout belong to this folder, so a report need not
 * know them. Nothing here returns an error: the first failure is kept in out->sink->error.
 */
#pragma once
#include "base/escape.h"
#include "object/elf/file.h"

enum pd_format {
	PD_TEXT,
	PD_TSV,
	PD_JSON,
	PD_LLVM,
	PD_MARKDOWN,
	PD_FORMATS
};

/** It owns nothing. To write somewhere else in the same way, copy it and change `sink`. */
struct pd_out {
	struct pd_sink *sink;
	const char *file;	  /* the input that is reported on, for JSON and tsv; may be NULL */
	struct pd_bytes build_id; /* of `file`; empty if it has none, or is a total */
	enum pd_format format;
	size_t limit; /* rows of a ranked list: SIZE_MAX for all, or 0 to leave it to each list */
	bool color;   /* only ever set with PD_TEXT */
	bool demangle;
	bool is_terminal;
	bool short_names;     /* names lose their parameters and templates; it implies `demangle` */
	bool shows_placement; /* tsv and llvm output say whether each probe's address is a guess */
};

static inline bool pd_is_for_people(const struct pd_out *out)
{
	return out->format == PD_TEXT || out->format == PD_MARKDOWN;
}

/** How many rows a ranked list is to have. By default, people get `usual` and programs get all. */
static inline size_t pd_row_limit(const struct pd_out *out, size_t usual)
{
	return out->limit ? out->limit : pd_is_for_people(out) ? usual : SIZE_MAX;
}

/* Styles are the terminal's codes. End each with PD_PLAIN before the line ends. */
#define PD_PLAIN "\033[0m"
#define PD_BOLD "\033[1m"
#define PD_FAINT "\033[2m"
#define PD_ADDRESS "\033[36m"
#define PD_CALL "\033[35m"
#define PD_GOOD "\033[32m"
#define PD_WARNING "\033[33m"
#define PD_BAD "\033[31m"

/**
 * Writes the program's own words and figures, as printf does, and drops the styles if colour is
 * off:
 *
 *	pd_say(out, PD_BAD "failed" PD_PLAIN ": %s\n", pd_counted(errors, "error").text);
 *
 * The result must be under 1,024 bytes. Text from a file never goes here. In Markdown, the lines of
 * a paragraph are joined, and PD_BOLD counts if it ends within the same call and the same cell.
 */
PD_PRINTF(2, 3) void pd_say(const struct pd_out *out, const char *format, ...);

/** In Markdown, which has no colour, writes a tick or a cross, and a space. */
void pd_put_mark(const struct pd_out *out, bool passed);

/** In Markdown, starts an item of a list or a heading of this level. Text needs neither. */
void pd_begin_item(const struct pd_out *out);
void pd_begin_heading(const struct pd_out *out, uint32_t level);

/** Switches to a style, if colour is on. */
static inline void pd_put_style(const struct pd_out *out, const char *style)
{
	if (out->color)
		pd_put(out->sink, style);
}

/** Writes the program's own words in one style. It is much faster than pd_say. */
void pd_put_styled(const struct pd_out *out, const char *style, const char *text);

/**
 * Writes text from a file, escaped for the format. In JSON, the caller writes the quotes. In
 * Markdown it is a code span, in which nothing becomes a link, a mention or markup.
 */
void pd_put_text(const struct pd_out *out, struct pd_bytes text);
/** Writes a linkage name like pd_put_text, demangled if that was asked for. */
void pd_put_name(const struct pd_out *out, struct pd_bytes name);
/** Writes a function's name or, if `name` is empty, its GUID. */
void pd_put_function(const struct pd_out *out, uint64_t guid, struct pd_bytes name);
/** Writes 0xADDRESS or, for an object file, SECTION+0xOFFSET. */
void pd_put_address(const struct pd_out *out, const struct pd_elf *elf, uint64_t address);
/** The same, in the colour of addresses. */
void pd_put_styled_address(const struct pd_out *out, const struct pd_elf *elf, uint64_t address);
