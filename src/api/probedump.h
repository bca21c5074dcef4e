/*
 * libprobedump: reads and edits the sections that clang writes for sample-based PGO.
 * libprobedump(3) is the manual. This header is C99 and C++11.
 *
 * A function that can fail returns NULL, or an error for the caller to free. Structs only ever grow
 * at their end: those that the caller fills in start with their size, and the others are lent to a
 * visitor for the length of its call.
 */
#ifndef PROBEDUMP_H
#define PROBEDUMP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct probedump_error probedump_error;
typedef struct probedump_file probedump_file;
typedef struct probedump_edit probedump_edit;

/* Such as "2.0.0". */
const char *probedump_version(void);

/* Errors */

enum {
	PROBEDUMP_ERROR_ABSENT = 1,    /* what was asked for is not there */
	PROBEDUMP_ERROR_MALFORMED = 2, /* the input breaks its format */
	PROBEDUMP_ERROR_REFUSED = 3,   /* unsuitable, unsafe or past a limit */
	PROBEDUMP_ERROR_SYSTEM = 4     /* the operating system said no */
};

int probedump_error_kind(const probedump_error *error);
const char *probedump_error_message(const probedump_error *error);
void probedump_error_free(probedump_error *error);

/* Files. Any number of threads may use one at a time, until it is closed. */

struct probedump_options {
	size_t size;		/* sizeof(struct probedump_options) */
	const char *debug_file; /* NULL: one is sought as GDB does, if the file is stripped */
	/* May be NULL. It must not call the library with the same file. */
	void (*warn)(void *context, const char *message);
	void *context;
	size_t threads; /* that one call may use; 0: one a core */
};

/* `options` may be NULL. The descriptor stays the caller's; the memory must outlive the file. */
probedump_error *probedump_open(const char *path, const struct probedump_options *options,
				probedump_file **file);
probedump_error *probedump_open_fd(int fd, const struct probedump_options *options,
				   probedump_file **file);
probedump_error *probedump_open_memory(const void *data, size_t size,
				       const struct probedump_options *options,
				       probedump_file **file);
void probedump_close(probedump_file *file);

/*
 * In all that follows, a visitor returns 0 to go on. Any other value stops the call, without an
 * error.
 */

/* Stats */

typedef int probedump_stat_visitor(void *context, const char *key, size_t key_size, uint64_t sum);

probedump_error *probedump_each_stat(probedump_file *file, probedump_stat_visitor *visit,
				     void *context);

/* Neither string is ended by a 0. A key comes once for each different text that modules give it. */
typedef int probedump_label_visitor(void *context, const char *key, size_t key_size,
				    const char *text, size_t text_size);

probedump_error *probedump_each_label(probedump_file *file, probedump_label_visitor *visit,
				      void *context);

/* `name` is such as "stale-samples". An unknown ratio is PROBEDUMP_ERROR_ABSENT, never 0/0. */
probedump_error *probedump_ratio(probedump_file *file, const char *name, uint64_t *numerator,
				 uint64_t *denominator);

/* Descriptors and probes */

struct probedump_function {
	uint64_t guid;
	uint64_t checksum; /* 0 without a descriptor */
	/* Not ended by a 0; NULL without a descriptor; valid until the file is closed. */
	const char *name;
	size_t name_size;
};

struct probedump_frame {
	const struct probedump_function *function;
	const struct probedump_frame *caller; /* that it is inlined into, or NULL */
	uint32_t index;	      /* of the probe or, in a caller, of the call's probe */
	const void *internal; /* the library's own */
};

enum {
	PROBEDUMP_BLOCK = 0,
	PROBEDUMP_INDIRECT_CALL = 1,
	PROBEDUMP_DIRECT_CALL = 2
};

enum {
	PROBEDUMP_EXACT = 0,
	PROBEDUMP_GUESS = 1,
	PROBEDUMP_UNRESOLVED = 2, /* the address is an offset in a function that was not found */
	PROBEDUMP_DELETED = 3
};

#define PROBEDUMP_DELETED_ADDRESS ((uint64_t)INT64_MAX)

/* How a probe relates to the address that was asked for. */
enum {
	PROBEDUMP_MATCH_EXACT = 0,
	PROBEDUMP_MATCH_SAME_BLOCK = 1,
	PROBEDUMP_MATCH_OTHER_BLOCK = 2 /* only a guess at what ran */
};

struct probedump_probe {
	uint64_t address;
	const struct probedump_frame *frame; /* the innermost */
	const char *doubt; /* why it is a guess or unresolved, such as "no-symbol"; or NULL */
	size_t query;	   /* which of probedump_lookup's addresses it answers; else 0 */
	uint32_t type, placement, discriminator;
	uint32_t match; /* exact, except with PROBEDUMP_NEAREST */
};

typedef int probedump_function_visitor(void *context, const struct probedump_function *function);
typedef int probedump_probe_visitor(void *context, const struct probedump_probe *probe);

/* Both in section order. */
probedump_error *probedump_each_descriptor(probedump_file *file, probedump_function_visitor *visit,
					   void *context);
