/*
 * From an address to its source position and inline stack, by DWARF.
 *
 * A unit is read when a query first needs it, so nothing here may be called from worker threads.
 * Queries do not fail. A damaged unit gives a warning and no answers, and running out of memory is
 * reported through pd_report_no_memory and pd_dwarf_failure. Names, paths, rows and functions stay
 * valid as long as the pd_dwarf.
 */
#pragma once
#include "object/dwarf/line.h"
#include "object/elf/file.h"

struct pd_dwarf;
struct pd_subprogram;

/** A function as it is declared; its inlined copies in one unit share it. */
struct pd_dwarf_function {
	struct pd_bytes name; /* the linkage name, else the plain one; empty if unknown */
	uint32_t first_line;  /* DW_AT_decl_line */
	uint32_t id;	      /* small and unique, to index a cache; 0 for the unknown function */
};

/**
 * One level of an inline stack. The innermost frame has the instruction's position, and each other
 * frame has that of the call which was inlined there.
 */
struct pd_frame {
	const struct pd_dwarf_function *function; /* NULL only from pd_source_at */
	struct pd_bytes file;			  /* empty: unknown */
	uint32_t line;				  /* 0: no location */
	uint32_t column, discriminator;
	const char *folder; /* in which the program was built, or NULL */
};

/** Outermost first, so the last frame is the instruction's own. */
struct pd_frames {
	const struct pd_frame *items;
	size_t count;
};

/**
 * Opens the DWARF of `elf`. Both arguments are borrowed. If `elf` is NULL or has no DWARF, the
 * result is empty.
 */
PD_MUST_USE struct pd_error *pd_dwarf_open(struct pd_elf *elf, const struct pd_reporter *reporter,
					   struct pd_dwarf **ret);
void pd_dwarf_destroy(struct pd_dwarf *dwarf);
PD_DEFINE_AUTO(pd_dwarf)

/** The compilation units that have code, in section order, which is the linker's input order. */
uint32_t pd_dwarf_unit_count(const struct pd_dwarf *dwarf);
/** The unit that covers `address`, or PD_NONE. */
uint32_t pd_dwarf_unit_at(const struct pd_dwarf *dwarf, uint64_t address);
/**
 * The address ranges of all units that end after `address`, ascending. Each one's value is its
 * unit.
 */
const struct pd_interval *pd_dwarf_units_from(const struct pd_dwarf *dwarf, uint64_t address,
					      size_t *ret_count);
/** DW_AT_producer; empty if the unit has none. */
struct pd_bytes pd_dwarf_unit_producer(struct pd_dwarf *dwarf, uint32_t index);
/** Line tables have discriminators from DWARF 4 on. */
bool pd_dwarf_unit_has_discriminators(const struct pd_dwarf *dwarf, uint32_t index);
/** Whether any query so far has looked for the unit in a .dwo or .dwp file. */
bool pd_dwarf_sought_split_unit(const struct pd_dwarf *dwarf, uint32_t index);
/** Whether anything read so far was damaged. */
bool pd_dwarf_is_damaged(const struct pd_dwarf *dwarf);
/**
 * An error if any query so far ran out of memory, and so may have missed its answer. Ask before
 * drawing a conclusion from answers. `dwarf` may be NULL.
 */
PD_MUST_USE struct pd_error *pd_dwarf_failure(const struct pd_dwarf *dwarf);
/**
 * Like pd_dwarf_failure, and also an error if a query met damage or a split unit that is not here.
 * Ask this for a result that is made from DWARF, and cannot show what it lacks.
 */
PD_MUST_USE struct pd_error *pd_dwarf_require_whole(const struct pd_dwarf *dwarf);
/**
 * Takes over an error that a caller cannot return. Damage becomes a warning. `error` may be NULL.
 */
void pd_dwarf_report(struct pd_dwarf *dwarf, struct pd_error *error);

/** The row that covers `address`, or NULL. It reads no DIEs, so it is the cheaper query. */
const struct pd_line_row *pd_dwarf_row(struct pd_dwarf *dwarf, uint64_t address);

/** The inline stack at `address`, valid until the next call. Empty if DWARF says nothing of it. */
struct pd_frames pd_dwarf_frames(struct pd_dwarf *dwarf, uint64_t address);

/** A function that has code of its own. The first range holds its entry. */
struct pd_definition {
	const struct pd_dwarf_function *function;
	uint32_t unit;
	const struct pd_interval *ranges;
	size_t range_count; /* at least 1 */
};

/** An inlined call. It has no ranges if none of the callee's code is left. */
struct pd_inlined_call {
	struct pd_frame call; /* in the caller */
	const struct pd_dwarf_function *callee;
	uint32_t depth; /* 1 for a call in a function that has code of its own */
	const struct pd_interval *ranges;
	size_t range_count;
};

typedef struct pd_error *pd_inlined_visitor(void *context, const struct pd_inlined_call *inlined);

/*
 * These go through one unit in section order, leaving discarded code out, and stop at the first
 * error that `visit` returns. `visit` may make queries.
 */
PD_MUST_USE struct pd_error *
pd_dwarf_each_definition(struct pd_dwarf *dwarf, uint32_t index,
			 struct pd_error *(*visit)(void *context, const struct pd_definition *),
			 void *context);
PD_MUST_USE struct pd_error *pd_dwarf_each_inlined(struct pd_dwarf *dwarf, uint32_t index,
						   pd_inlined_visitor *visit, void *context);

/**
 * An opaque handle on the out-of-line function whose code holds `address`, or NULL. Two addresses
 * are in the same function if their handles are equal.
 */
const struct pd_subprogram *pd_dwarf_subprogram_at(struct pd_dwarf *dwarf, uint64_t address);
/** Like pd_dwarf_each_inlined, for just the out-of-line function that holds `address`. */
PD_MUST_USE struct pd_error *pd_dwarf_each_inlined_around(struct pd_dwarf *dwarf, uint64_t address,
							  pd_inlined_visitor *visit, void *context);

/** The unit's line table; never NULL. */
struct pd_line_table *pd_dwarf_lines(struct pd_dwarf *dwarf, uint32_t index);
