/*
 * A sample profile in memory: flat, nested or context-sensitive, by probe or by line.
 *
 *     [main:10 @ work]:90:3      frames main and work; work is called from main's site 10
 *      1: 3                      a site of work, with a count
 *      7: 60 add:59 mul:1        a site with two targets
 *      2: scale:27               the frame scale, inlined at work's site 2
 *
 * A frame is one function in one context, and a site is one of its probes or lines. A record is a
 * frame that is written at the top level, with its inlinees.
 *
 * These refer to each other by index, and a frame always comes after its parent, so one pass
 * forwards or backwards replaces recursion. The lists are in no useful order until pd_profile_sort.
 * rewrite.h reshapes the tree.
 */
#pragma once
#include "base/arena.h"
#include "base/u64map.h"
#include "base/vec.h"

/* The bits of "!Attributes". */
#define PD_PROFILE_WAS_INLINED 1u   /* in the binary that was sampled */
#define PD_PROFILE_SHOULD_INLINE 2u /* the pre-inliner's decision */
#define PD_PROFILE_ALSO_IN_BASE 4u  /* its counts are in the function's own record as well */

struct pd_profile_name {
	uint64_t guid;
	struct pd_bytes text; /* empty if only the GUID is known */
};

/** A probe's index, or a line less the function's first line. */
struct pd_profile_location {
	uint32_t offset, discriminator;
};

enum pd_profile_link {
	PD_PROFILE_ROOT,    /* a function of a flat profile, or the outermost frame of a context */
	PD_PROFILE_CALLED,  /* a further frame of a context: "[parent:site @ this]" */
	PD_PROFILE_INLINED, /* nested in its parent's record: " site: this:total" */
};

struct pd_profile_frame {
	/*
	 * All its samples, and those at its entry. They are stored as a file has them, and do not
	 * follow when the sites' counts change.
	 */
	uint64_t total, head;
	uint64_t checksum;
	uint32_t name;
	uint32_t parent, site; /* its caller and the call site there; PD_NONE at a root */
	uint32_t next;	       /* at the same site, or PD_NONE */
	uint32_t first_site;   /* or PD_NONE */
	uint32_t attributes;
	uint8_t link; /* enum pd_profile_link */
	bool has_checksum;
	bool is_listed; /* it is written out, and does not only lead to longer contexts */
};

struct pd_profile_site {
	uint64_t count;
	struct pd_profile_location location;
	uint32_t frame;
	uint32_t next;			     /* in the same frame, or PD_NONE */
	uint32_t first_target, first_vtable; /* targets; each may be PD_NONE */
	uint32_t first_child;		     /* a frame, or PD_NONE */
	bool has_count;			     /* it has a body line, even one of 0 */
};

/** A function that a site called, or the vtable of an object that it was called on. */
struct pd_profile_target {
	uint64_t count;
	uint32_t name;
	uint32_t next; /* at the same site, or PD_NONE */
};

/** What the extensible binary form says of a profile as a whole. Text holds little of it. */
struct pd_profile_flags {
	bool is_preinlined;	/* the compiler is to follow PD_PROFILE_SHOULD_INLINE */
	bool is_flow_sensitive; /* discriminators are those of -enable-fs-discriminator */
	bool is_partial;	/* a function that is missing need not be cold */
	bool has_unique_names;	/* some end in .__uniq.N, which MD5 names would hide */
	bool has_md5_names;	/* it stores GUIDs alone */
	bool has_split_layout;	/* records without inlinees stand apart, for ThinLTO to skip */
	bool is_compressed;	/* with zlib */
	bool has_unknown_parts; /* the file that was read had more than this tree holds */
};

enum pd_profile_format {
	PD_PROFILE_GENERATED, /* it was not read from one of LLVM's files */
	PD_PROFILE_TEXT,
	PD_PROFILE_PLAIN_BINARY,
	PD_PROFILE_EXTBINARY,
};

/** The file that a profile was read from. Clang matches names differently in each format. */
struct pd_profile_origin {
	enum pd_profile_format format;
	uint64_t version; /* of a binary format */
	/* A symbol list of MD5 values, as the file has it. It is only written out again. */
	struct pd_bytes hashed_symbols;
	/*
	 * If a text profile ends in a checksum with no newline, that checksum, which may have lost
	 * digits. Otherwise 0.
	 */
	uint64_t unterminated_checksum;
};

/** Zero-initialised is empty. Adding to it moves the arrays: keep indices, not pointers. */
struct pd_profile {
	PD_VEC(struct pd_profile_name) names;
	PD_VEC(struct pd_profile_frame) frames;
	PD_VEC(struct pd_profile_site) sites;
	PD_VEC(struct pd_profile_target) targets;
	bool has_contexts; /* its records are written "[a:1 @ b]", and "[a]" for a root */
	struct pd_profile_flags flags;
	struct pd_profile_origin origin;
	PD_VEC(struct pd_bytes) symbols; /* the symbol list: all functions of the sampled binary */

	/* private */
	struct pd_u64map by_guid, by_frame, by_location, by_site, by_target;
	struct pd_arena text;
};

void pd_profile_deinit(struct pd_profile *profile);

