/* Probes, one a line, in every format. A printer holds caches, so each thread needs its own. */
#pragma once
#include <stdatomic.h>

#include "pgo/samples/coverage.h"
#include "probes/records/descriptors.h"
#include "probes/records/source.h"
#include "report/output/position.h"

/** Everything that a listing of one file is made from. All borrowed. */
struct pd_listing {
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	const struct pd_filter *filter; /* or NULL */
	struct pd_source *source; /* for positions, or NULL. It makes a listing use one thread */
	const struct pd_coverage *coverage; /* for sample counts, or NULL */
	atomic_bool *hides_guess; /* set when a guess is printed without its mark; or NULL */
	uint32_t jobs;
};

#define PD_CACHED_NAMES 4096

struct pd_printer {
	struct pd_out out; /* set out.sink before printing */
	const struct pd_listing *listing;

	/* What the next probes are printed with, until it is set again. */
	const struct pd_bytes *query; /* in tsv, a last column */
	struct pd_row list;	      /* in JSON, if list.out is set: the list that they are in */

	/* private: names as they are shown, each in the slot that its GUID selects */
	struct pd_cached_name {
		uint64_t guid;
		bool is_set, is_known;
		struct pd_sink text;
		size_t plain_start; /* with short names, where the classes and namespaces end */
	} names[PD_CACHED_NAMES];
	/* private: the inlined calls of the last probe, as tsv or llvm shows them. Most recur in
	 * the next. */
	struct pd_sink context;
	uint32_t context_depth;
	struct pd_shown_call {
		uint64_t caller;
		uint32_t callsite;
		size_t end; /* in `context` */
	} calls[PD_MAX_INLINE_DEPTH];

	/* The way from the top-level function to the node last asked for, and its positions. */
	const struct pd_node *path[PD_MAX_INLINE_DEPTH + 1];
	struct pd_frame positions[PD_MAX_INLINE_DEPTH + 1];
};

/** NULL when memory runs out. */
struct pd_printer *pd_printer_create(const struct pd_out *out, const struct pd_listing *listing);
void pd_printer_destroy(struct pd_printer *printer);
PD_DEFINE_AUTO(pd_printer)

/** One probe and a newline. In text it has no indentation and no address. */
void pd_print_probe(struct pd_printer *printer, const struct pd_probe_set *set,
		    const struct pd_probe *probe, size_t repeats);
/** A tsv row that has only its file and its query. */
void pd_print_empty_tsv(struct pd_printer *printer);

/**
 * Text folds equal probes at one address into one line. This is how many of `rows` the line for
 * number `row` stands for: 0 if an earlier line stands for it, and 1 in other formats.
 */
size_t pd_printer_repeats(const struct pd_printer *printer, const struct pd_probe_set *set,
			  struct pd_slice rows, size_t row);

/** LLVM drops the "dangling" probes of early compilers, so its format does too. */
bool pd_printer_hides(const struct pd_printer *printer, const struct pd_probe *probe);

/* The parts of a probe's line, for those who lay them out differently. */

/** Fills printer->path for `node`, and printer->positions from `probe`, which may be NULL. */
void pd_printer_focus(struct pd_printer *printer, const struct pd_probe_set *set,
		      const struct pd_node *node, const struct pd_probe *probe);
/** The name or, without a descriptor, the GUID. */
void pd_print_function(struct pd_printer *printer, uint64_t guid);
void pd_print_address(struct pd_printer *printer, const struct pd_probe *probe);
/** In text: the count if there are samples, the type and the index, as columns. */
void pd_print_identity(struct pd_printer *printer, const struct pd_probe *probe);
/** In text: the position at `depth`, after a space, if positions are wanted. */
void pd_print_position(struct pd_printer *printer, uint32_t depth);
/** In text: what is unusual about the probe, and the newline. */
void pd_print_remarks(struct pd_printer *printer, const struct pd_probe *probe, size_t repeats);
/** In text: the headings of what pd_print_identity prints. */
void pd_put_identity_headings(struct pd_sink *sink, const struct pd_listing *listing);
/** "guid", "function" and "inlined_at" of the focused node. */
void pd_print_json_node(struct pd_printer *printer, struct pd_row *json,
			const struct pd_node *node);
/** The other fields of the focused probe, whose node is at `depth`. */
void pd_print_json_probe(struct pd_printer *printer, struct pd_row *json,
			 const struct pd_probe *probe, uint32_t depth);
