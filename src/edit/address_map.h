/*
 * An address map says where the probes at each address go. It is read from the file of --relocate,
 * or built from BOLT's note.
 */
#pragma once
#include "base/bounds.h"
#include "base/lines.h"
#include "base/sort.h"
#include "base/vec.h"

enum pd_rule_kind {
	/* One address moves. This overrides a rule for a range around it. */
	PD_MOVE_ADDRESS,
	/* A range moves, and each address keeps its offset in it. */
	PD_MOVE_RANGE,
	/* Every address of a range goes to the target itself. */
	PD_GATHER_RANGE,
};

struct pd_rule {
	uint64_t first, last; /* the old addresses, both included */
	uint64_t line;	      /* in the map's file, for messages */
	uint32_t targets;     /* the index of its first new address in the map's `targets` */
	uint16_t count;	      /* of new addresses: 0 deletes the probes, and 2 or more copy them */
	uint8_t kind;	      /* enum pd_rule_kind */
};

/** A run of addresses, both ends included, to which the same rule applies. */
struct pd_map_span {
	uint64_t first, last;
	uint32_t rule; /* PD_NONE: no rule does */
};

/** Start with zeros, add the rules, and finish it. After that, threads may share it. */
struct pd_address_map {
	const char *path; /* for messages */
	PD_VEC(struct pd_rule) rules;
	PD_VEC(uint64_t) targets;
	PD_VEC(struct pd_map_span) spans; /* ascending, and covering every address */
};

void pd_address_map_deinit(struct pd_address_map *map);

/** Adds a rule. It takes rule.count targets from `targets`, and fills in rule.targets. */
PD_MUST_USE struct pd_error *pd_address_map_add(struct pd_address_map *map, struct pd_rule rule,
						const uint64_t *targets);
/** Sorts the rules and computes the spans. Fails if rules overlap. */
PD_MUST_USE struct pd_error *pd_address_map_finish(struct pd_address_map *map);
/** Adds the rules of a MAP file and finishes. */
PD_MUST_USE struct pd_error *pd_address_map_read(struct pd_address_map *map,
						 struct pd_lines *lines);

/** The span that holds `address`. It is found sooner if it is close to `near`, another span. */
const struct pd_map_span *pd_address_map_find(const struct pd_address_map *map, uint64_t address,
					      const struct pd_map_span *near);

/** The rule of a span. NULL if no rule applies, or if `span` is NULL. */
PD_INLINE const struct pd_rule *pd_span_rule(const struct pd_address_map *map,
					     const struct pd_map_span *span)
{
	return span && span->rule != PD_NONE ? &map->rules.items[span->rule] : NULL;
}

/** Where copy number `copy` of a probe at `address` goes. */
PD_INLINE uint64_t pd_rule_target(const struct pd_address_map *map, const struct pd_rule *rule,
				  uint32_t copy, uint64_t address)
{
	return map->targets.items[rule->targets + copy] +
	       (rule->kind == PD_MOVE_RANGE ? address - rule->first : 0);
}
