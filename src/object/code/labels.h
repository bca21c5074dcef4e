/*
 * The names that a disassembly shows for what x86 instructions refer to, such as <f+0x10> or
 * <puts@plt>. They come from symbols, PLT stubs and relocations.
 */
#pragma once
#include "object/code/calls.h"
#include "object/isa/x86.h"

struct pd_label {
	struct pd_bytes name; /* empty if there is no label */
	const char *suffix;   /* "", "@plt" or "@got" */
	int64_t offset;
};

/** Read-only once loaded, so threads may share it. */
struct pd_labels {
	/* private */
	struct pd_linkage linkage;
	PD_VEC(struct pd_keyed) stubs; /* each PLT stub's address and the index of its relocation */
};

/** Loads the labels of a file. `ret` may be deinitialised even after a failure. */
PD_MUST_USE struct pd_error *pd_labels_load(struct pd_elf *elf, const struct pd_symbols *symbols,
					    struct pd_labels *ret);
void pd_labels_deinit(struct pd_labels *labels);

/** The label of the PLT stub that starts at `address`. */
struct pd_label pd_stub_label(const struct pd_labels *labels, uint64_t address);

/** What an instruction branches to or refers to. */
struct pd_referent {
	uint64_t address;
	bool has_address;
	bool is_unlinked; /* the instruction holds a placeholder, for the linker to fill in */
	struct pd_label label;
};

/**
 * Finds what an instruction refers to. `text` is the instruction at `address`, formatted as if it
 * were at `shown_address`.
 */
struct pd_referent pd_referent_of(const struct pd_labels *labels, const struct pd_x86_text *text,
				  uint64_t address, uint64_t shown_address);
