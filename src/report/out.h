/* Where and how results are written, and the pieces that every report is made of. */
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

/** A plain value: a task of pd_parallel_write copies it and sets its own sink. */
struct pd_out {
	struct pd_sink *sink;
	const char *file; /* JSON's "file" and the last tsv column */
	enum pd_format format;
	bool color; /* only ever set with PD_TEXT */
	bool demangle;
	bool is_terminal;
	bool short_names;     /* it implies demangle */
	bool shows_placement; /* in tsv and llvm, which otherwise have no place for it */
};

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
/** Our own text in a style. */
void pd_put_styled(const struct pd_out *out, enum pd_style style, const char *text);

/** Text from a file, escaped for the format. In JSON, the inside of a string. */
void pd_put_text(const struct pd_out *out, struct pd_bytes text);
/** As pd_put_text, and demangled if that was asked for. */
void pd_put_name(const struct pd_out *out, struct pd_bytes name);
/** 0xADDRESS; in an object file, SECTION+0xOFFSET. */
void pd_put_address(const struct pd_out *out, const struct pd_elf *elf, uint64_t address);
/** Ends a tsv row with a tab, the file and a newline. */
void pd_tsv_end(const struct pd_out *out);
/** The same without the newline, for rows that have later columns. */
void pd_tsv_file(const struct pd_out *out);
