/*
 * Millions of probes are looked up in a map, where a rule for one address may lie inside a rule for
 * a range. So the rules are first cut into disjoint spans that cover every address, and a look-up
 * is one binary search. The two rules "10-20 110" and "14 deleted" give:
 *
 *   0-f no rule,  10-13 the range,  14 the address,  15-1f the range,  20-max no rule
 *
 * The second half of this file parses the text of a map.
 */
#include "edit/address_map.h"

#include <assert.h>
#include <inttypes.h>

#include "probes/format/probe.h"

/*
 * Consecutive probes are close together, so this many spans on each side of the last are tried
 * first.
 */
#define NEARBY_SPANS ((size_t)32)
#define RULE_FORMS "a rule is OLD[-END] NEW[,NEW...] or OLD[-END] deleted, in hexadecimal"

void pd_address_map_deinit(struct pd_address_map *map)
{
	pd_vec_free(&map->rules);
	pd_vec_free(&map->targets);
	pd_vec_free(&map->spans);
}

struct pd_error *pd_address_map_add(struct pd_address_map *map, struct pd_rule rule,
				    const uint64_t *targets)
{
	if (map->rules.count >= PD_NONE - 1 || map->targets.count >= PD_NONE - UINT16_MAX)
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: more rules or targets than the limit of 2^32; use ranges", map->path);
	assert(rule.first <= rule.last && rule.count <= PD_MAX_COPIES);
	rule.targets = (uint32_t)map->targets.count;
	if (!pd_vec_push(&map->rules, rule) || !pd_vec_reserve(&map->targets, rule.count))
		return pd_no_memory();
	for (uint32_t i = 0; i < rule.count; i++)
		map->targets.items[map->targets.count++] = targets[i];
	return NULL;
}

static struct pd_error *check_overlaps(const struct pd_address_map *map)
{
	const struct pd_rule *last_address = NULL, *last_range = NULL;
	pd_vec_each(rule, &map->rules) {
		const struct pd_rule **last =
			rule->kind == PD_MOVE_ADDRESS ? &last_address : &last_range;
		if (*last && (*last)->last >= rule->first)
			return pd_error_create(
				PD_ERROR_MALFORMED,
				"%s:%" PRIu64 ": this rule and the one on line %" PRIu64
				" both cover 0x%" PRIx64
				"; keep one, and list several targets with commas to copy probes",
				map->path, PD_MAX(rule->line, (*last)->line),
				PD_MIN(rule->line, (*last)->line), rule->first);
		*last = rule;
	}
	return NULL;
}

/* The first rule from `index` on that is for one address or, without `for_address`, for a range. */
static uint32_t next_rule(const struct pd_address_map *map, uint32_t index, bool for_address)
{
	while (index < map->rules.count &&
	       (map->rules.items[index].kind == PD_MOVE_ADDRESS) != for_address)
		index++;
	return index;
}

struct pd_error *pd_address_map_finish(struct pd_address_map *map)
{
	if (!pd_vec_sort_by_key(&map->rules))
		return pd_no_memory();
	PD_TRY(check_overlaps(map));

	const struct pd_rule *rules = map->rules.items;
	const size_t count = map->rules.count;
	uint32_t single = next_rule(map, 0, true), range = next_rule(map, 0, false);
	for (uint64_t first = 0;;) {
		struct pd_map_span span = { first, UINT64_MAX, PD_NONE };
		if (range < count && rules[range].first <= first)
			span = (struct pd_map_span){ first, rules[range].last, range };
		else if (range < count)
			span.last = rules[range].first - 1;
		if (single < count && rules[single].first == first) {
			span = (struct pd_map_span){ first, first, single };
			single = next_rule(map, single + 1, true);
		} else if (single < count) {
			span.last = PD_MIN(span.last, rules[single].first - 1);
		}
		if (range < count && rules[range].last == span.last)
			range = next_rule(map, range + 1, false);
		if (!pd_vec_push(&map->spans, span))
			return pd_no_memory();
		if (span.last == UINT64_MAX)
			return NULL;
		first = span.last + 1;
	}
}

const struct pd_map_span *pd_address_map_find(const struct pd_address_map *map, uint64_t address,
					      const struct pd_map_span *near)
{
	const size_t index = (size_t)(near - map->spans.items);
	const struct pd_map_span *window = near - PD_MIN(index, NEARBY_SPANS);
	size_t count = (size_t)(near - window) + PD_MIN(map->spans.count - index, NEARBY_SPANS);
	if (address < window->first || address > window[count - 1].last) {
		window = map->spans.items;
		count = map->spans.count;
	}
	return window + pd_count_up_to(window, count, sizeof(*window), address) - 1;
}

