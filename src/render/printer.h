/* Probes, one a line, in every format. A printer holds caches, so each thread needs its own. */
#pragma once
#include "probes/descriptors.h"
#include "probes/probe_set.h"
#include "render/position.h"

/** Source positions to show beside probes. Having them makes a listing use one thread. */
struct pd_locator {
	/*
	 * For a placed probe at inline depth D, fills ret[0] to ret[D - 1] with its inlined calls,
	 * outermost first, and ret[D] with the position of its instruction. They start zeroed. The
	 * file names must stay valid until the next call.
	 */
	void (*locate)(void *context, const struct pd_probe_set *set, const struct pd_probe *probe,
		       struct pd_frame *ret);
	void *context;
};

/** Sample counts to show beside probes. */
struct pd_heat {
	/* For a placed probe. Called from several threads at once. */
	uint64_t (*count)(const void *context, const struct pd_probe *probe);
	const void *context;
	uint64_t hottest; /* the highest count: it sets the column's width and the colours */
};

/** Everything that a listing of one file is made from. All borrowed. */
struct pd_listing {
	const struct pd_probes *probes;
	const struct pd_descriptors *names;
	const struct pd_filter *filter; /* or NULL */
	struct pd_locator locator;	/* zero: no source positions */
	struct pd_heat heat;		/* zero: no counts */
	uint32_t jobs;
};

#define PD_CACHED_NAMES 4096

struct pd_printer {
	struct pd_out out; /* set out.sink before printing */
	const struct pd_listing *listing;

	/* private: names as they are shown, each in the slot that its GUID selects */
	struct pd_cached_name {
		uint64_t guid;
		bool is_set, is_known;
		struct pd_sink text;
	} names[PD_CACHED_NAMES];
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
		    const struct pd_probe *probe);

/** LLVM drops the "dangling" probes of early compilers, so its format does too. */
bool pd_printer_hides(const struct pd_printer *printer, const struct pd_probe *probe);

/* The parts of a probe's line, for those who lay them out differently. */

/** Fills printer->path for `node`, and printer->positions from `probe`, which may be NULL. */
void pd_printer_focus(struct pd_printer *printer, const struct pd_probe_set *set,
		      const struct pd_node *node, const struct pd_probe *probe);
/** The name or, without a descriptor, the GUID. */
void pd_print_function(struct pd_printer *printer, uint64_t guid);
void pd_print_address(struct pd_printer *printer, const struct pd_probe *probe);
/** In text: the count if there is heat, the type and the index, as columns. */
void pd_print_identity(struct pd_printer *printer, const struct pd_probe *probe);
/** In text: the position at `depth`, after a space, if there is a locator. */
void pd_print_position(struct pd_printer *printer, uint32_t depth);
/** In text: what is unusual about the probe, and the newline. */
void pd_print_remarks(struct pd_printer *printer, const struct pd_probe *probe);
/** "guid", "function" and "inlined_at" of the focused node. */
void pd_print_json_node(struct pd_printer *printer, struct pd_json *json,
			const struct pd_node *node);
/** The other fields of the focused probe, whose node is at `depth`. */
void pd_print_json_probe(struct pd_printer *printer, struct pd_json *json,
			 const struct pd_probe *probe, uint32_t depth);