/*
 * Each of these finds its element or adds it, zeroed, and returns its index. The result is PD_NONE
 * when memory runs out and also when an index passed in is PD_NONE, so calls can be nested and
 * tested once.
 */

/**
 * Finds or adds a name. Names are the same if their GUIDs are. `text` is copied, and may be empty.
 */
uint32_t pd_profile_name(struct pd_profile *profile, uint64_t guid, struct pd_bytes text);
uint32_t pd_profile_root(struct pd_profile *profile, uint32_t name);
uint32_t pd_profile_site(struct pd_profile *profile, uint32_t frame,
			 struct pd_profile_location location);
/**
 * Finds or adds a frame under a site. `link` is PD_PROFILE_CALLED or PD_PROFILE_INLINED. An inlined
 * frame starts out listed.
 */
uint32_t pd_profile_child(struct pd_profile *profile, uint32_t site, uint32_t name,
			  enum pd_profile_link link);
/** Finds or adds the site, adds `count` to it, and gives it a body line. */
uint32_t pd_profile_count(struct pd_profile *profile, uint32_t frame,
			  struct pd_profile_location location, uint64_t count);
/**
 * Finds or adds the target, and adds `count` to it. The site gets a body line, whose count stays as
 * it is.
 */
uint32_t pd_profile_target(struct pd_profile *profile, uint32_t site, uint32_t name,
			   uint64_t count);
/** Finds or adds the vtable, and adds `count` to it. */
uint32_t pd_profile_vtable(struct pd_profile *profile, uint32_t site, uint32_t name,
			   uint64_t count);
/** The type of pd_profile_target and pd_profile_vtable. */
typedef uint32_t pd_target_adder(struct pd_profile *profile, uint32_t site, uint32_t name,
				 uint64_t count);

/** Appends a copy of `name` to the symbol list. False when memory runs out. */
PD_MUST_USE bool pd_profile_add_symbol(struct pd_profile *profile, struct pd_bytes name);

/** Sets origin.hashed_symbols to a copy of `list`. False when memory runs out. */
PD_MUST_USE bool pd_profile_keep_hashed_symbols(struct pd_profile *profile, struct pd_bytes list);

/** Whether clang cuts ".__uniq.N" off its own names before it looks them up in this profile. */
static inline bool pd_profile_ignores_unique_suffixes(const struct pd_profile *profile)
{
	return profile->origin.format == PD_PROFILE_EXTBINARY && !profile->flags.has_unique_names;
}

/** Marks the frame as listed and adds to its total, and likewise for those it is inlined into. */
void pd_profile_add_total(struct pd_profile *profile, uint32_t number, uint64_t count);

/** Detaches a frame, with its subtree, from its site or from the roots. */
void pd_profile_unlink(struct pd_profile *profile, uint32_t number);
/**
 * Attaches an unlinked frame to `site`, or makes it a root if that is PD_NONE, and returns it. If a
 * frame of that name is there already, it returns that one and changes nothing. PD_NONE when memory
 * runs out.
 */
uint32_t pd_profile_relink(struct pd_profile *profile, uint32_t number, uint32_t site);

/** Only finds: the function's root frame, or PD_NONE. */
uint32_t pd_profile_find_root(const struct pd_profile *profile, uint32_t name);
/** Only finds: the context that extends `frame` by a call, or PD_NONE. */
uint32_t pd_profile_find_child(const struct pd_profile *profile, uint32_t frame,
			       struct pd_profile_location location, uint32_t name);
/** Only finds: the site's target of this name, or PD_NONE. */
uint32_t pd_profile_find_target(const struct pd_profile *profile, uint32_t site, uint32_t name);

/** Only finds: PD_NONE if the profile does not mention the function. */
static inline uint32_t pd_profile_find_name(const struct pd_profile *profile, uint64_t guid)
{
	return pd_u64map_get(&profile->by_guid, guid);
}

/** The key by which locations are ordered. */
static inline uint64_t pd_location_key(struct pd_profile_location location)
{
	return (uint64_t)location.offset << 32 | location.discriminator;
}

static inline const struct pd_profile_name *pd_profile_name_of(const struct pd_profile *profile,
							       uint32_t frame)
{
	return &profile->names.items[profile->frames.items[frame].name];
}

/** Whether the frame is written at the top level. */
static inline bool pd_is_record(const struct pd_profile_frame *frame)
{
	return frame->is_listed && frame->link != PD_PROFILE_INLINED;
}

/** Declares `item`, a pointer to each element of a list in `vec` in turn. Nothing may be added. */
#define pd_profile_each(item, vec, first)                                                        \
	for (__typeof__(*(vec)->items) *item = (first) == PD_NONE ? NULL : &(vec)->items[first]; \
	     item; item = item->next == PD_NONE ? NULL : &(vec)->items[item->next])

/* These go through a frame's children, at all its sites. Each gives PD_NONE at the end. */
uint32_t pd_profile_first_child(const struct pd_profile *profile, uint32_t frame);
uint32_t pd_profile_next_sibling(const struct pd_profile *profile, uint32_t child);
/** The frame after `frame` in a walk of the tree under `top`, parents first. */
uint32_t pd_profile_next_under(const struct pd_profile *profile, uint32_t top, uint32_t frame);
