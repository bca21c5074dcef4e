/* A module of Linux is an object file, which the kernel lays out and links when it loads it. */
#pragma once
#include "object/elf/file.h"

bool pd_elf_is_module(const struct pd_elf *elf);

/** The name under which the kernel knows the module. Empty if the file does not say. */
struct pd_bytes pd_module_name(const struct pd_elf *elf);
/**
 * The module's name in "[spin]", or in a path such as "dir/spin.ko.xz". Empty for any other text.
 */
struct pd_bytes pd_module_name_in(struct pd_bytes path);
/** Whether the path ends in .ko.gz, .ko.xz or .ko.zst. */
bool pd_is_compressed_module(const char *path);
/**
 * Compares names as the kernel does, for which '-' and '_' are the same. An empty name equals no
 * other.
 */
bool pd_is_same_module_name(struct pd_bytes a, struct pd_bytes b);

/** A section of code, and how far it lies from the module's load address. */
struct pd_loaded_section {
	uint64_t distance;
	const struct pd_elf_section *section;
};

struct pd_module_layout {
	struct pd_loaded_section *items;
	size_t count, capacity;
};

/**
 * Lists, in ascending order, the code that stays in memory once the module has started. The load
 * address is that of /proc/modules. It refuses a module whose layout the file does not settle.
 */
PD_MUST_USE struct pd_error *pd_module_layout(const struct pd_elf *elf,
					      struct pd_module_layout *ret);
