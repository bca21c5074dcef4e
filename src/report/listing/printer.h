/*
 * Prints a probe, in any format. This is the inner loop of listings of tens of millions
 * of probes, so a printer caches names and inline stacks as text. Each thread needs its own.
 */
#pragma once
#include "lookup/block_map.h"
#include "pgo/samples/coverage.h"
#include "probes/records/descriptors.h"
#include "probes/records/source.h"
#include "report/output/position.h"

/** Everything that a listing of one file is made from. It owns none of it. */
struct pd_listing {
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	const struct pd_filter *filter; /* or NULL */
	struct pd_source *source; /* for source positions, or NULL; with it, one thread does all */
	const struct pd_coverage *coverage; /* for sample counts, or NULL */
	uint32_t jobs;
	bool shows_match; /* tsv and JSON say how each probe relates to what was asked for */
};

#define PD_CACHED_NAMES 4096

struct pd_printer {
	struct pd_out out; /* set out.sink before printing */
	const struct pd_listing *listing;

	/* In text, what comes before a probe: `margin`, if not NULL, and then so many columns. */
	const char *margin;
	size_t indentation;
	enum pd_match match; /* of every later probe, until it is set again */

	/* For --echo. These apply to every later probe, until they are set again. */
	const struct pd_bytes *query; /* in tsv, the text of a last column, or NULL */
	struct pd_row list;	      /* in JSON, if list.out is set, the list to put probes in */

	/* private: once a guess has been refused, out.sink is `stopped`, which takes nothing */
	struct pd_sink stopped;
	uint64_t refused_address;

	/* private: names, demangled and escaped. A GUID modulo the size selects the slot. */
	struct pd_cached_name {
		uint64_t guid;
		bool is_set;
		bool is_known; /* it has a descriptor; otherwise `text` is the GUID */
		struct pd_sink text;
	} names[PD_CACHED_NAMES];
	/*
	 * private: the last probe's inline stack as tsv or llvm output shows it, and the calls that
	 * it is made of. The next probe mostly has the same outer calls, so their text is used
	 * again.
	 */
	struct pd_sink context;
	uint32_t context_depth;
	uint64_t last_address; /* in text, which uses only `calls` */
	struct pd_shown_call {
		uint64_t caller;
		uint32_t callsite;
		size_t end; /* where its text ends in `context` */
	} calls[PD_MAX_INLINE_DEPTH];

	/*
	 * Set by pd_printer_focus: the inline stack, from the top-level function down to the node,
	 * and the source position within each of those functions.
	 */
	const struct pd_node *path[PD_MAX_INLINE_DEPTH + 1];
	struct pd_frame positions[PD_MAX_INLINE_DEPTH + 1];
};

/** Makes a printer. Returns NULL if memory runs out. */
struct pd_printer *pd_printer_create(const struct pd_out *out, const struct pd_listing *listing);
void pd_printer_destroy(struct pd_printer *printer);
PD_DEFINE_AUTO(pd_printer)

/**
 * Prints a probe and a newline. In text, the caller prints the indentation and address first. At a
 * guess that the format refuses (report/listing/guess.h), the printer stops: it prints nothing
 * more.
 */
void pd_print_probe(struct pd_printer *printer, const struct pd_probe_set *set,
		    const struct pd_probe *probe, size_t repeats);
/** The error for the guess at which the printer has stopped, or NULL. Ask when done printing. */
PD_MUST_USE struct pd_error *pd_printer_error(const struct pd_printer *printer);
/** Makes the next probe's text complete in itself, with no "as above". */
void pd_printer_forget_calls(struct pd_printer *printer);
/** Prints the tsv row of a query that found nothing. Only its file and its query are filled in. */
void pd_print_empty_tsv(struct pd_printer *printer);

/**
 * Text shows equal probes at one address as one line, with "(3 times)". Returns how many probes of
 * `rows` the line of probe number `row` stands for, or 0 if an earlier line has covered it. In
 * other formats it is always 1.
 */
size_t pd_printer_repeats(const struct pd_printer *printer, const struct pd_probe_set *set,
			  struct pd_slice rows, size_t row);

/** LLVM's tools leave out the "dangling" probes of early compilers, so the llvm format does too. */
bool pd_printer_hides(const struct pd_printer *printer, const struct pd_probe *probe);

/* The parts of a probe's line, for reports that lay them out differently. */

/**
 * Fills printer->path for `node`, and printer->positions from `probe`. The probe is in that node or
 * in one inlined into it. If it is NULL, the positions are unknown.
 */
void pd_printer_focus(struct pd_printer *printer, const struct pd_probe_set *set,
		      const struct pd_node *node, const struct pd_probe *probe);
/** Prints the function's name or, if it has no descriptor, its GUID. */
void pd_print_function(struct pd_printer *printer, uint64_t guid);
void pd_print_address(struct pd_printer *printer, const struct pd_probe *probe);
/** For text: prints the column of a sample count. */
void pd_put_count(const struct pd_out *out, const struct pd_coverage *coverage, uint64_t count);
/** For text: prints the columns of the sample count (if any), the type and the index. */
void pd_print_identity(struct pd_printer *printer, const struct pd_probe *probe);
/** For text: prints a space and printer->positions[depth], if positions were asked for. */
void pd_print_position(struct pd_printer *printer, uint32_t depth);
/** For text: prints the discriminator, marks such as [guess], the repeats and the newline. */
void pd_print_remarks(struct pd_printer *printer, const struct pd_probe *probe, size_t repeats);
/** For text: prints the headings over the columns of pd_print_identity. */
void pd_put_identity_headings(struct pd_sink *sink, const struct pd_listing *listing);
/** Writes "guid", "function" and "inlined_at" for the node given to pd_printer_focus. */
void pd_print_json_node(struct pd_printer *printer, struct pd_row *json,
			const struct pd_node *node);
/** Writes the other fields of the probe given to pd_printer_focus. Its node is at `depth`. */
void pd_print_json_probe(struct pd_printer *printer, struct pd_row *json,
			 const struct pd_probe *probe, uint32_t depth);
