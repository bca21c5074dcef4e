/* Probes, one a line, in every format. A printer holds caches, so each thread needs its own. */
#pragma once
#include "model/names.h"
#include "model/probe_set.h"
#include "render/out.h"

struct pd_position {
	struct pd_bytes file;  /* empty: unknown */
	uint32_t line, column; /* line 0: no location */
};

/** Source positions to show beside probes. Having them makes a listing use one thread. */
struct pd_locator {
	/*
	 * For a placed probe at inline depth D, fills ret[0] to ret[D - 1] with its inlined calls,
	 * outermost first, and ret[D] with the position of its instruction. They start zeroed. The
	 * file names must stay valid until the next call.
	 */
	void (*locate)(void *context, const struct pd_probe_set *set, const struct pd_probe *probe,
		       struct pd_position *ret);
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
	const struct pd_names *names;
	const struct pd_filter *filter; /* or NULL */
	struct pd_locator locator;	/* zero: no source positions */
	struct pd_heat heat;		/* zero: no counts */
	uint32_t jobs;
};

struct pd_printer;

/** `out` is copied, but for its sink: each call names one. NULL when memory runs out. */
struct pd_printer *pd_printer_create(const struct pd_out *out, const struct pd_listing *listing);
void pd_printer_destroy(struct pd_printer *printer);
PD_DEFINE_AUTO(pd_printer)

/**
 * One probe with no heading, as it stands among instructions. Text has no indentation and no
 * address; `indent` is where its further lines, if any, start. llvm is the [Probe] line; tsv and
 * JSON are the whole record.
 */
void pd_print_probe(struct pd_printer *printer, struct pd_sink *sink,
		    const struct pd_probe_set *set, const struct pd_probe *probe, size_t indent);