/* Takes a run of letters and digits off `text`, with the white space around it. */
static struct pd_bytes take_token(struct pd_bytes *text)
{
	*text = pd_bytes_trim(*text);
	size_t size = 0;
	while (size < text->size && ((uint8_t)(text->data[size] - '0') < 10 ||
				     (uint8_t)((text->data[size] | 0x20) - 'a') < 26))
		size++;
	const struct pd_bytes token = pd_bytes_head(*text, size);
	*text = pd_bytes_trim(pd_bytes_skip(*text, size));
	return token;
}

static bool take_mark(struct pd_bytes *text, const char *mark)
{
	const bool found = pd_bytes_starts(*text, mark);
	*text = pd_bytes_skip(*text, found ? strlen(mark) : 0);
	return found;
}

static struct pd_error *take_address(const struct pd_lines *lines, struct pd_bytes *text,
				     bool may_be_deleted, uint64_t *ret)
{
	const struct pd_bytes token = take_token(text);
	if (pd_parse_hex(token, ret))
		return NULL;
	if (may_be_deleted && pd_bytes_is_word(token, "deleted")) {
		*ret = PD_DELETED_ADDRESS;
		return NULL;
	}
	if (!token.size && !text->size)
		return pd_lines_error(lines, "an address is missing at the end; " RULE_FORMS);
	return pd_lines_error(lines, "'%.*s' is not a 64-bit hexadecimal address; " RULE_FORMS,
			      PD_BYTES_ARG(token.size ? token : *text));
}

/* Takes the rule's left side off `text`: OLD or OLD-END, with an optional "->" after it. */
static struct pd_error *take_source(const struct pd_lines *lines, struct pd_bytes *text,
				    struct pd_rule *rule)
{
	PD_TRY(take_address(lines, text, false, &rule->first));
	rule->last = rule->first;
	if (take_mark(text, "->") || !take_mark(text, "-"))
		return NULL;
	PD_TRY(take_address(lines, text, false, &rule->last));
	if (rule->last <= rule->first)
		return pd_lines_error(
			lines,
			"the range is empty; write FROM-TO, where TO is above FROM and excluded");
	rule->last--;
	rule->kind = PD_MOVE_RANGE;
	take_mark(text, "->");
	return NULL;
}

/*
 * Checks a rule's next target against the `earlier` ones and against the end of the address space.
 */
static struct pd_error *check_target(const struct pd_lines *lines, const struct pd_rule *rule,
				     const uint64_t *earlier, uint64_t target)
{
	if (rule->count && (target == PD_DELETED_ADDRESS || earlier[0] == PD_DELETED_ADDRESS))
		return pd_lines_error(lines, "a probe cannot be both deleted and copied; keep one");
	for (uint32_t i = 0; i < rule->count; i++) {
		if (earlier[i] == target)
			return pd_lines_error(
				lines,
				"0x%" PRIx64
				" is listed twice and would be counted twice; list it once",
				target);
	}
	if (rule->count == PD_MAX_COPIES)
		return pd_lines_error(lines, "more targets than the limit of %d; list fewer",
				      PD_MAX_COPIES);
	const uint64_t end = target + (rule->last - rule->first);
	if (target == PD_DELETED_ADDRESS)
		return NULL;
	if (end < target || (target < PD_DELETED_ADDRESS && end >= PD_DELETED_ADDRESS))
		return pd_lines_error(
			lines, "the moved range runs past the highest address; check its length");
	return NULL;
}

static struct pd_error *read_rule(struct pd_address_map *map, const struct pd_lines *lines,
				  struct pd_bytes text)
{
	struct pd_rule rule = { .line = lines->number, .kind = PD_MOVE_ADDRESS };
	uint64_t targets[PD_MAX_COPIES];
	PD_TRY(take_source(lines, &text, &rule));
	do {
		uint64_t target = 0;
		PD_TRY(take_address(lines, &text, true, &target));
		PD_TRY(check_target(lines, &rule, targets, target));
		targets[rule.count++] = target;
	} while (take_mark(&text, ","));
	if (text.size)
		return pd_lines_error(lines, "unexpected '%.*s' after the rule; " RULE_FORMS,
				      PD_BYTES_ARG(text));
	if (targets[0] == PD_DELETED_ADDRESS)
		rule.count = 0;
	return pd_address_map_add(map, rule, targets);
}

struct pd_error *pd_address_map_read(struct pd_address_map *map, struct pd_lines *lines)
{
	map->path = lines->path;
	for (struct pd_bytes line, comment; pd_lines_next(lines, &line);) {
		PD_TRY(pd_lines_refuse_error_cell(lines, line));
		pd_bytes_cut(line, "#", &line, &comment);
		line = pd_bytes_trim(line);
		if (line.size)
			PD_TRY(read_rule(map, lines, line));
	}
	PD_TRY(pd_lines_finish(lines));
	return pd_address_map_finish(map);
}
