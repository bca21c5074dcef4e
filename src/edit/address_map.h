/* Where the probes at each address go. Read from a MAP file, or built from BOLT's note. */
#pragma once
#include "base/bounds.h"
#include "base/lines.h"
#include "base/sort.h"
#include "base/vec.h"

enum pd_rule_kind {
	PD_MOVE_ADDRESS, /* overrides a range that holds it */
	PD_MOVE_RANGE,	 /* offsets in the range are kept */
	PD_GATHER_RANGE, /* the whole range goes to the target itself */
};

struct pd_rule {
	uint64_t first, last;
	uint64_t line;
	uint32_t targets; /* the first of them in the map's list */
	uint16_t count;	  /* 0: deleted */
	uint8_t kind;	  /* enum pd_rule_kind */
};

/** Addresses, both ends included, that one rule decides. */
struct pd_map_span {
	uint64_t first, last;
	uint32_t rule; /* PD_NONE: no rule does */
};

/** Zero-initialised, add rules and finish it. After that, threads may share it. */
struct pd_address_map {
	const char *path; /* for messages */
	PD_VEC(struct pd_rule) rules;
	PD_VEC(uint64_t) targets;
	PD_VEC(struct pd_map_span) spans; /* ascending, and covering every address */
};

void pd_address_map_deinit(struct pd_address_map *map);

/** rule.count targets are taken from `targets`; rule.targets is filled in. */
PD_MUST_USE struct pd_error *pd_address_map_add(struct pd_address_map *map, struct pd_rule rule,
						const uint64_t *targets);
/** Fails if rules overlap. */
PD_MUST_USE struct pd_error *pd_address_map_finish(struct pd_address_map *map);
/** Adds the rules of a MAP file and finishes. */
PD_MUST_USE struct pd_error *pd_address_map_read(struct pd_address_map *map,
						 struct pd_lines *lines);

/** The span that holds `address`. It is found sooner if it is close to `near`, another span. */
const struct pd_map_span *pd_address_map_find(const struct pd_address_map *map, uint64_t address,
					      const struct pd_map_span *near);

/** Where copy number `copy` of a probe at `address` goes. */
PD_INLINE uint64_t pd_rule_target(const struct pd_address_map *map, const struct pd_rule *rule,
				  uint32_t copy, uint64_t address)
{
	return map->targets.items[rule->targets + copy] +
	       (rule->kind == PD_MOVE_RANGE ? address - rule->first : 0);
}