probedump_error *probedump_each_probe(probedump_file *file, probedump_probe_visitor *visit,
				      void *context);

enum {
	/* On a miss, the probes of the address's block, or else of another. */
	PROBEDUMP_NEAREST = 1,
	/* The answer is the call that returns to the address. */
	PROBEDUMP_RETURN_ADDRESSES = 2
};

/*
 * The lowest address is answered first. One call for many addresses needs less memory than a call
 * for each.
 */
probedump_error *probedump_lookup(probedump_file *file, const uint64_t *addresses, size_t count,
				  uint32_t flags, probedump_probe_visitor *visit, void *context);
/* By address, from `start` up to but not including `end`. */
probedump_error *probedump_lookup_range(probedump_file *file, uint64_t start, uint64_t end,
					probedump_probe_visitor *visit, void *context);

/* Source lines and readable names */

struct probedump_source {
	size_t size;	  /* set it to sizeof(struct probedump_source) first */
	const char *path; /* not ended by a 0; NULL if unknown; valid until the file is closed */
	size_t path_size;
	uint32_t line, column; /* 0 if unknown */
};

/* While a probe is being visited: where its instruction is or, for a caller, the inlined call. */
probedump_error *probedump_frame_source(const struct probedump_frame *frame,
					struct probedump_source *source);

enum {
	PROBEDUMP_NAME_SHORT = 0, /* Table::get */
	PROBEDUMP_NAME_FULL = 1	  /* Table<int>::get(char) const */
};

/* Demangles a linkage name. The result ends in a 0, and is the caller's to free(). */
probedump_error *probedump_readable_name(const char *name, size_t name_size, uint32_t style,
					 char **readable);

/* Verifying */

struct probedump_example {
	const struct probedump_example *next;	   /* or NULL */
	const struct probedump_function *function; /* or NULL, and then there is `text` */
	const char *text; /* a key, a section or a message; not ended by a 0 */
	size_t text_size;
	uint64_t address;
	uint32_t has_address;
	uint32_t index; /* of the probe; 0 for a whole function */
};

struct probedump_finding {
	const char *name; /* such as "lost-symbol" */
	const char *cause, *remedy;
	const struct probedump_example *examples; /* the first few */
	uint64_t count;
	uint32_t is_error; /* else it is a warning */
};

typedef int probedump_finding_visitor(void *context, const struct probedump_finding *finding);

/*
 * As the command's --verify. `visit` may be NULL. *passed is 1 if no finding is an error, else 0.
 */
probedump_error *probedump_verify(probedump_file *file, probedump_finding_visitor *visit,
				  void *context, int *passed);

/* Discriminators */

struct probedump_discriminator {
	size_t size; /* set it to sizeof(struct probedump_discriminator) first */
	uint32_t index, type;
	uint32_t factor; /* this copy's share of the call's count, in percent */
	uint32_t attributes;
	uint32_t has_base, base; /* the ordinary discriminator */
};

/* PROBEDUMP_ERROR_ABSENT if the value is not that of a call probe. */
probedump_error *probedump_decode_discriminator(uint32_t value,
						struct probedump_discriminator *fields);

/* Edits. One thread at a time may change one; they apply in order. */

probedump_error *probedump_edit_create(probedump_edit **edit);
void probedump_edit_free(probedump_edit *edit);

probedump_error *probedump_edit_set_stat(probedump_edit *edit, const char *key, uint64_t sum);
probedump_error *probedump_edit_add_stat(probedump_edit *edit, const char *key, uint64_t amount);
probedump_error *probedump_edit_set_label(probedump_edit *edit, const char *key, const char *text);
probedump_error *probedump_edit_remove_stat(probedump_edit *edit, const char *key);

/* The file is not written if a condition, such as "stale-samples>5%", holds for the result. */
probedump_error *probedump_edit_fail_if(probedump_edit *edit, const char *condition);

/* Gives the new address, the same one, or PROBEDUMP_DELETED_ADDRESS. */
typedef uint64_t probedump_relocator(void *context, uint64_t address);

/*
 * Once for an edit: by a map as the command's --relocate reads it, or by a call for each address.
 */
probedump_error *probedump_edit_relocate_by_map(probedump_edit *edit, const char *path);
probedump_error *probedump_edit_relocate_by_callback(probedump_edit *edit,
						     probedump_relocator *relocate, void *context);

enum {
	PROBEDUMP_PIN = 1,
	PROBEDUMP_DROP_DELETED = 2,
	PROBEDUMP_ADD_INDEX = 4,
	PROBEDUMP_REPAIR = 8,  /* pin, even if that deletes probes of code that may still run */
	PROBEDUMP_VERIFY = 16, /* write only if the result passes the command's --verify */
	PROBEDUMP_FORCE = 32   /* write although that defeats a signature, a payload or a CRC */
};

/* Writes a new file, whole or not at all. `edit` may be NULL. `path` may not be an input. */
probedump_error *probedump_write(probedump_file *file, const probedump_edit *edit, uint32_t flags,
				 const char *path);

#ifdef __cplusplus
}
#endif

#endif
